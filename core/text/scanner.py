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
    MAX_LETTERS_PER_BYTE,
    NUMBER,
    PUNCTUATION,
    SPACE,
    TABLE_END,
    WORD,
    characters,
)
from .markup import entity, handle_end, next_link
from .tokens import EMPTY_KEY, PLACEHOLDERS, Tokens, extend_key, key_of

_USERNAME_KEY, _URL_KEY = key_of(PLACEHOLDERS[HANDLE]), key_of(PLACEHOLDERS[LINK])
_AT, _AMPERSAND = b"@&"
_NEEDS_CARE = 0xFFFFFFFF
at = np.uint64  # an unsigned index spares each access the test for a negative one


class Rules(NamedTuple):
    first: np.ndarray  # the character table
    letters: np.ndarray
    byte_letters: np.ndarray  # the letter of each byte that is a character on its own
    max_run: int
    lone_kinds: int  # kinds from this one up make a token of each character
    named_handles: bool


class Groups(NamedTuple):
    """Runs of one kind, spaces included, in the text being scanned. Group 0 marks its start."""

    keys: np.ndarray
    kinds: np.ndarray
    source_ends: np.ndarray
    letter_ends: np.ndarray


def scan(batch: TextBatch, *, for_matching: bool = False) -> Tokens:
    """Tokenise a batch.

    `for_matching` gives the tokens that a search expects: accents are dropped, repeats and handles are
    kept, digits and underscores belong to words, and each punctuation mark stands alone.
    """
    return Tokens(batch, *_scan(*batch, *_rules(for_matching)))


@cache
def _rules(for_matching: bool) -> Rules:
    first, letters = characters()
    if for_matching:
        codes = letters & CODE_MASK
        joins_words = (letters >> KIND_SHIFT == NUMBER) | (codes == ord("_"))
        letters = np.where(joins_words, codes | WORD << KIND_SHIFT, letters)
        kept = (codes < 0x300) | (codes > 0x36F)
        first, letters = np.concatenate(([0], kept.cumsum()))[first].astype(np.uint32), letters[kept]
    byte_letters = np.full(256, _NEEDS_CARE, np.uint32)
    byte_letters[:128] = letters[:128]
    byte_letters[[_AT, _AMPERSAND]] = _NEEDS_CARE
    if for_matching:
        return Rules(first, letters, byte_letters, 2**31, PUNCTUATION, True)
    return Rules(first, letters, byte_letters, 3, EMOJI, False)


@kernel
def _code_point(data: np.ndarray, position: int, end: int) -> tuple[int, int]:
    """The character at `position`, which may be an HTML entity, and where it ends."""
    lead = np.int64(data[at(position)])
    if lead < 0x80:
        return entity(data, position, end) if lead == _AMPERSAND else (lead, position + 1)
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> length)
    for follower in range(position + 1, min(position + length, end)):
        code = code << 6 | (np.int64(data[at(follower)]) & 0x3F)
    return code, min(position + length, end)


@kernel
def _store(groups: Groups, group: int, key: np.uint64, kind: int, position: int, written: int) -> None:
    groups.keys[at(group)] = key
    groups.kinds[at(group)] = kind
    groups.source_ends[at(group)] = position
    groups.letter_ends[at(group)] = written


@kernel
def _handle_key(data: np.ndarray, start: int, end: int, rules: Rules) -> np.uint64:
    if not rules.named_handles:
        return _USERNAME_KEY
    key = EMPTY_KEY
    for position in range(start, end):
        key = extend_key(key, rules.letters[data[position]])
    return key


@kernel
def _scan_stretch(
    data: np.ndarray, position: int, end: int, rules: Rules, groups: Groups, group: int, letters: np.ndarray
) -> int:
    """Append the groups of a stretch of text that has no link in it. Returns the last group."""
    written = np.int64(groups.letter_ends[group])
    key, previous, run = EMPTY_KEY, np.int64(LINK << KIND_SHIFT), 0
    pending = pending_end = 0  # what is left of a character that normalises to several letters
    while position < end or pending < pending_end:
        if pending < pending_end:
            letter = np.int64(rules.letters[at(pending)])
            pending += 1
        else:
            letter = np.int64(rules.byte_letters[data[at(position)]])
            position += 1
        if letter == _NEEDS_CARE:
            start = position - 1
            if data[at(start)] == _AT and previous >> KIND_SHIFT not in (WORD, NUMBER):
                position = handle_end(data, start, end)
                if position > start:
                    group += 1
                    _store(
                        groups, group, _handle_key(data, start, position, rules), HANDLE, position, written
                    )
                    previous = HANDLE << KIND_SHIFT
                    continue
            code, position = _code_point(data, start, end)
            if code < TABLE_END:
                pending, pending_end = np.int64(rules.first[code]), np.int64(rules.first[code + 1])
                continue
            if code >= 2 * TABLE_END:
                continue
            letter = WORD << KIND_SHIFT | code
        # From here on nothing branches on the text: where a token ends is too hard to guess.
        kind = letter >> KIND_SHIFT
        run = (run + 1) * (letter == previous)
        if run >= rules.max_run:
            groups.source_ends[at(group)] = position
            continue
        opens = (kind != previous >> KIND_SHIFT) | (kind >= rules.lone_kinds)
        group += opens
        key = extend_key(EMPTY_KEY if opens else key, letter)
        previous = letter
        letters[at(written)] = letter
        written += 1
        _store(groups, group, key, kind, position, written)
    return group


@compiled
def _scan(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, *rule_fields: object) -> tuple:
    rules = Rules(*rule_fields)  # type: ignore[arg-type]
    room = longest = 1
    for text in range(len(starts)):
        most = MAX_LETTERS_PER_BYTE * (ends[text] - starts[text])
        room, longest = room + most, max(longest, most + 1)
    groups = Groups(
        np.empty(longest, np.uint64),
        np.empty(longest, np.uint8),
        np.empty(longest, np.uint32),
        np.empty(longest, np.uint32),
    )
    first = np.empty(len(starts) + 1, np.int64)
    keys, kinds = np.empty(room, np.uint64), np.empty(room, np.uint8)
    spans, letters = np.empty((room, 4), np.uint32), np.empty(room, np.uint32)
    count = written = first[0] = 0
    for text in range(len(starts)):
        position, last = starts[text], 0
        _store(groups, 0, EMPTY_KEY, SPACE, position, written)
        while position < ends[text]:
            link_start, link_end = next_link(data, position, ends[text])
            last = _scan_stretch(data, position, link_start, rules, groups, last, letters)
            written = np.int64(groups.letter_ends[last])
            if link_start < link_end:
                last += 1
                _store(groups, last, _URL_KEY, LINK, link_end, written)
            position = link_end
        for before in range(last):
            group, token = at(before + 1), at(count)
            keys[token], kinds[token] = groups.keys[group], groups.kinds[group]
            spans[token, 0], spans[token, 1] = groups.source_ends[before], groups.source_ends[group]
            spans[token, 2], spans[token, 3] = groups.letter_ends[before], groups.letter_ends[group]
            count += groups.kinds[group] != SPACE
        first[text + 1] = count
    return first, keys[:count], kinds[:count], spans[:count], letters[:written]
