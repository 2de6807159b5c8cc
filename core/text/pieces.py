"""Reads tokens as words of a fixed vocabulary, finding a way in for those that it lacks.

"don", "'", "t" is the one word "don't"; "sooo" is "so"; #WorstServiceEver is three words.
"""

from typing import NamedTuple

import numpy as np

from ...lexicons.compiled import compiled, kernel
from ...lexicons.keytable import KeyTable, find
from ...lexicons.window import FIRST_PLAIN_WORD, NUMBER_ID, SPAN, UNKNOWN_ID
from .characters import CODE_MASK, NUMBER, PUNCTUATION, WORD
from .segment import Pieces, room_for_pieces, segment
from .tokens import EMPTY_KEY, Tokens, extend_key, is_tripled

_HASH = ord("#")
_SHORTEST_STEM = 5
_LONGEST_SPLIT = 60  # letters; more than any hashtag that is meant to be read
_COST_OF_A_WORD = 4.0
at = np.uint64


class Vocabulary(NamedTuple):
    """The words are ids 1 to `len(costs) - 1` of `table`, commonest first. The table may hold more."""

    table: KeyTable
    costs: np.ndarray

    @classmethod
    def of(cls, table: KeyTable, size: int) -> "Vocabulary":
        # By Zipf's law, minus the log of a word's frequency grows as the log of its rank.
        return cls(table, (np.log(np.arange(1, size + 2)) + _COST_OF_A_WORD).astype(np.float32))

    def read(self, tokens: Tokens, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's words, from its tokens' ids in `table`, laid out for `WindowLexicon.features`."""
        return _read(tokens.first, ids, tokens.kinds, tokens.spans, tokens.letters, self.table, self.costs)


@kernel
def _word(table: KeyTable, size: int, letters: np.ndarray, start: int, end: int, most_repeats: int) -> int:
    """The word that these letters spell once runs of three are cut to `most_repeats`, or 0."""
    key, index = EMPTY_KEY, start
    while index < end:
        tripled = index + 2 < end and is_tripled(letters, index)
        index += 3 - most_repeats if tripled else 0
        key = extend_key(key, letters[at(index)])
        index += 1
    word = np.int64(find(table, key))
    return word if word < size else 0


@kernel
def _nearest_word(table: KeyTable, size: int, letters: np.ndarray, start: int, end: int) -> int:
    """The word that an unknown one stretches, or else the longest that makes up most of its start."""
    key, stem, stretched = EMPTY_KEY, UNKNOWN_ID, False
    for index in range(start, end):
        key = extend_key(key, letters[at(index)])
        stretched |= is_tripled(letters, index - 2)
        if index + 1 - start >= _SHORTEST_STEM and end - index <= 4 and 0 < find(table, key) < size:
            stem = np.int64(find(table, key))
    best = size
    for most_repeats in range(1, 3 if stretched else 0):
        best = min(best, _word(table, size, letters, start, end, most_repeats) or size)
    return best if best < size else stem


@kernel
def _split(
    letters: np.ndarray, table: KeyTable, costs: np.ndarray, pieces: Pieces, words: np.ndarray, count: int
) -> int:
    for piece in range(segment(letters, table, costs, pieces)):
        words[count] = pieces.ids[piece] or UNKNOWN_ID
        count += 1
    return count


@compiled
def _read(
    first: np.ndarray,
    ids: np.ndarray,
    kinds: np.ndarray,
    spans: np.ndarray,
    letters: np.ndarray,
    table: KeyTable,
    costs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    begins, words = np.empty(len(first), np.int64), np.empty(len(letters) + SPAN * len(first), np.uint32)
    pieces, size, count = room_for_pieces(_LONGEST_SPLIT), len(costs), 0
    for text in range(len(first)):
        begins[text] = count
        for _ in range(SPAN - 1):
            words[at(count)] = 0
            count += 1
        token, end_token = first[text], first[min(text + 1, len(first) - 1)]
        while token < end_token:
            word = np.int64(ids[at(token)])
            if not FIRST_PLAIN_WORD <= word < size:
                start, end, kind = np.int64(spans[token, 2]), np.int64(spans[token, 3]), kinds[token]
                if 0 < word < size:  # an apostrophe
                    inner = first[text] < token < end_token - 1
                    if inner and spans[token - 1, 3] == start and spans[token + 1, 2] == end:
                        suffix_end = np.int64(spans[token + 1, 3])
                        whole = _word(table, size, letters, np.int64(spans[token - 1, 2]), suffix_end, 3)
                        joined = whole or _word(table, size, letters, start, suffix_end, 3)
                        if joined:
                            word, token, count = joined, token + 1, count - (whole > 0)
                elif end - start > _LONGEST_SPLIT:
                    word = UNKNOWN_ID
                elif kind == PUNCTUATION or (kind == WORD and letters[start - 1] & CODE_MASK == _HASH):
                    count, token = _split(letters[start:end], table, costs, pieces, words, count), token + 1
                    continue
                elif kind == WORD:
                    word = _nearest_word(table, size, letters, start, end)
                else:
                    word = NUMBER_ID if kind == NUMBER else UNKNOWN_ID
            words[at(count)] = word
            count, token = count + 1, token + 1
    return begins, words[:count]
