"""Normalisation and tokenisation: sections 3.1 and 3.2 of the skipgram paper, in one compiled pass.

A text goes to lower case, handles and links become USERNAME and URL, and a character repeats three
times at most. A token is then a run of letters, of digits or of punctuation, or one emoji.
"""

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import bytes_of, load, minimum
from .batch import TextBatch
from .characters import CODE_MASK, KIND_SHIFT
from .splitting import BLOCK, MOST_LETTERS_PER_BYTE, TEXT_START, Rules, rules_for, split_text
from .tokens import EMPTY_KEY, TokenArrays, Tokens, extend_key

_TILE = 256  # tokens whose keys are made in one loop, while their letters are in the first cache
_NOT_ASCII = np.uint64(0x8080808080808080)


def scan(batch: TextBatch, *, for_matching: bool = False) -> Tokens:
    """Tokenise a batch.

    `for_matching` gives the tokens that a search expects: accents are dropped, repeats and handles are
    kept, digits and underscores belong to words, and each punctuation mark stands alone. So does each
    letter of Chinese, Japanese or Thai, which makes a word of theirs a phrase.
    """
    size, longest = _measure(batch)
    # Room for the worst case would be so large that the allocator maps fresh pages for every batch.
    spare = MOST_LETTERS_PER_BYTE * longest + BLOCK
    room, letter_room = size // 4 + spare, size + size // 8 + 2 * spare
    while True:
        offsets, letters = np.empty(len(batch.starts) + 1, np.int64), np.empty(letter_room, np.uint32)
        keys, kinds = np.empty(room, np.uint64), np.empty(room, np.uint8)
        spans = np.empty((room, 4), np.uint32)
        found = TokenArrays(offsets, keys, kinds, spans, letters)
        count, written = _scan_into(found, batch, rules_for(for_matching), np.empty(_TILE + 1, np.int64))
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
        found.kinds[token] = letters[spans[token, 2]] >> KIND_SHIFT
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
def _scan_into(found: TokenArrays, batch: TextBatch, rules: Rules, noted: np.ndarray) -> tuple[int, int]:
    """Returns the numbers of tokens and letters, or -1 if `found` might be too small."""
    letters, count, written, keyed = found.letters, 0, 2, 0
    letters[0] = letters[1] = TEXT_START
    found.offsets[0] = 0
    for text in range(len(batch.starts)):
        start, end = batch.starts[text], batch.ends[text]
        most = MOST_LETTERS_PER_BYTE * (end - start + 1) + BLOCK
        if count + most > len(found.keys) or written + most > len(letters):
            return -1, -1
        letters[written] = TEXT_START
        count, written = split_text(batch.data, start, end, rules, found.spans, letters, (count, written + 1))
        found.offsets[text + 1] = count
        while count - keyed >= (_TILE if text + 1 < len(batch.starts) else 1):
            _add_keys(found, keyed, min(keyed + _TILE, count), noted)
            keyed += _TILE
    return count, written
