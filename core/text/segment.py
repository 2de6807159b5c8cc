"""Splits run-together words, as in #worstserviceever, by dynamic programming."""

from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel
from ...lexicons.native.intrinsics import choose
from ...lexicons.native.keytable import KeyTable, find_into
from .tokens import EMPTY_KEY, extend_key

LONGEST_WORD, _STARTS_AT_ONCE = 20, 32
_UNKNOWN_LETTER_COST = np.float32(30)
_NOT_A_WORD = np.array([0, np.inf], np.float32)


class Pieces(NamedTuple):
    """Room for `segment` to work in. After it, `ids[:count]` are the words and `ends[:count]` their ends."""

    ids: np.ndarray
    ends: np.ndarray
    costs: np.ndarray
    keys: np.ndarray  # of every stretch that may be a word
    words: np.ndarray
    word_costs: np.ndarray
    scratch: np.ndarray


def room_for_pieces(letter_count: int) -> Pieces:
    size, tried = letter_count + 1, _STARTS_AT_ONCE * LONGEST_WORD
    found = np.empty(size, np.uint32), np.empty(size, np.int64), np.empty(size, np.float32)
    return Pieces(
        *found,
        np.empty(tried, np.uint64),
        np.empty(tried, np.uint32),
        np.empty(tried, np.float32),
        np.empty(tried, np.uint64),
    )


@kernel
def _look_up_from(
    last_start: int, letters: np.ndarray, table: KeyTable, word_costs: np.ndarray, pieces: Pieces
) -> None:
    """The word of each stretch that starts here or a little earlier, in the order of `segment`."""
    tried = 0
    for start in range(last_start, max(last_start - _STARTS_AT_ONCE, -1), -1):
        key = EMPTY_KEY
        for end in range(start, min(start + LONGEST_WORD, len(letters))):
            pieces.keys[at(tried)] = key = extend_key(key, letters[at(end)])
            tried += 1
    find_into(pieces.words, table, pieces.keys[:tried], pieces.scratch)
    for stretch in range(tried):  # apart from the search, so that the reads overlap
        word = pieces.words[stretch]
        word = choose(word < len(word_costs), word, 0)
        pieces.word_costs[stretch] = word_costs[word] + _NOT_A_WORD[at(word == 0)]


@kernel
def segment(letters: np.ndarray, table: KeyTable, word_costs: np.ndarray, pieces: Pieces) -> int:
    """Cut normalised `letters` into the words of `table` that cost least in all. Returns their count.

    `word_costs[id]` is about minus the log of a word's frequency; ids past its end are not words.
    A letter that no word covers becomes a piece with id 0.
    """
    length, tried = len(letters), 0
    pieces.costs[length] = 0
    for start in range(length - 1, -1, -1):
        if (length - 1 - start) % _STARTS_AT_ONCE == 0:
            _look_up_from(start, letters, table, word_costs, pieces)
            tried = 0
        best, best_id, best_end = pieces.costs[start + 1] + _UNKNOWN_LETTER_COST, np.uint32(0), start + 1
        for end in range(start + 1, min(start + LONGEST_WORD, length) + 1):
            word, tried = pieces.words[at(tried)], tried + 1
            cost = pieces.word_costs[at(tried - 1)] + pieces.costs[at(end)]
            best_id, best_end = choose(cost < best, word, best_id), choose(cost < best, end, best_end)
            best = min(best, cost)
        pieces.costs[start], pieces.ids[start], pieces.ends[start] = best, best_id, best_end
    count = start = 0
    while start < length:
        pieces.ids[count], pieces.ends[count] = pieces.ids[start], pieces.ends[start]
        start = pieces.ends[count]
        count += 1
    return count
