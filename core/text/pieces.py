"""Reads tokens as words of a fixed vocabulary, and finds known words inside those that it lacks.

"don", "'", "t" is the one word "don't"; "sooo" is "so"; #WorstServiceEver is three words.
"""

from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import choose, load, store
from ...lexicons.native.keytable import KeyTable, find, warm
from ...lexicons.window import APOSTROPHE_ID, NUMBER_ID, SPAN, UNKNOWN_ID
from .characters import CODE_MASK, KIND_SHIFT, NUMBER, PUNCTUATION, WORD
from .segment import Pieces, room_for_pieces, segment
from .tokens import (
    EMPTY_KEY,
    LANES,
    Tokens,
    extend_key,
    is_capitalised,
    is_tripled,
    key_of,
    note_tokens,
    prefetch_ahead,
)

_HASH, _APOSTROPHE = ord("#"), key_of("'")
_SHORTEST_STEM = 5
_LONGEST_SPLIT = 60  # letters; more than any hashtag that is meant to be read
_COST_OF_A_WORD = 4.0
_SPARE = np.zeros(LANES + 1, np.uint32)


class _Text(NamedTuple):
    offsets: np.ndarray
    keys: np.ndarray
    ids: np.ndarray
    spans: np.ndarray
    letters: np.ndarray


class Vocabulary(NamedTuple):
    """The words are ids 1 to `len(costs) - 1` of `table`, commonest first. The table may hold more.

    With `People.canonical`, a word found inside a token is replaced as a token would be, a run of unknown
    words is one, and an unknown name is not taken for the word that it starts with.
    """

    table: KeyTable
    costs: np.ndarray
    canonical: np.ndarray

    @classmethod
    def of(cls, table: KeyTable, size: int, canonical: np.ndarray | None = None) -> "Vocabulary":
        # By Zipf's law, minus the log of a word's frequency grows as the log of its rank.
        costs = (np.log(np.arange(1, size + 2)) + _COST_OF_A_WORD).astype(np.float32)
        return cls(table, costs, np.empty(0, np.uint32) if canonical is None else canonical)

    def encode(self, tokens: Tokens, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's words, from its tokens' ids in `table`, laid out for `WindowLexicon.features`."""
        text = _Text(tokens.offsets, tokens.keys, np.concatenate((ids, _SPARE)), tokens.spans, tokens.letters)
        begins, special = np.empty(len(text.offsets), np.int64), np.empty(len(ids) + 1, np.int64)
        words = np.empty(len(text.letters) + SPAN * len(begins) + LANES, np.uint32)
        warm(len(ids), self.table.slots, self.table.buckets, self.costs, self.canonical)
        return begins, words[
            : _encode_into(words, begins, text, self, room_for_pieces(_LONGEST_SPLIT), special)
        ]


@kernel
def squeezed_key(letters: np.ndarray, start: int, end: int, most_repeats: int) -> np.uint64:
    """The key of these letters once runs of three are cut to `most_repeats`."""
    key, index = EMPTY_KEY, signed(start)
    while index < end:
        tripled = index + 2 < end and is_tripled(letters, index)
        index += 3 - most_repeats if tripled else 0
        key = extend_key(key, letters[at(index)])
        index += 1
    return key


@kernel
def _nearest_word(vocabulary: Vocabulary, letters: np.ndarray, start: int, end: int) -> int:
    """The word that an unknown one stretches, or else the longest that makes up most of its start."""
    table, size = vocabulary.table, len(vocabulary.costs)
    key, stem, stretched = EMPTY_KEY, UNKNOWN_ID, False
    is_name = len(vocabulary.canonical) > 0 and is_capitalised(letters, start, end)
    shortest = _LONGEST_SPLIT + 1 if is_name else _SHORTEST_STEM
    for index in range(start, end):
        key = extend_key(key, letters[at(index)])
        stretched |= is_tripled(letters, index - 2)
        if index + 1 - start >= shortest and end - index <= 4 and 0 < find(table, key) < size:
            stem = signed(find(table, key))
    best = size
    for most_repeats in range(1, 3 if stretched else 0):
        best = min(best, signed(find(table, squeezed_key(letters, start, end, most_repeats))) or size)
    return best if best < size else stem


@kernel
def _contraction(text: _Text, token: int, vocabulary: Vocabulary) -> tuple[int, bool]:
    """The word that the apostrophe at `token` makes with the next token, or 0; and whether with both."""
    spans, table, size = text.spans, vocabulary.table, len(vocabulary.costs)
    if spans[token - 1, 3] != spans[token, 2] or spans[token + 1, 2] != spans[token, 3]:
        return 0, False
    whole_key, end_key = text.keys[token - 1], EMPTY_KEY
    for index in range(spans[token, 2], spans[token + 1, 3]):
        whole_key = extend_key(whole_key, text.letters[index])
        end_key = extend_key(end_key, text.letters[index])
    whole, ending = signed(find(table, whole_key)), signed(find(table, end_key))
    # In "Baha'i's", the "i" belongs to the name.
    ends_name = token > 1 and text.ids[token - 2] == UNKNOWN_ID and text.keys[token - 2] == _APOSTROPHE
    takes_both = 0 < whole < size and not ends_name
    return choose(takes_both, whole, choose(ending < size, ending, 0)), takes_both


@kernel
def _add_unknown(
    text: _Text, token: int, vocabulary: Vocabulary, pieces: Pieces, words: np.ndarray, count: int
) -> int:
    """Add the words that stand for a token which the vocabulary lacks. Returns the new count."""
    start, end = signed(text.spans[token, 2]), signed(text.spans[token, 3])
    kind = text.letters[start] >> KIND_SHIFT
    is_hashtag = kind == WORD and text.letters[start - 1] & CODE_MASK == _HASH
    if end - start > _LONGEST_SPLIT:
        words[count] = UNKNOWN_ID
    elif is_hashtag or kind == PUNCTUATION:
        found = segment(text.letters[start:end], vocabulary.table, vocabulary.costs, pieces)
        for piece in range(found):
            words[count + piece] = pieces.ids[piece] or UNKNOWN_ID
        return count + found
    elif kind == WORD:
        words[count] = _nearest_word(vocabulary, text.letters, start, end)
    else:
        words[count] = NUMBER_ID if kind == NUMBER else UNKNOWN_ID
    return count + 1


@kernel
def _replace_people(words: np.ndarray, start: int, end: int, canonical: np.ndarray) -> int:
    """Replace the words just added, from `start` to `end`. Returns where they now end."""
    if not len(canonical):
        return end
    count = start
    for place in range(start, end):
        word = canonical[words[at(place)]]
        words[at(count)] = word
        count += (word != UNKNOWN_ID) | (words[at(count - 1)] != UNKNOWN_ID)
    return count


@kernel
def _encode_into(
    words: np.ndarray,
    begins: np.ndarray,
    text: _Text,
    vocabulary: Vocabulary,
    pieces: Pieces,
    special: np.ndarray,
) -> int:
    offsets, ids, size, count = text.offsets, text.ids, len(vocabulary.costs), 0
    # Note the tokens that the vocabulary lacks, apostrophes, and unknown words that another follows.
    for first in range(0, len(text.keys), LANES):
        block = load(ids, first, LANES)
        in_run = (block == UNKNOWN_ID) & (load(ids, first + 1, LANES) == UNKNOWN_ID)
        bits = ~(block - 1 < size - 1) | (block == APOSTROPHE_ID) | in_run
        count = note_tokens(special, count, first, len(text.keys), bits)
    special[count], last = len(text.keys), count - 1
    count = next_special = 0
    for index in range(len(offsets)):
        begins[index] = count
        for _ in range(SPAN - 1):
            words[at(count)] = 0
            count += 1
        token, end = offsets[index], offsets[min(index + 1, len(offsets) - 1)]
        while True:
            stop = min(special[at(next_special)], end)
            token += (token < stop) & (ids[at(token)] == UNKNOWN_ID) & (words[at(count - 1)] == UNKNOWN_ID)
            for done in range(0, stop - token + 1, LANES):
                store(words, count + done, load(ids, token + done, LANES))
            count += stop - token
            if stop == end:
                break
            prefetch_ahead(text.keys, text.spans, text.letters, special, next_special, last)
            start = count
            if ids[stop] == APOSTROPHE_ID:
                word, takes_last = (
                    _contraction(text, stop, vocabulary) if offsets[index] < stop < end - 1 else (0, False)
                )
                start -= takes_last
                words[start] = word or ids[stop]
                count, token = start + 1, stop + 1 + (word > 0)
            elif ids[stop] == UNKNOWN_ID:
                words[count] = UNKNOWN_ID
                count, token = count + (words[count - 1] != UNKNOWN_ID), stop + 1
            else:
                count, token = _add_unknown(text, stop, vocabulary, pieces, words, count), stop + 1
            count = _replace_people(words, start, count, vocabulary.canonical)
            next_special += 1 + (special[at(next_special + 1)] < token)
    return count
