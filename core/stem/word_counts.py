"""Builds SteM's table of words as tweets use them, from unlabelled posts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...lexicons.stem.opinions import read_valences
from ...lexicons.stem.tables import read_rows, write_rows
from ...lexicons.stem.words import TABLE, Usage
from ..text.batch import pack
from ..text.characters import WORD
from ..text.people import bundled_list, group_terms
from ..text.scanner import scan
from ..text.tokens import key_of
from .alchemy import squash

_PRIOR_USES = 30  # a rare word's leaning is drawn toward nothing
_LEANING_SCALE = 6  # from polarities of posts to VADER's scale for words
_LONGEST_WORD, _LONGEST_SUFFIX = 24, 2
_CHUNK = 10_000


def _written_words(posts: list[str]) -> Iterator[list[str]]:
    """Each post's words in plain letters, as they were typed. A contraction is one, and a hashtag none."""
    tokens = scan(pack([post.replace("’", "'") for post in posts]), for_matching=True)
    starts, ends = tokens.spans[:, 0].astype(np.int64), tokens.spans[:, 1].astype(np.int64)
    # The key of the token that touches each on its left, or 0.
    before = np.where(starts == np.roll(ends, 1), np.roll(tokens.keys, 1), 0)
    is_word = tokens.kinds == WORD
    # The scanner cuts "don't" into three tokens. Such a suffix is dropped, and the word is extended over it.
    is_suffix = is_word & (before == key_of("'")) & np.roll(is_word & (ends == np.roll(starts, -1)), 2)
    kept = is_word & ~is_suffix & (before != key_of("#")) & (ends - starts <= _LONGEST_WORD)
    ends = np.where(np.roll(is_suffix & (ends - starts <= _LONGEST_SUFFIX), -2), np.roll(ends, -2), ends)
    data = tokens.batch.data.tobytes()
    for spans in np.split(np.c_[starts, ends][kept], np.r_[0, kept.cumsum()][tokens.offsets[1:-1]]):
        words = (data[start:end] for start, end in spans.tolist())
        yield [word.decode() for word in words if word.replace(b"'", b"").isalpha()]


def build_word_counts(source: Path, folder: Path) -> None:
    valences, posts = read_valences(), [row[-1] for row in read_rows(source)]
    uses: Counter[str] = Counter()
    capitalised: Counter[str] = Counter()
    polarities: defaultdict[str, float] = defaultdict(float)
    for start in range(0, len(posts), _CHUNK):
        for written in _written_words(posts[start : start + _CHUNK]):
            words = [word.lower() for word in written]
            uses.update(words)
            capitalised.update(word.lower() for word in written if word[0].isupper())
            polarity = squash(sum((valences.get(word, 0) for word in words), 0.0))
            for word in words:
                polarities[word] += polarity
    average = sum(polarities.values()) / max(uses.total(), 1)
    # Posts that name a group of people are often hostile, which must not make its name negative.
    groups = set(group_terms(bundled_list()))

    def usage(word: str) -> Usage:
        quarters = round(4 * capitalised[word] / uses[word])
        leaning = _LEANING_SCALE * (polarities[word] - average * uses[word]) / (uses[word] + _PRIOR_USES)
        is_name = quarters >= 3 or word.removesuffix("'s") in groups
        return Usage(uses[word], quarters, 0.0 if is_name else round(leaning, 2))

    write_rows(folder / TABLE, ((word, *usage(word)) for word, count in uses.items() if count >= 3))
