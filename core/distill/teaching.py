"""From a pool and a teaching folder to a taught window lexicon."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.special import softmax
from sklearn.linear_model import Ridge

from ...lexicons.window import UNKNOWN_ID, WindowLexicon, read_window_lexicon
from ..errors import SkipstreamError, lexicon_errors_as
from ..recipes.base import Arrays, Progress
from ..recipes.words import words_in
from ..text.characters import EMOJI, kind_of
from ..text.people import bundled_list, lines_by_role
from .fine_tuning import Dataset, fine_tune
from .pool import Pool, read_pool
from .teaching_set import (
    PATTERNS,
    POSTS,
    SamplingWeights,
    generate,
    held_out_texts,
    read_grammar,
    read_posts,
    read_sources,
)
from .vocabulary import missing_words, without_joined_groups
from .weights import Weights
from .word_ids import WordIds

# The teacher's part in a text's target. The rest is the starting lexicon's, which reads emoji better.
_TEACHER_WEIGHT, _TEACHER_WEIGHT_ON_EMOJI = 0.75, 0.15
_SPLICES_PER_STEP, _PATTERNS_PER_STEP, _POSTS_PER_STEP = 40, 30, 12  # made; each is drawn a few times
_SPLICED_SHARE = 0.35
_RIDGE = 10


def _spliced(texts: list[str], weights: list[float], count: int) -> list[str]:
    """The start of one text and the end of another."""
    choose = random.Random(0)
    starts, ends = (map(str.split, choose.choices(texts, weights, k=count)) for _ in range(2))
    return [
        " ".join(
            start[: choose.randint(len(start) // 4, len(start))]
            + end[choose.randint(len(end) // 3, len(end)) :]
        )
        for start, end in zip(starts, ends, strict=True)
    ]


def _pool_dataset(
    pool: Pool, start: Arrays, words: list[str], sources: list[SamplingWeights], splices: int
) -> tuple[Dataset, np.ndarray]:
    """The pool and its splices with their targets, and an output layer fitted on the starting lexicon.

    The teacher and that lexicon label the pool together. The lexicon alone labels the splices, which are
    too many to learn by heart, so it must go on reading such texts as it did.
    """
    count, drawn = len(pool.texts), np.array([source.drawn for source in sources])
    written = pool.texts + _spliced(pool.texts, [source.spliced for source in sources], splices)
    features = WindowLexicon(start).features(*WordIds.encode(written, words_in(start, "window_words")))
    taught = pool.logits - pool.logits.mean(axis=1, keepdims=True)
    ridge = Ridge(_RIDGE).fit(features[:count].astype(np.float64), taught)
    logits = ridge.predict(features)

    texts = WordIds.encode(written, words)
    is_emoji = np.array([False, *(kind_of(word[0]) == EMOJI for word in words)])
    has_emoji = np.logical_or.reduceat(is_emoji[texts.words], texts.begins[:-1])[:count, None]
    weight = np.where(has_emoji, _TEACHER_WEIGHT_ON_EMOJI, _TEACHER_WEIGHT)
    logits[:count] += weight * (taught - logits[:count])
    chances = np.r_[drawn / drawn.sum() * (1 - _SPLICED_SHARE), np.full(splices, _SPLICED_SHARE / splices)]
    datasets = Dataset(texts, softmax(logits, axis=1).astype(np.float32), chances)
    return datasets, np.vstack((ridge.coef_.T, ridge.intercept_))


def _with_words(start: Arrays, words: list[str]) -> Weights:
    """A new word starts as the unknown word."""
    weights = Weights.stored(start)
    places = {word: place for place, word in enumerate(words_in(start, "window_words"))}
    return weights._replace(vectors=weights.vectors[[places.get(word, UNKNOWN_ID - 1) for word in words]])


@lexicon_errors_as(SkipstreamError)
def teach_lexicon(
    pools: Sequence[Path], out: Path, *, folder: Path, start: Path | None, steps: int, progress: Progress
) -> None:
    progress("Generating texts", 0)
    arrays = read_window_lexicon(start or folder / "distilled.safetensors")
    WindowLexicon(arrays)  # checks them
    sources, files = read_sources(folder), sorted(folder.glob("posts/*.tsv"))
    posts = [post for file in files for post in read_posts(file) * round(sources[file.stem].drawn)]
    grammar, for_scoring = read_grammar(folder, posts), held_out_texts(folder)
    pool = read_pool(pools)
    if not pool.texts:
        raise SkipstreamError("the pool has no texts")
    made = [
        generate(grammar, templates, count * steps, for_scoring)
        for templates, count in ((PATTERNS, _PATTERNS_PER_STEP), (POSTS, _POSTS_PER_STEP))
    ]

    words = without_joined_groups(words_in(arrays, "window_words"))
    # A group's name must be in the vocabulary to be found inside a hashtag.
    groups = [term for line in lines_by_role(bundled_list())["group"] for term in line]
    words += missing_words([*(post.text for post in posts), *made[0][0][::10], *groups, *groups], words)
    own_sources = [sources[name] for name in pool.sources]
    from_pool, output = _pool_dataset(pool, arrays, words, own_sources, _SPLICES_PER_STEP * steps)
    datasets = [from_pool, *(Dataset(WordIds.encode(texts, words), targets) for texts, targets in made)]
    taught = fine_tune(_with_words(arrays, words), output, datasets, steps, progress)
    out.write_bytes(safetensors.numpy.save(taught.arrays(words)))
