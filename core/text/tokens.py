"""The scanner's output, and the keys that stand for terms."""

from typing import NamedTuple

import numpy as np

from ...lexicons.compiled import compiled, kernel
from .batch import TextBatch
from .characters import CODE_MASK, HANDLE, LINK

EMPTY_KEY = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9FB21C651E98DF25)
PLACEHOLDERS = {HANDLE: "USERNAME", LINK: "URL"}


class Tokens(NamedTuple):
    """The tokens of a batch of texts. Those of text i are `first[i]:first[i + 1]`."""

    batch: TextBatch
    first: np.ndarray  # int64
    keys: np.ndarray  # uint64: `key_of` the normalised term
    kinds: np.ndarray  # uint8: WORD, NUMBER, PUNCTUATION, EMOJI, HANDLE or LINK
    spans: np.ndarray  # uint32 rows: start and end in `batch.data`, then start and end in `letters`
    letters: np.ndarray  # uint32: the normalised texts, with handles and links left out

    @property
    def text_count(self) -> int:
        return len(self.first) - 1

    def terms(self, text: int = 0) -> list[str]:
        """The normalised tokens of one text."""
        return [self.term(token) for token in range(self.first[text], self.first[text + 1])]

    def term(self, token: int) -> str:
        _, _, start, end = self.spans[token]
        spelling = (self.letters[start:end] & CODE_MASK).tobytes().decode("utf-32-le")
        return spelling or PLACEHOLDERS[self.kinds[token]]

    def source(self, token: int) -> str:
        """A token as its author typed it."""
        return self.batch.source(*self.spans[token, :2])


@kernel
def extend_key(key: np.uint64, letter: int) -> np.uint64:
    """The key of a term that is one letter longer. Models store keys, so this can never change."""
    return (key ^ np.uint64(letter & CODE_MASK)) * _MULTIPLIER


def key_of(term: str) -> np.uint64:
    """The key of a term that is already normalised."""
    key, multiplier = int(EMPTY_KEY), int(_MULTIPLIER)
    for character in term:
        key = (key ^ ord(character)) * multiplier % 2**64
    return np.uint64(key)


def fingerprints(tokens: Tokens) -> np.ndarray:
    """A 32-bit hash of each normalised text."""
    return _fingerprints(tokens.first, tokens.keys)


@compiled
def _fingerprints(first: np.ndarray, keys: np.ndarray) -> np.ndarray:
    prints = np.empty(len(first) - 1, np.uint32)
    for text in range(len(prints)):
        key = EMPTY_KEY
        for token in range(first[text], first[text + 1]):
            key = (key ^ keys[token]) * _MULTIPLIER
            key ^= key >> np.uint64(32)
        prints[text] = key
    return prints
