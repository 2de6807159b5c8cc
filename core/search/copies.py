"""Texts that add no voice of their own: copies, near-copies and canned replies."""

import numpy as np

from ..text.characters import HANDLE, UNSPACED, WORD
from ..text.tokens import Tokens, key_of

_COPIED_WORDS = 10  # two people seldom write this many in the same order
_CANNED_WORDS, _CANNED_REPLIES = 6, 3
_MIXER = np.uint64(0x9FB21C651E98DF25)


def text_of_tokens(tokens: Tokens) -> np.ndarray:
    return np.repeat(np.arange(tokens.text_count), np.diff(tokens.offsets))


def are_original(tokens: Tokens) -> np.ndarray:
    """Whether each text is the first with its words, and with each long run of them. Handles do not count."""
    keys, owners = _words(tokens)
    sums = np.zeros(tokens.text_count, np.uint64)
    np.add.at(sums, owners, keys)
    original = np.zeros(tokens.text_count, bool)
    original[np.unique(sums, return_index=True)[1]] = True
    runs, texts = _runs(keys, owners, _COPIED_WORDS)
    _, firsts, numbers = np.unique(runs, return_index=True, return_inverse=True)
    original[texts[texts[firsts][numbers] != texts]] = False
    return original


def are_canned(tokens: Tokens) -> np.ndarray:
    """Whether each text is a reply with a run of words that goes to a new account nearly every time."""
    addressees, firsts = np.zeros(tokens.text_count, np.uint64), tokens.offsets[:-1][~tokens.are_empty]
    addressees[~tokens.are_empty] = tokens.keys[firsts] * (tokens.kinds[firsts] == HANDLE)
    keys, owners = _words(tokens)
    in_reply = addressees[owners] > 0
    runs, texts = _runs(keys[in_reply], owners[in_reply], _CANNED_WORDS)
    _, numbers, uses = np.unique(runs, return_inverse=True, return_counts=True)
    reached = np.bincount(numbers[np.unique(runs ^ addressees[texts], return_index=True)[1]])
    canned = np.zeros(tokens.text_count, bool)
    canned[texts[((reached >= _CANNED_REPLIES) & (reached > 0.7 * uses))[numbers]]] = True
    return canned


def _words(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """A well-mixed key for each word, and its text."""
    said = ((tokens.kinds == WORD) | (tokens.kinds == UNSPACED)) & (tokens.keys != key_of("rt"))
    mixed = tokens.keys[said] * _MIXER
    return mixed ^ mixed >> np.uint64(29), text_of_tokens(tokens)[said]


def _runs(keys: np.ndarray, owners: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """A key for each run of `length` words in one text, and that text."""
    count = max(len(keys) - length + 1, 0)
    runs = np.zeros(count, np.uint64)
    for step in range(length):
        runs = runs * _MIXER + keys[step : step + count]
    is_whole = owners[:count] == owners[length - 1 :]
    return runs[is_whole], owners[:count][is_whole]
