"""Normalisation and tokenisation: sections 3.1 and 3.2 of the skipgram paper, in one compiled pass.

A text goes to lower case, handles and links become USERNAME and URL, and a character repeats three
times at most. A token is then a run of letters, of digits or of punctuation, or one emoji.
"""

import numpy as np

from ...lexicons.native.compiled import at, compiled, kernel
from .batch import TextBatch
from .characters import KIND_SHIFT
from .groups import (
    KEPT,
    LETTER_END,
    MOST_LETTERS_PER_BYTE,
    NOT_ASCII,
    SOURCE_END,
    TAIL,
    TEXT_START,
    Rules,
    group_text,
    rules_for,
)
from .tokens import EMPTY_KEY, TokenArrays, Tokens, extend_key

_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(8)] + [-1], np.int64)


def scan(batch: TextBatch, *, for_matching: bool = False) -> Tokens:
    """Tokenise a batch.

    `for_matching` gives the tokens that a search expects: accents are dropped, repeats and handles are
    kept, digits and underscores belong to words, and each punctuation mark stands alone.
    """
    return Tokens(batch, *_scan(batch, rules_for(for_matching)))


@kernel
def _key(tail: int, start: int, end: int, letters: np.ndarray) -> np.uint64:
    key = tail & _LOW_BYTES[at(min(end - start, 8))]
    if (key & NOT_ASCII) | (end - start - 1) >> 3 == 0:
        return np.uint64(key)
    long_key = EMPTY_KEY
    for index in range(start, end):
        long_key = extend_key(long_key, letters[at(index)])
    return long_key


@kernel
def _add_tokens(groups: np.ndarray, last: int, found: TokenArrays, count: int) -> int:
    """Make a token of each group that is not space. Returns the new count of tokens."""
    kept, letters = 0, found.letters
    for group in range(last):
        groups[at(kept), KEPT] = group
        kept += letters[at(groups[group, LETTER_END])] >= 1 << KIND_SHIFT
    for index in range(kept):
        before, token = at(groups[index, KEPT]), at(count + index)
        group = before + at(1)
        start, end = groups[before, LETTER_END], groups[group, LETTER_END]
        found.spans[token, 0], found.spans[token, 1] = groups[before, SOURCE_END], groups[group, SOURCE_END]
        found.spans[token, 2], found.spans[token, 3] = start, end
        found.kinds[token] = letters[at(start)] >> KIND_SHIFT
        found.keys[token] = _key(groups[group, TAIL], start, end, letters)
    return count + kept


@kernel
def _scan_into(found: TokenArrays, batch: TextBatch, rules: Rules, groups: np.ndarray) -> int:
    """Returns the number of letters, or -1 if `found` might be too small."""
    letters, count, written = found.letters, 0, 2
    letters[0] = letters[1] = TEXT_START
    found.offsets[0] = 0
    for text in range(len(batch.starts)):
        if count + len(groups) > len(found.keys) or written + len(groups) > len(letters):
            return -1
        letters[written] = TEXT_START
        groups[0, TAIL], groups[0, SOURCE_END], groups[0, LETTER_END] = 0, batch.starts[text], written + 1
        last = group_text(batch.data, batch.starts[text], batch.ends[text], rules, groups, letters)
        count, written = _add_tokens(groups, last, found, count), groups[last, LETTER_END]
        found.offsets[text + 1] = count
    return written


@compiled
def _scan(batch: TextBatch, rules: Rules) -> tuple:
    size = longest = 1
    for text in range(len(batch.starts)):
        length = batch.ends[text] - batch.starts[text] + 1
        size, longest = size + length, max(longest, length)
    groups = np.empty((MOST_LETTERS_PER_BYTE * longest, 4), np.int64)
    # Room for the worst case would be so large that the allocator maps fresh pages for every batch.
    room, letter_room = size // 4 + len(groups), size + size // 8 + 2 * len(groups)
    while True:
        offsets, letters = np.empty(len(batch.starts) + 1, np.int64), np.empty(letter_room, np.uint32)
        keys, kinds, spans = (
            np.empty(room, np.uint64),
            np.empty(room, np.uint8),
            np.empty((room, 4), np.uint32),
        )
        written = _scan_into(TokenArrays(offsets, keys, kinds, spans, letters), batch, rules, groups)
        if written >= 0:
            count = offsets[len(batch.starts)]
            return offsets, keys[:count], kinds[:count], spans[:count], letters[:written]
        room, letter_room = 3 * room, 2 * letter_room
