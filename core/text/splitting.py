"""Normalises one text (section 3.1 of the skipgram paper), and splits it into runs of letters of one kind."""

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
# The start and end of Thai and Lao, Burmese, Khmer, and the ideographs and kana on either side of Korean.
_UNSPACED_RANGES = np.ravel(
    [(0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x2E80, 0x3130), (0x3190, 0xA000), (0xF900, 0xFB00)]
)
_JOINS = 1 << 22  # in a letter: it is a vowel or a tone mark of the one before
BLOCK = 64  # bytes that are read at once, and letters that may be written past the last

# The columns of `spans`. A `Cursor` is how many tokens and letters there are so far.
_SOURCE_START, _SOURCE_END, _LETTER_START, _LETTER_END = range(4)
Cursor = tuple[int, int]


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
) -> tuple[int, int, int]:
    """Write a block's bytes as the letters that the table has for ASCII.

    Returns a bit for each byte: whether it is no space, whether it opens a run, and whether it needs the
    slow path. The bits after the first such byte mean nothing.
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
    thirds = (twins & twins >> 1) << 2 | (change & CODE_MASK == 0)  # a block's first byte may be a third too
    markup = (block == _AT) | (block == _AMPERSAND) | (block == _SLASH)
    return words | digits | marks, opens | (marks if for_matching else 0), ~(block < 128) | markup | thirds


@kernel
def _plain_stretch(
    data: np.ndarray,
    position: int,
    end: int,
    for_matching: bool,
    spans: np.ndarray,
    letters: np.ndarray,
    cursor: Cursor,
) -> tuple[int, Cursor]:
    """Read on, a block at a time, until a byte needs the slow path. Nearly every byte passes through here."""
    (count, written), size = cursor, BLOCK - 1
    while size == BLOCK - 1 and position < end and position + BLOCK < len(data):
        filled, opens, slow = _read_block(data, position, for_matching, letters, written)
        size = min(lowest_bit(slow), min(end - position, BLOCK - 1))
        filled, stops = filled & ~(-1 << size), opens | 1 << size
        # The last token may go on. If it does not, this writes to the next one's row.
        going_on, stop = at(count - (filled & ~opens & 1)), lowest_bit(stops)
        spans[going_on, _SOURCE_END], spans[going_on, _LETTER_END] = position + stop, written + stop
        starts = opens & filled
        while starts:
            start, token = lowest_bit(starts), at(count)
            stop = lowest_bit(stops & (starts ^ -starts))
            spans[token, _SOURCE_START], spans[token, _SOURCE_END] = position + start, position + stop
            spans[token, _LETTER_START], spans[token, _LETTER_END] = written + start, written + stop
            count, starts = count + 1, starts & starts - 1
        position, written = position + size, written + size
    return position, (count, written)


@kernel
def _append(
    letter: int, opens: bool, start: int, end: int, spans: np.ndarray, letters: np.ndarray, cursor: Cursor
) -> Cursor:
    """Add a letter that stands for the source from `start` to `end`."""
    count, written = cursor
    letters[at(written)] = letter
    if letter >> KIND_SHIFT != SPACE:
        spans[at(count), _SOURCE_START], spans[at(count), _LETTER_START] = start, written
        count += opens
        spans[at(count - 1), _SOURCE_END], spans[at(count - 1), _LETTER_END] = end, written + 1
    return count, written + 1


@kernel
def _append_character(
    code: int, start: int, end: int, rules: Rules, spans: np.ndarray, letters: np.ndarray, cursor: Cursor
) -> Cursor:
    """Append what one character normalises to: it may be no letter, or several."""
    listed, ideograph = code < TABLE_END, UNSPACED if rules.for_matching else WORD
    first, stop = (
        (rules.offsets[at(code)], rules.offsets[at(code + 1)]) if listed else (0, code < 2 * TABLE_END)
    )
    for index in range(first, stop):
        letter = signed(rules.letters[at(index)]) if listed else ideograph << KIND_SHIFT | code
        previous, kind = letters[at(cursor[1] - 1)], letter >> KIND_SHIFT
        fourth = (letter ^ previous) & CODE_MASK == 0 and is_tripled(letters, cursor[1] - 3)
        if not fourth or rules.for_matching:
            alone = kind >= (PUNCTUATION if rules.for_matching else EMOJI) and not letter & _JOINS
            opens = alone or kind != previous >> KIND_SHIFT
            cursor, start = _append(letter, opens, start, end, spans, letters, cursor), end
    if letters[at(cursor[1] - 1)] >> KIND_SHIFT != SPACE:
        spans[at(cursor[0] - 1), _SOURCE_END] = end
    return cursor


@kernel
def _append_term(
    term: np.ndarray, start: int, end: int, spans: np.ndarray, letters: np.ndarray, cursor: Cursor
) -> Cursor:
    for index in range(len(term)):
        cursor = _append(signed(term[index]), index == 0, start, end, spans, letters, cursor)
    return cursor


@kernel
def _take_back(position: int, first: int, spans: np.ndarray, cursor: Cursor) -> Cursor:
    """Forget the ASCII from `position` on, which turned out to be the start of a link."""
    count, written = cursor
    while count > first and spans[count - 1, _SOURCE_START] >= position:
        count, written = count - 1, signed(spans[count - 1, _LETTER_START])
    if count > first and spans[count - 1, _SOURCE_END] > position:  # the link was glued to a word
        excess = spans[count - 1, _SOURCE_END] - position
        written = max(written - excess, spans[count - 1, _LETTER_START] + 1)
        spans[count - 1, _SOURCE_END], spans[count - 1, _LETTER_END] = position, written
    return count, written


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
def split_text(
    data: np.ndarray,
    position: int,
    end: int,
    rules: Rules,
    spans: np.ndarray,
    letters: np.ndarray,
    cursor: Cursor,
) -> Cursor:
    """Add one text to `letters`, and its tokens to `spans`."""
    first, floor = cursor[0], position  # a link cannot start below the floor
    while True:
        position, cursor = _plain_stretch(data, position, end, rules.for_matching, spans, letters, cursor)
        if position == end:
            return cursor
        start, byte, previous = position, data[at(position)], letters[at(cursor[1] - 1)]
        if byte == _SLASH or byte | 32 == _W:
            link = link_start(data, floor, position, end)
            if link >= 0:
                floor = position = link_end(data, position, end)
                cursor = _append_term(
                    _URL, link, position, spans, letters, _take_back(link, first, spans, cursor)
                )
                continue
        elif byte == _AT and not WORD <= previous >> KIND_SHIFT <= NUMBER:
            position = handle_end(data, position, end)
            if start < position:
                floor = position
                if rules.for_matching:
                    for index in range(start, position):
                        letter = HANDLE << KIND_SHIFT | signed(rules.letters[data[index]]) & CODE_MASK
                        cursor = _append(letter, index == start, start, position, spans, letters, cursor)
                else:
                    cursor = _append_term(_USERNAME, start, position, spans, letters, cursor)
                continue
        code, position = _code_point(data, position, end)
        cursor = _append_character(code, start, position, rules, spans, letters, cursor)
