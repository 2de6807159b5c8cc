"""The hashtags of a batch, in lower case and without accents."""

import unicodedata

import numpy as np

from ...lexicons.native.compiled import kernel
from ..text.characters import CODE_MASK, UNSPACED, WORD
from ..text.tokens import EMPTY_KEY, TokenArrays, Tokens, extend_phrase_key, key_of

MAX_PER_TWEET, MAX_BYTES = 10, 80
_HASH = key_of("#")
_SPACE, _ZERO, _NINE = b" 09"


def find_hashtags(tokens: Tokens) -> tuple[np.ndarray, list[str]]:
    """Each hashtag once for each text that has it, and that text's index. Scan the texts `for_matching`."""
    marks = np.flatnonzero(tokens.keys == _HASH)
    rows, codes = np.empty(len(marks), np.int64), np.empty(len(tokens.letters), np.uint32)
    count, written = _find(tokens.arrays, marks, np.empty(MAX_PER_TWEET, np.uint64), rows, codes)
    # The scanner takes Hangul and kana apart.
    joined = unicodedata.normalize("NFC", codes[:written].tobytes().decode("utf-32-le"))
    return rows[:count], joined.split(" ")[:-1]


@kernel
def _is_name(letters: np.ndarray) -> bool:
    """Short enough, and not a number such as #1."""
    size, digits = 0, 0
    for letter in letters:
        code = letter & CODE_MASK
        size += 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        digits += _ZERO <= code <= _NINE
    return size <= MAX_BYTES and digits < len(letters)


@kernel
def _is_joined(tokens: TokenArrays, token: int, neighbour: int) -> bool:
    """Whether a token is made of letters, and touches the one before or after it."""
    touches = tokens.spans[min(token, neighbour), 1] == tokens.spans[max(token, neighbour), 0]
    return touches and (tokens.kinds[token] == WORD or tokens.kinds[token] == UNSPACED)


@kernel
def _find(
    tokens: TokenArrays, marks: np.ndarray, taken: np.ndarray, rows: np.ndarray, codes: np.ndarray
) -> tuple[int, int]:
    """Fill `rows` and `codes`, and return how far. `taken` is room for the keys of one text's hashtags."""
    offsets, keys, _, spans, letters = tokens
    count = written = text = own = 0
    for mark in marks:
        while offsets[text + 1] <= mark:
            text, own = text + 1, 0
        word = mark + 1
        if word == offsets[text + 1] or own == MAX_PER_TWEET:
            continue
        if (mark > offsets[text] and _is_joined(tokens, mark - 1, mark)) or not _is_joined(
            tokens, word, mark
        ):
            continue
        last, key = word, extend_phrase_key(EMPTY_KEY, keys[word])
        while last + 1 < offsets[text + 1] and _is_joined(tokens, last + 1, last):
            last, key = last + 1, extend_phrase_key(key, keys[last + 1])
        name, is_new = letters[spans[word, 2] : spans[last, 3]], True
        for earlier in range(own):
            is_new &= taken[earlier] != key
        if is_new and _is_name(name):
            taken[own], rows[count] = key, text
            own, count = own + 1, count + 1
            for letter in name:
                codes[written] = letter & CODE_MASK
                written += 1
            codes[written] = _SPACE
            written += 1
    return count, written
