"""Normalisation and tokenisation: sections 3.1 and 3.2 of the skipgram paper, in one compiled pass.

A text goes to lower case, handles and links become USERNAME and URL, and a character repeats three
times at most. A token is then a run of letters, of digits or of punctuation, or one emoji.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...lexicons.compiled import compiled, kernel
from .batch import TextBatch
from .characters import (
    CODE_MASK,
    EMOJI,
    HANDLE,
    KIND_SHIFT,
    LINK,
    NUMBER,
    PUNCTUATION,
    SPACE,
    TABLE_END,
    WORD,
    characters,
)
from .markup import entity, handle_end, link_end, link_start
from .tokens import EMPTY_KEY, Tokens, extend_key, is_tripled

_USERNAME = np.array([HANDLE << KIND_SHIFT | code for code in b"USERNAME"], np.uint32)
_URL = np.array([LINK << KIND_SHIFT | code for code in b"URL"], np.uint32)
_MOST_LETTERS_PER_BYTE = 4  # "@a" becomes USERNAME
_AT, _AMPERSAND, _SLASH, _W = b"@&/w"
_TEXT_START = SPACE << KIND_SHIFT | CODE_MASK
_NEEDS_CARE = 0
at = np.uint64  # an unsigned index spares each access the test for a negative one

# The columns of `groups`, which has a row for each run of one kind in the text, spaces included.
# Row 0 marks the text's start. TAIL is the last eight letters so far, a byte each, 128 if not ASCII.
# KEPT lists the rows that come before a token.
TAIL, SOURCE_END, LETTER_END, KEPT = range(4)
_NOT_ASCII = 0x8080808080808080 - 2**64
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(8)] + [-1], np.int64)


class Rules(NamedTuple):
    first: np.ndarray  # the character table
    letters: np.ndarray
    plain_letters: np.ndarray  # for each byte: its letter, if it needs no care
    for_matching: bool


class _Found(NamedTuple):
    first: np.ndarray
    keys: np.ndarray
    kinds: np.ndarray
    spans: np.ndarray
    letters: np.ndarray


def scan(batch: TextBatch, *, for_matching: bool = False) -> Tokens:
    """Tokenise a batch.

    `for_matching` gives the tokens that a search expects: accents are dropped, repeats and handles are
    kept, digits and underscores belong to words, and each punctuation mark stands alone.
    """
    return Tokens(batch, *_scan(batch, _rules(for_matching)))


@cache
def _rules(for_matching: bool) -> Rules:
    first, letters = characters()
    if for_matching:
        codes = letters & CODE_MASK
        joins_words = (letters >> KIND_SHIFT == NUMBER) | (codes == ord("_"))
        letters = np.where(joins_words, codes | WORD << KIND_SHIFT, letters)
        kept = (codes < 0x300) | (codes > 0x36F)
        first, letters = np.concatenate(([0], kept.cumsum()))[first].astype(np.uint32), letters[kept]
    plain = np.full(256, _NEEDS_CARE, np.uint32)
    plain[:128] = letters[:128]
    plain[[_AT, _AMPERSAND, _SLASH]] = _NEEDS_CARE
    if for_matching:
        plain[plain >> KIND_SHIFT == PUNCTUATION] = _NEEDS_CARE
    return Rules(first, letters, plain, for_matching)


@kernel
def _plain_stretch(
    data: np.ndarray,
    position: int,
    end: int,
    plain: np.ndarray,
    groups: np.ndarray,
    group: int,
    letters: np.ndarray,
) -> tuple[int, int]:
    """Read on until a byte needs care or a letter comes a third time. Returns where, and the last group.

    Nearly every byte passes through here, so nothing branches on where a token ends.
    """
    tail, written = groups[at(group), TAIL], groups[at(group), LETTER_END]
    previous = np.int64(letters[at(written - 1)])
    while position < end:
        letter = np.int64(plain[data[at(position)]])
        longer = tail << 8 | letter & 0xFF
        if letter == _NEEDS_CARE or (longer ^ tail) & 0xFFFF == 0:
            break
        group += (letter ^ previous) >= 1 << KIND_SHIFT
        tail, previous = longer, letter
        letters[at(written)] = letter
        position, written = position + 1, written + 1
        groups[at(group), TAIL], groups[at(group), SOURCE_END], groups[at(group), LETTER_END] = (
            tail,
            position,
            written,
        )
    return position, group


@kernel
def _append(
    letter: int, opens: bool, position: int, groups: np.ndarray, group: int, letters: np.ndarray
) -> int:
    tail, written = groups[at(group), TAIL], groups[at(group), LETTER_END]
    letters[at(written)] = letter
    group += opens
    groups[at(group), TAIL] = tail << 8 | min(letter & CODE_MASK, 128)
    groups[at(group), SOURCE_END], groups[at(group), LETTER_END] = position, written + 1
    return group


@kernel
def _append_character(
    code: int, position: int, rules: Rules, groups: np.ndarray, group: int, letters: np.ndarray
) -> int:
    """Append what one character normalises to: it may be no letter, or several."""
    listed = code < TABLE_END
    start, end = (rules.first[at(code)], rules.first[at(code + 1)]) if listed else (0, code < 2 * TABLE_END)
    for index in range(start, end):
        letter = np.int64(rules.letters[at(index)]) if listed else WORD << KIND_SHIFT | code
        written, kind = groups[at(group), LETTER_END], letter >> KIND_SHIFT
        fourth = (letter ^ letters[at(written - 1)]) & CODE_MASK == 0 and is_tripled(letters, written - 3)
        if not fourth or rules.for_matching:
            alone = kind >= (PUNCTUATION if rules.for_matching else EMOJI)
            opens = alone or kind != letters[at(written - 1)] >> KIND_SHIFT
            group = _append(letter, opens, position, groups, group, letters)
    groups[at(group), SOURCE_END] = position
    return group


@kernel
def _append_term(term: np.ndarray, position: int, groups: np.ndarray, group: int, letters: np.ndarray) -> int:
    for index in range(len(term)):
        group = _append(np.int64(term[index]), index == 0, position, groups, group, letters)
    return group


@kernel
def _take_back(position: int, groups: np.ndarray, group: int) -> int:
    """Forget the ASCII from `position` on, which turned out to be the start of a link."""
    while group and groups[group - 1, SOURCE_END] >= position:
        group -= 1
    excess = groups[group, SOURCE_END] - position
    if excess > 0:  # the link was glued to a word
        groups[group, LETTER_END] = max(groups[group, LETTER_END] - excess, groups[group - 1, LETTER_END] + 1)
        groups[group, TAIL], groups[group, SOURCE_END] = _NOT_ASCII, position
    return group


@kernel
def _code_point(data: np.ndarray, position: int, end: int) -> tuple[int, int]:
    """The character at `position`, which may be an HTML entity, and where it ends."""
    lead = np.int64(data[at(position)])
    if lead < 0x80:
        return entity(data, position, end) if lead == _AMPERSAND else (lead, position + 1)
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & 0x7F >> length
    for follower in range(1, 4):
        if follower < length and position + follower < end:
            code = code << 6 | np.int64(data[at(position + follower)]) & 0x3F
    return code, min(position + length, end)


@kernel
def _group_text(
    data: np.ndarray, position: int, end: int, rules: Rules, groups: np.ndarray, letters: np.ndarray
) -> int:
    """Normalise one text into `letters` and `groups`. Returns its last group."""
    group, floor = 0, position  # a link cannot start below the floor
    while True:
        position, group = _plain_stretch(data, position, end, rules.plain_letters, groups, group, letters)
        if position == end:
            return group
        byte, previous = data[at(position)], letters[at(groups[at(group), LETTER_END] - 1)]
        if byte == _SLASH or byte | 32 == _W:
            start = link_start(data, floor, position, end)
            if start >= 0:
                floor = position = link_end(data, position, end)
                group = _append_term(_URL, position, groups, _take_back(start, groups, group), letters)
                continue
        elif byte == _AT and not WORD <= previous >> KIND_SHIFT <= NUMBER:
            start, position = position, handle_end(data, position, end)
            if start < position:
                floor = position
                if rules.for_matching:
                    for index in range(start, position):
                        letter = HANDLE << KIND_SHIFT | np.int64(rules.letters[data[index]]) & CODE_MASK
                        group = _append(letter, index == start, position, groups, group, letters)
                else:
                    group = _append_term(_USERNAME, position, groups, group, letters)
                continue
        code, position = _code_point(data, position, end)
        group = _append_character(code, position, rules, groups, group, letters)


@kernel
def _key(tail: int, start: int, end: int, letters: np.ndarray) -> np.uint64:
    key = tail & _LOW_BYTES[at(min(end - start, 8))]
    if (key & _NOT_ASCII) | (end - start - 1) >> 3 == 0:
        return np.uint64(key)
    long_key = EMPTY_KEY
    for index in range(start, end):
        long_key = extend_key(long_key, letters[at(index)])
    return long_key


@kernel
def _add_tokens(groups: np.ndarray, last: int, found: _Found, count: int) -> int:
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
def _scan_into(found: _Found, batch: TextBatch, rules: Rules, groups: np.ndarray) -> int:
    """Returns the number of letters, or -1 if `found` might be too small."""
    letters, count, written = found.letters, 0, 2
    letters[0] = letters[1] = _TEXT_START
    found.first[0] = 0
    for text in range(len(batch.starts)):
        if count + len(groups) > len(found.keys) or written + len(groups) > len(letters):
            return -1
        letters[written] = _TEXT_START
        groups[0, TAIL], groups[0, SOURCE_END], groups[0, LETTER_END] = 0, batch.starts[text], written + 1
        last = _group_text(batch.data, batch.starts[text], batch.ends[text], rules, groups, letters)
        count, written = _add_tokens(groups, last, found, count), groups[last, LETTER_END]
        found.first[text + 1] = count
    return written


@compiled
def _scan(batch: TextBatch, rules: Rules) -> tuple:
    size = longest = 1
    for text in range(len(batch.starts)):
        length = batch.ends[text] - batch.starts[text] + 1
        size, longest = size + length, max(longest, length)
    groups = np.empty((_MOST_LETTERS_PER_BYTE * longest, 4), np.int64)
    # Room for the worst case would be so large that the allocator maps fresh pages for every batch.
    room, letter_room = size // 4 + len(groups), size + size // 8 + 2 * len(groups)
    while True:
        first, letters = np.empty(len(batch.starts) + 1, np.int64), np.empty(letter_room, np.uint32)
        keys, kinds, spans = (
            np.empty(room, np.uint64),
            np.empty(room, np.uint8),
            np.empty((room, 4), np.uint32),
        )
        written = _scan_into(_Found(first, keys, kinds, spans, letters), batch, rules, groups)
        if written >= 0:
            count = first[len(batch.starts)]
            return first, keys[:count], kinds[:count], spans[:count], letters[:written]
        room, letter_room = 3 * room, 2 * letter_room
