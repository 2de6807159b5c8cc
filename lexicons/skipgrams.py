"""k-skip-n-grams over token ids: section 2.2 of the skipgram paper.

A skipgram is one to three ids packed in a 64-bit key, never a string. As in the paper, n is the most
terms a skipgram has, and k the most terms it skips in all. Skipgrams are formed one pattern at a time,
such as "this token and the next but one", for many texts at once.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from .native.compiled import at, kernel
from .native.intrinsics import splat, store

ID_BITS = 21
UNKNOWN = 2**ID_BITS - 1  # stands in for id 0, which would make (unknown, x) the key of x alone
MAX_WORDS = UNKNOWN - 1
_TILE_TOKENS = 512  # what the innermost loops work on: enough to vectorise, and it stays in the first cache
_STRIDE = 64


class Patterns(NamedTuple):
    """How far a skipgram's second and third terms are from its first (0 if it has none). Shortest first."""

    seconds: np.ndarray
    thirds: np.ndarray
    skip_scores: np.ndarray


class Tile(NamedTuple):
    """A few whole texts: each token's id, and where its text ends."""

    ids: np.ndarray
    ends: np.ndarray
    keys: np.ndarray


def skip_score(skipped: int) -> float:
    """Equation 1."""
    return 1 / (skipped + 1)


@cache
def patterns(n: int, k: int) -> Patterns:
    rows = [(0, 0, skip_score(0))]
    for reach in range(1, k + 3):
        if n >= 2 and reach <= k + 1:
            rows.append((reach, 0, skip_score(reach - 1)))
        if n >= 3:
            rows += [(second, reach, skip_score(reach - 2)) for second in range(1, reach)]
    seconds, thirds, skip_scores = zip(*rows, strict=True)
    return Patterns(np.array(seconds), np.array(thirds), np.array(skip_scores, np.float32))


def room_for_tile(tokens: int) -> Tile:
    size = tokens + _STRIDE  # most of it is never touched
    return Tile(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, np.uint64))


@kernel
def fill_tile(tile: Tile, offsets: np.ndarray, ids: np.ndarray, text: int) -> tuple[int, int]:
    """Take texts from `text` on. Returns the text after the last one taken, and the longest one's length."""
    origin, longest = offsets[text], 0
    while text < len(offsets) - 1 and offsets[text] - origin < _TILE_TOKENS:
        start, end = offsets[text] - origin, offsets[text + 1] - origin
        for token in range(start, end, _STRIDE):  # the next text writes over any excess
            store(tile.ends, token, splat(np.uint32(end), _STRIDE))
        longest = max(longest, end - start)
        text += 1
    for token in range(offsets[text] - origin):
        word = ids[at(origin + token)]
        tile.ids[token] = word if word else UNKNOWN
    return text, longest


@kernel
def form_skipgrams(tile: Tile, tokens: int, second: int, third: int) -> int:
    """Set `tile.keys[t]` to the skipgram that opens at token t, or to 0 where its text ends too soon.

    Returns how many keys were set.
    """
    reach = max(second, third)
    second_shift, third_shift = np.uint64(ID_BITS * (second > 0)), np.uint64(ID_BITS * (third > 0))
    second_mask, third_mask = np.uint64(UNKNOWN * (second > 0)), np.uint64(UNKNOWN * (third > 0))
    for token in range(tokens - reach):
        key = np.uint64(tile.ids[token]) << second_shift | tile.ids[at(token + second)] & second_mask
        key = key << third_shift | tile.ids[at(token + third)] & third_mask
        tile.keys[token] = key if tile.ends[token] > token + reach else np.uint64(0)
    return tokens - reach


def occurrences(
    offsets: np.ndarray, ids: np.ndarray, n: int, k: int
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """For each pattern: the keys of its skipgrams of known words, their first tokens, and its skip score."""
    ends = np.repeat(offsets[1:], np.diff(offsets)).astype(np.uint32)
    whole = Tile(np.where(ids, ids, UNKNOWN).astype(np.uint32), ends, np.empty(len(ids), np.uint64))
    known, longest = ids > 0, np.diff(offsets).max(initial=0)
    for second, third, score in zip(*patterns(n, k), strict=True):
        if max(second, third) >= max(longest, 1):
            break
        count = form_skipgrams(whole, len(ids), second, third)
        formed = (whole.keys[:count] > 0) & known[:count] & known[second:][:count] & known[third:][:count]
        tokens = np.flatnonzero(formed)
        yield whole.keys[tokens], tokens, score


def terms_of(key: int) -> list[int]:
    """The ids in a key."""
    return [term for shift in (2 * ID_BITS, ID_BITS, 0) if (term := key >> shift & UNKNOWN)]


def key_for(ids: list[int]) -> int:
    """The key of one to three ids."""
    key = 0
    for term in ids:
        key = key << ID_BITS | (term or UNKNOWN)
    return key
