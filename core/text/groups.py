"""Normalises one text (section 3.1 of the skipgram paper), and groups its letters into runs of one kind."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import blend, load, lowest_bit, store, widen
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
    UNSPACED,
    WORD,
    characters,
)
from .markup import entity, handle_end, link_end, link_start
from .tokens import is_tripled

_USERNAME = np.array([HANDLE << KIND_SHIFT | code for code in b"USERNAME"], np.uint32)
_URL = np.array([LINK << KIND_SHIFT | code for code in b"URL"], np.uint32)
MOST_LETTERS_PER_BYTE = 4  # "@a" becomes USERNAME
_AT, _AMPERSAND, _SLASH, _W, _A, _CAPITAL_A, _ZERO, _UNDERSCORE = b"@&/waA0_"
TEXT_START = SPACE << KIND_SHIFT | CODE_MASK
# Where each starts and ends: Thai and Lao, Burmese, Khmer, and ideographs and kana around Korean.
_UNSPACED_RANGES = (
    0xE00,
    0xF00,
    0x1000,
    0x10A0,
    0x1780,
    0x1800,
    0x2E80,
    0x3130,
    0x3190,
    0xA000,
    0xF900,
    0xFB00,
)
_JOINS = 1 << 22  # in a letter: it is a vowel or a tone mark of the one before
BLOCK = 64  # bytes that are read at once, and letters that may be written past the last

# The columns of `groups`, which has a row for each run of one kind in the text, spaces included.
# A text's first row is a space that marks its start.
SOURCE_END, LETTER_END = range(2)


class Rules(NamedTuple):
    offsets: np.ndarray  # the character table
    letters: np.ndarray
    for_matching: bool


@cache
def rules_for(for_matching: bool) -> Rules:
    offsets, letters = characters()
    if for_matching:
        codes = letters & CODE_MASK
        joins_words = (letters >> KIND_SHIFT == NUMBER) | (codes == ord("_"))
        letters = np.where(joins_words, codes | WORD << KIND_SHIFT, letters)
        is_unspaced = (letters >> KIND_SHIFT == WORD) & (
            np.searchsorted(_UNSPACED_RANGES, codes, "right") % 2 == 1
        )
        unspaced = codes[is_unspaced]
        marks = [code for code in set(unspaced.tolist()) if unicodedata.category(chr(code))[0] == "M"]
        letters[is_unspaced] = (
            unspaced | UNSPACED << KIND_SHIFT | np.isin(unspaced, marks) * np.uint32(_JOINS)
        )
        kept = (codes < 0x300) | (codes > 0x36F)
        offsets, letters = np.concatenate(([0], kept.cumsum()))[offsets].astype(np.uint32), letters[kept]
    return Rules(offsets, letters, for_matching)


@kernel
def _read_block(
    data: np.ndarray, position: int, for_matching: bool, letters: np.ndarray, written: int
) -> tuple[int, int]:
    """Write a block's bytes as the letters that the table has for ASCII.

    Returns a bit for each byte that opens a group, and one for each that needs care. That voids the rest.
    """
    block = load(data, position, BLOCK)
    lowered = block | 32
    alphabetic, digits = lowered - _A < 26, block - _ZERO < 10
    words = alphabetic | (digits | (block == _UNDERSCORE) if for_matching else 0)
    digits &= ~words
    marks = (block - 33 < 94) & ~(words | digits)
    kinds = blend(words, WORD, blend(digits, NUMBER, blend(marks, PUNCTUATION, block & SPACE)))
    tops = (kinds << 1) | blend(block - _CAPITAL_A < 26, 1, block & 0)
    store(
        letters,
        written,
        widen(tops, np.uint32) << KIND_SHIFT - 1 | widen(blend(alphabetic, lowered, block), np.uint32),
    )

    change = signed(letters[at(written)] ^ letters[at(written - 1)])
    opens = (words ^ words << 1 | digits ^ digits << 1 | marks ^ marks << 1) & ~1 | (
        change >= 1 << KIND_SHIFT
    )
    twins = lowered == load(data, position + 1, BLOCK) | 32
    thirds = (twins & twins >> 1) << 2 | (change & CODE_MASK == 0)  # or what may be one
    markup = (block == _AT) | (block == _AMPERSAND) | (block == _SLASH)
    return opens | (marks if for_matching else 0), ~(block < 128) | markup | thirds


@kernel
def _plain_stretch(
    data: np.ndarray,
    position: int,
    end: int,
    for_matching: bool,
    groups: np.ndarray,
    group: int,
    letters: np.ndarray,
) -> tuple[int, int]:
    """Read on, a block at a time, until a byte needs care. Returns where, and the last group.

    Nearly every byte passes through here.
    """
    written, count = groups[at(group), LETTER_END], BLOCK - 1
    while count == BLOCK - 1 and position < end and position + BLOCK < len(data):
        opens, care = _read_block(data, position, for_matching, letters, written)
        count = min(lowest_bit(care), min(end - position, BLOCK - 1))
        opens &= ~(-1 << count)
        while opens:
            place = lowest_bit(opens)
            groups[at(group), SOURCE_END], groups[at(group), LETTER_END] = position + place, written + place
            group, opens = group + 1, opens & opens - 1
        position, written = position + count, written + count
        groups[at(group), SOURCE_END], groups[at(group), LETTER_END] = position, written
    return position, group


@kernel
def _append(
    letter: int, opens: bool, position: int, groups: np.ndarray, group: int, letters: np.ndarray
) -> int:
    written = groups[at(group), LETTER_END]
    letters[at(written)] = letter
    group += opens
    groups[at(group), SOURCE_END], groups[at(group), LETTER_END] = position, written + 1
    return group


@kernel
def _append_character(
    code: int, position: int, rules: Rules, groups: np.ndarray, group: int, letters: np.ndarray
) -> int:
    """Append what one character normalises to: it may be no letter, or several."""
    listed, ideograph = code < TABLE_END, UNSPACED if rules.for_matching else WORD
    start, end = (
        (rules.offsets[at(code)], rules.offsets[at(code + 1)]) if listed else (0, code < 2 * TABLE_END)
    )
    for index in range(start, end):
        letter = signed(rules.letters[at(index)]) if listed else ideograph << KIND_SHIFT | code
        written, kind = groups[at(group), LETTER_END], letter >> KIND_SHIFT
        fourth = (letter ^ letters[at(written - 1)]) & CODE_MASK == 0 and is_tripled(letters, written - 3)
        if not fourth or rules.for_matching:
            alone = kind >= (PUNCTUATION if rules.for_matching else EMOJI) and not letter & _JOINS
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
def _take_back(position: int, groups: np.ndarray, first: int, group: int) -> int:
    """Forget the ASCII from `position` on, which turned out to be the start of a link."""
    while group > first and groups[group - 1, SOURCE_END] >= position:
        group -= 1
    excess = groups[group, SOURCE_END] - position
    if excess > 0:  # the link was glued to a word
        groups[group, LETTER_END] = max(groups[group, LETTER_END] - excess, groups[group - 1, LETTER_END] + 1)
        groups[group, SOURCE_END] = position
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
    data: np.ndarray,
    position: int,
    end: int,
    rules: Rules,
    groups: np.ndarray,
    first: int,
    letters: np.ndarray,
) -> int:
    """Normalise one text into `letters`, and `groups` from `first` on. Returns its last group."""
    group, floor = first, position  # a link cannot start below the floor
    while True:
        position, group = _plain_stretch(data, position, end, rules.for_matching, groups, group, letters)
        if position == end:
            return group
        byte, previous = data[at(position)], letters[at(groups[at(group), LETTER_END] - 1)]
        if byte == _SLASH or byte | 32 == _W:
            start = link_start(data, floor, position, end)
            if start >= 0:
                floor = position = link_end(data, position, end)
                group = _append_term(_URL, position, groups, _take_back(start, groups, first, group), letters)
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
