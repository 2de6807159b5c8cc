"""A model's words: the keys that scoring looks up, and beside them the spellings that people read."""

import re
from collections.abc import Mapping

import numpy as np

from ...lexicons.errors import LexiconError
from ...lexicons.native.keytable import build_table, find_all
from ...lexicons.rows import Arrays, Fields, Section
from ..text.tokens import Tokens, keys_of

_SPELLINGS = "_spellings"
# No token mixes marks with letters or digits, so no word is spelt like this.
UNSPELT = re.compile(r"<([0-9a-f]{16})>")
_OWN_KEY = re.compile(rb"\0*([!-~]+)")


def word_arrays(name: str, words: list[str]) -> Arrays:
    """The array `name` of the words' keys, and the one that spells them."""
    keys = keys_of(words)
    for place, word in enumerate(words):
        if word[0] == "<" and (match := UNSPELT.fullmatch(word)):
            keys[place] = int(match[1], 16)
    return {name: keys, name + _SPELLINGS: np.frombuffer("\n".join(words).encode(), np.uint8)}


def spell(keys: np.ndarray, tokens: Tokens) -> list[str]:
    """The words with these distinct keys, each of which is among the tokens."""
    places = np.zeros(len(keys) + 1, np.int64)
    places[find_all(build_table(keys), tokens.keys)] = np.arange(len(tokens.keys))
    return [tokens.term(place) for place in places[1:].tolist()]


def unspelt(key: int) -> str:
    """Format 1 stored only keys. One of up to eight ASCII characters is the word itself."""
    match = _OWN_KEY.fullmatch(key.to_bytes(8))
    return match[1].decode() if match else f"<{key:016x}>"


def words_in(arrays: Mapping[str, np.ndarray], name: str) -> list[str]:
    if name + _SPELLINGS not in arrays:
        return [unspelt(key) for key in arrays[name].tolist()]
    words = arrays[name + _SPELLINGS].tobytes().decode(errors="replace").split()
    if len(words) != len(arrays[name]):
        raise LexiconError(f"the model's array {name} does not match its spellings")
    return words


class Words(Section):
    """The words whose keys are in the array `keys`."""

    def __init__(
        self, name: str, keys: str, columns: Mapping[str, Fields] | None = None, packed: tuple[str, ...] = ()
    ) -> None:
        super().__init__(name, columns or {}, packed)
        self.own_arrays = keys, keys + _SPELLINGS

    def terms(self, arrays: Mapping[str, np.ndarray], words: list[str]) -> list[str]:
        return words_in(arrays, self.own_arrays[0])

    def index(self, terms: list[str], words: list[str]) -> Arrays:
        return word_arrays(self.own_arrays[0], terms)
