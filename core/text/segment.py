"""Splits run-together words, as in #worstserviceever, by dynamic programming."""

from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, compiled, kernel
from ...lexicons.native.intrinsics import choose
from ...lexicons.native.keytable import KeyTable, find
from .tokens import EMPTY_KEY, extend_key

LONGEST_WORD = 20
_UNKNOWN_LETTER_COST = np.float32(30)
_NOT_A_WORD = np.array([0, np.inf], np.float32)


class Pieces(NamedTuple):
    """Room for `segment` to work in. After it, `ids[:count]` are the words and `ends[:count]` their ends."""

    ids: np.ndarray
    ends: np.ndarray
    costs: np.ndarray


@compiled
def room_for_pieces(letter_count: int) -> Pieces:
    size = letter_count + 1
    return Pieces(np.empty(size, np.uint32), np.empty(size, np.int64), np.empty(size, np.float32))


@kernel
def segment(letters: np.ndarray, table: KeyTable, word_costs: np.ndarray, pieces: Pieces) -> int:
    """Cut normalised `letters` into the words of `table` that cost least in all. Returns their count.

    `word_costs[id]` is about minus the log of a word's frequency; ids past its end are not words.
    A letter that no word covers becomes a piece with id 0.
    """
    length = len(letters)
    pieces.costs[length] = 0
    for start in range(length - 1, -1, -1):
        best, best_id, best_end = pieces.costs[start + 1] + _UNKNOWN_LETTER_COST, np.uint32(0), start + 1
        key = EMPTY_KEY
        for end in range(start + 1, min(start + LONGEST_WORD, length) + 1):
            key = extend_key(key, letters[at(end - 1)])
            word = find(table, key)
            word = choose(word < len(word_costs), word, 0)
            cost = word_costs[word] + pieces.costs[at(end)] + _NOT_A_WORD[at(word == 0)]
            # No branch, so that the look-ups, which mostly miss the cache, overlap.
            best_id, best_end = choose(cost < best, word, best_id), choose(cost < best, end, best_end)
            best = min(best, cost)
        pieces.costs[start], pieces.ids[start], pieces.ends[start] = best, best_id, best_end
    count = start = 0
    while start < length:
        pieces.ids[count], pieces.ends[count] = pieces.ids[start], pieces.ends[start]
        start = pieces.ends[count]
        count += 1
    return count
