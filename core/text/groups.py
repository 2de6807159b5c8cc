"""Normalises one text (section 3.1 of the skipgram paper), and groups its letters into runs of one kind."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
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
from .tokens import is_tripled

_USERNAME = np.array([HANDLE << KIND_SHIFT | code for code in b"USERNAME"], np.uint32)
_URL = np.array([LINK << KIND_SHIFT | code for code in b"URL"], np.uint32)
MOST_LETTERS_PER_BYTE = 4  # "@a" becomes USERNAME
_AT, _AMPERSAND, _SLASH, _W = b"@&/w"
TEXT_START = SPACE << KIND_SHIFT | CODE_MASK
_NEEDS_CARE = 0

# The columns of `groups`, which has a row for each run of one kind in the text, spaces included.
# Row 0 marks the text's start. TAIL is the last eight letters so far, a byte each, 128 if not ASCII.
# KEPT lists the rows that come before a token.
TAIL, SOURCE_END, LETTER_END, KEPT = range(4)
NOT_ASCII = 0x8080808080808080 - 2**64


class Rules(NamedTuple):
    offsets: np.ndarray  # the character table
    letters: np.ndarray
    plain_letters: np.ndarray  # for each byte: its letter, if it needs no care
    for_matching: bool


@cache
def rules_for(for_matching: bool) -> Rules:
    offsets, letters = characters()
    if for_matching:
        codes = letters & CODE_MASK
        joins_words = (letters >> KIND_SHIFT == NUMBER) | (codes == ord("_"))
        letters = np.where(joins_words, codes | WORD << KIND_SHIFT, letters)
        kept = (codes < 0x300) | (codes > 0x36F)
        offsets, letters = np.concatenate(([0], kept.cumsum()))[offsets].astype(np.uint32), letters[kept]
    plain = np.full(256, _NEEDS_CARE, np.uint32)
    plain[:128] = letters[:128]
    plain[[_AT, _AMPERSAND, _SLASH]] = _NEEDS_CARE
    if for_matching:
        plain[plain >> KIND_SHIFT == PUNCTUATION] = _NEEDS_CARE
    return Rules(offsets, letters, plain, for_matching)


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
    previous = signed(letters[at(written - 1)])
    while position < end:
        letter = signed(plain[data[at(position)]])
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
    start, end = (
        (rules.offsets[at(code)], rules.offsets[at(code + 1)]) if listed else (0, code < 2 * TABLE_END)
    )
    for index in range(start, end):
        letter = signed(rules.letters[at(index)]) if listed else WORD << KIND_SHIFT | code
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
        group = _append(signed(term[index]), index == 0, position, groups, group, letters)
    return group


@kernel
def _take_back(position: int, groups: np.ndarray, group: int) -> int:
    """Forget the ASCII from `position` on, which turned out to be the start of a link."""
    while group and groups[group - 1, SOURCE_END] >= position:
        group -= 1
    excess = groups[group, SOURCE_END] - position
    if excess > 0:  # the link was glued to a word
        groups[group, LETTER_END] = max(groups[group, LETTER_END] - excess, groups[group - 1, LETTER_END] + 1)
        groups[group, TAIL], groups[group, SOURCE_END] = NOT_ASCII, position
    return group


@kernel
def _code_point(data: np.ndarray, position: int, end: int) -> tuple[int, int]:
    """The character at `position`, which may be an HTML entity, and where it ends."""
    lead = signed(data[at(position)])
    if lead < 0x80:
        return entity(data, position, end) if lead == _AMPERSAND else (lead, position + 1)
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & 0x7F >> length
    for follower in range(1, 4):
        if follower < length and position + follower < end:
            code = code << 6 | signed(data[at(position + follower)]) & 0x3F
    return code, min(position + length, end)


@kernel
def group_text(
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
                        letter = HANDLE << KIND_SHIFT | signed(rules.letters[data[index]]) & CODE_MASK
                        group = _append(letter, index == start, position, groups, group, letters)
                else:
                    group = _append_term(_USERNAME, position, groups, group, letters)
                continue
        code, position = _code_point(data, position, end)
        group = _append_character(code, position, rules, groups, group, letters)
