"""From a pool and a teaching folder to a taught window lexicon."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.special import softmax

from ...lexicons.window import UNKNOWN_ID, WindowLexicon, read_window_lexicon
from ..errors import SkipstreamError, lexicon_errors_as
from ..recipes.base import Arrays, Progress
from ..recipes.words import words_in
from ..text.characters import EMOJI, kind_of
from ..text.people import bundled_list, lines_by_role
from .lessons import PATTERNS, POSTS, drilled, read_grammar, read_posts, set_aside, source_weights
from .pool import Pool, read_pool
from .teaching import Lesson, teach
from .texts import Texts
from .weights import Weights
from .words import missing_words, without_joined_groups

_TEACHERS_SAY, _TEACHERS_SAY_ON_EMOJI = 0.7, 0.15  # against the lexicon's own, which was coached on emoji
_PATTERNS_PER_STEP, _POSTS_PER_STEP = 40, 15  # texts made; each is then drawn a few times
_RIDGE = 10


def _pool_lesson(pool: Pool, start: Arrays, words: list[str], folder: Path) -> tuple[Lesson, np.ndarray]:
    """The pool, labelled by its teacher and by the lexicon as it starts; and that lexicon's last layer."""
    old_words = words_in(start, "window_words")
    features = WindowLexicon(start).features(*Texts.read(pool.texts, old_words))
    features = np.c_[features, np.ones(len(features))]
    taught = pool.logits - pool.logits.mean(axis=1, keepdims=True)
    output = np.linalg.solve(features.T @ features + _RIDGE * np.eye(features.shape[1]), features.T @ taught)

    texts = Texts.read(pool.texts, words)
    is_emoji = np.array([False, *(kind_of(word[0]) == EMOJI for word in words)])
    has_emoji = np.logical_or.reduceat(is_emoji[texts.words], texts.begins[:-1])
    say = np.where(has_emoji, _TEACHERS_SAY_ON_EMOJI, _TEACHERS_SAY)[:, None]
    targets = softmax(say * taught + (1 - say) * (features @ output), axis=1).astype(np.float32)
    weights = source_weights(folder)
    return Lesson(texts, targets, np.array([weights.get(source, 1) for source in pool.sources])), output


def _with_words(start: Arrays, words: list[str]) -> Weights:
    """A new word starts as the unknown word."""
    weights = Weights.stored(start)
    places = {word: place for place, word in enumerate(words_in(start, "window_words"))}
    return weights._replace(vectors=weights.vectors[[places.get(word, UNKNOWN_ID - 1) for word in words]])


@lexicon_errors_as(SkipstreamError)
def teach_lexicon(
    pools: Sequence[Path], out: Path, *, folder: Path, start: Path | None, steps: int, progress: Progress
) -> None:
    progress("Writing lessons", 0)
    arrays = read_window_lexicon(start or folder / "distilled.safetensors")
    WindowLexicon(arrays)  # checks them
    posts = read_posts(*sorted(folder.glob("posts/*.tsv")))
    grammar, for_scoring = read_grammar(folder, posts), set_aside(folder)
    pool = read_pool(pools)
    if not pool.texts:
        raise SkipstreamError("the pool has no texts")
    made = [
        drilled(grammar, drills, count * steps, for_scoring)
        for drills, count in ((PATTERNS, _PATTERNS_PER_STEP), (POSTS, _POSTS_PER_STEP))
    ]

    words = without_joined_groups(words_in(arrays, "window_words"))
    # A group's name must be in the vocabulary to be found inside a hashtag.
    groups = [term for line in lines_by_role(bundled_list())["group"] for term in line]
    words += missing_words([*(post.text for post in posts), *made[0][0][::10], *groups, *groups], words)
    pool_lesson, output = _pool_lesson(pool, arrays, words, folder)
    lessons = [pool_lesson, *(Lesson(Texts.read(texts, words), targets) for texts, targets in made)]
    taught = teach(_with_words(arrays, words), output, lessons, steps, progress)
    out.write_bytes(safetensors.numpy.save(taught.arrays(words)))
