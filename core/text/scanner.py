"""Normalisation and tokenisation: sections 3.1 and 3.2 of the skipgram paper, in one compiled pass.

A text goes to lower case, handles and links become USERNAME and URL, and a character repeats three
times at most. A token is then a run of letters, of digits or of punctuation, or one emoji.
"""

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import bytes_of, load, minimum
from .batch import TextBatch
from .characters import CODE_MASK, KIND_SHIFT
from .groups import (
    BLOCK,
    LETTER_END,
    MOST_LETTERS_PER_BYTE,
    SOURCE_END,
    TEXT_START,
    Rules,
    group_text,
    rules_for,
)
from .tokens import EMPTY_KEY, TokenArrays, Tokens, extend_key

_TILE_GROUPS = (
    512  # become tokens in one loop, which for each text would end in a branch that is guessed wrong
)
_NOT_ASCII = np.uint64(0x8080808080808080)


def scan(batch: TextBatch, *, for_matching: bool = False) -> Tokens:
    """Tokenise a batch.

    `for_matching` gives the tokens that a search expects: accents are dropped, repeats and handles are
    kept, digits and underscores belong to words, and each punctuation mark stands alone. So does each
    letter of Chinese, Japanese or Thai, which makes a word of theirs a phrase.
    """
    size, longest = _measure(batch)
    groups, kept = np.empty((2, MOST_LETTERS_PER_BYTE * longest + _TILE_GROUPS, 2), np.int64)
    # Room for the worst case would be so large that the allocator maps fresh pages for every batch.
    room, letter_room = size // 4 + len(groups), size + size // 8 + 2 * len(groups) + BLOCK
    while True:
        offsets, letters = np.empty(len(batch.starts) + 1, np.int64), np.empty(letter_room, np.uint32)
        keys, kinds, spans = (
            np.empty(room, np.uint64),
            np.empty(room, np.uint8),
            np.empty((room, 4), np.uint32),
        )
        found = TokenArrays(offsets, keys, kinds, spans, letters)
        count, written = _scan_into(found, batch, rules_for(for_matching), groups, kept.reshape(2, -1))
        if count >= 0:
            return Tokens(batch, offsets, keys[:count], kinds[:count], spans[:count], letters[:written])
        room, letter_room = 3 * room, 2 * letter_room


@kernel
def _measure(batch: TextBatch) -> tuple[int, int]:
    """The bytes of all the texts, and of the longest, with one more for each."""
    size = longest = 1
    for text in range(len(batch.starts)):
        length = batch.ends[text] - batch.starts[text] + 1
        size, longest = size + length, max(longest, length)
    return size, longest


@kernel
def _add_keys(found: TokenArrays, first: int, end: int, noted: np.ndarray) -> None:
    """Up to eight ASCII letters are their own key. The few others are noted, so that nothing branches."""
    letters, spans, keys, count = found.letters, found.spans, found.keys, 0
    for token in range(at(first), at(end)):
        length = signed(spans[token, 3] - spans[token, 2])
        head = bytes_of(minimum(load(letters, spans[token, 2], 8) & CODE_MASK, 128))
        keys[token] = key = head >> np.uint64(64 - 8 * min(length, 8))
        noted[at(count)] = token
        count += (length > 8) | (key & _NOT_ASCII != 0)
    for place in range(count):
        token = at(noted[place])
        key, start = (EMPTY_KEY, 0) if keys[token] & _NOT_ASCII else (keys[token], 8)
        for index in range(spans[token, 2] + start, spans[token, 3]):
            key = extend_key(key, letters[at(index)])
        keys[token] = key


@kernel
def _add_tokens(
    groups: np.ndarray, kept: np.ndarray, found: TokenArrays, first_text: int, end_text: int
) -> None:
    """Make a token of each group that is not space. Until now, the texts' offsets have counted groups."""
    letters, offsets, count = found.letters, found.offsets, 0
    counts, before = kept[0], kept[1]
    for group in range(offsets[end_text]):
        before[at(count)] = group
        count += letters[at(groups[group, LETTER_END])] >= 1 << KIND_SHIFT
        counts[group] = count
    for text in range(first_text, end_text):
        offsets[text + 1] = offsets[first_text] + counts[offsets[text + 1] - 1]
    first = offsets[first_text]
    for index in range(count):
        token, previous = at(first + index), at(before[at(index)])
        start, end = groups[previous, LETTER_END], groups[previous + at(1), LETTER_END]
        found.spans[token, 0], found.spans[token, 1] = (
            groups[previous, SOURCE_END],
            groups[previous + at(1), SOURCE_END],
        )
        found.spans[token, 2], found.spans[token, 3] = start, end
        found.kinds[token] = letters[at(start)] >> KIND_SHIFT
    _add_keys(found, first, first + count, before)


@kernel
def _scan_into(
    found: TokenArrays, batch: TextBatch, rules: Rules, groups: np.ndarray, kept: np.ndarray
) -> tuple[int, int]:
    """Returns the numbers of tokens and letters, or -1 if `found` might be too small."""
    letters, offsets, text, written = found.letters, found.offsets, 0, 2
    letters[0] = letters[1] = TEXT_START
    offsets[0] = 0
    while text < len(batch.starts):
        first_text, group = text, 0
        if offsets[text] + len(groups) > len(found.keys):
            return -1, -1
        while text < len(batch.starts) and group < _TILE_GROUPS:
            if written + len(groups) + BLOCK > len(letters):
                return -1, -1
            start, end = batch.starts[text], batch.ends[text]
            letters[written], groups[group, SOURCE_END], groups[group, LETTER_END] = (
                TEXT_START,
                start,
                written + 1,
            )
            group = group_text(batch.data, start, end, rules, groups, group, letters)
            written, group, text = groups[group, LETTER_END], group + 1, text + 1
            offsets[text] = group
        letters[written] = TEXT_START
        _add_tokens(groups, kept, found, first_text, text)
    return offsets[text], written
