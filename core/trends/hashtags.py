"""The hashtags of a batch, in lower case and without accents."""

import unicodedata

import numpy as np

from ...lexicons.native.compiled import compiled, kernel
from ..text.characters import CODE_MASK, WORD
from ..text.tokens import Tokens, key_of

MAX_PER_TWEET, MAX_BYTES = 10, 80
_HASH = key_of("#")
_SPACE, _ZERO, _NINE = b" 09"


def find_hashtags(tokens: Tokens) -> tuple[np.ndarray, list[str]]:
    """Each hashtag once for each text that has it, and that text's index. Scan the texts `for_matching`."""
    rows, codes = _find(tokens.offsets, tokens.keys, tokens.kinds, tokens.spans, tokens.letters)
    # The scanner takes Hangul and kana apart.
    joined = unicodedata.normalize("NFC", codes.tobytes().decode("utf-32-le"))
    return rows, joined.split(" ")[:-1]


@kernel
def _is_name(letters: np.ndarray) -> bool:
    """Short enough, and not a number such as #1."""
    size, digits = 0, 0
    for letter in letters:
        code = letter & CODE_MASK
        size += 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        digits += _ZERO <= code <= _NINE
    return size <= MAX_BYTES and digits < len(letters)


@compiled
def _find(
    offsets: np.ndarray, keys: np.ndarray, kinds: np.ndarray, spans: np.ndarray, letters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows, codes = np.empty(len(keys), np.int64), np.empty(len(letters), np.uint32)
    taken = np.empty(MAX_PER_TWEET, np.uint64)
    count = written = 0
    for text in range(len(offsets) - 1):
        own = 0
        for mark in range(offsets[text], offsets[text + 1] - 1):
            if keys[mark] != _HASH or own == MAX_PER_TWEET:
                continue
            word = mark + 1
            touches = (
                mark > offsets[text] and kinds[mark - 1] == WORD and spans[mark - 1, 1] == spans[mark, 0]
            )
            if kinds[word] != WORD or spans[mark, 1] != spans[word, 0] or touches:
                continue
            name = letters[spans[word, 2] : spans[word, 3]]
            if _is_name(name) and keys[word] not in taken[:own]:
                taken[own], rows[count] = keys[word], text
                own, count = own + 1, count + 1
                for letter in name:
                    codes[written] = letter & CODE_MASK
                    written += 1
                codes[written] = _SPACE
                written += 1
    return rows[:count], codes[:written]
