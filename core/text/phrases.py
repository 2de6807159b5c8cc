"""Finds words and phrases by whole token, whatever their case and accents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import compiled
from ...lexicons.native.keytable import KeyTable, build_table, find
from ..errors import SkipstreamError
from .batch import pack
from .characters import LINK
from .scanner import scan
from .tokens import Tokens, key_of

MAX_PHRASE_TOKENS = 32
_CHAIN = np.uint64(0xD6E8FEB86659FD93)
_SIGILS = (key_of("#"), key_of("$"))


class Matches(NamedTuple):
    """One entry per occurrence, in order of text and start. Spans are in the batch's bytes."""

    texts: np.ndarray
    phrases: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class PhraseMatcher:
    """`ford` matches "Ford's" and "#ford", but not "afford"; `#ford`, `$ford` and `@ford` only themselves.

    Phrases that read alike match as the first of them: `same_as[i]` is the index reported for phrase i.
    """

    def __init__(self, phrases: Sequence[str]) -> None:
        tokens = scan(pack(phrases), for_matching=True)
        completes: dict[int, int] = {}  # each prefix of a phrase, and the phrase that ends there or -1
        self.same_as = []
        for index, phrase in enumerate(phrases):
            own = slice(tokens.offsets[index], tokens.offsets[index + 1])
            if not 0 < own.stop - own.start <= MAX_PHRASE_TOKENS or LINK in tokens.kinds[own]:
                raise SkipstreamError(f"{phrase[:80]!r} is not a phrase of 1 to {MAX_PHRASE_TOKENS} words")
            prefix = 0
            for key in tokens.keys[own].tolist():
                prefix = (prefix * int(_CHAIN) % 2**64) ^ key
                completes.setdefault(prefix, -1)
            if completes[prefix] < 0:
                completes[prefix] = index
            self.same_as.append(completes[prefix])
        self._table = build_table(np.array(list(completes), np.uint64))
        self._completes = np.array([-1, *completes.values()], np.int64)

    def find(self, tokens: Tokens) -> Matches:
        """The matches in `scan(batch, for_matching=True)`."""
        return Matches(*_find(tokens.offsets, tokens.keys, tokens.spans, self._table, self._completes).T)


@compiled
def _find(
    offsets: np.ndarray, keys: np.ndarray, spans: np.ndarray, table: KeyTable, completes: np.ndarray
) -> np.ndarray:
    found, count = np.empty((len(offsets), 4), np.int64), 0
    for text in range(len(offsets) - 1):
        for start in range(offsets[text], offsets[text + 1]):
            prefix = np.uint64(0)
            for token in range(start, offsets[text + 1]):
                prefix = prefix * _CHAIN ^ keys[token]
                node = find(table, prefix)
                detached = (
                    token > start and keys[token - 1] in _SIGILS and spans[token - 1, 1] != spans[token, 0]
                )
                if node == 0 or detached:
                    break
                if completes[node] >= 0:
                    if count == len(found):
                        found = np.concatenate((found, found))
                    found[count, 0], found[count, 1] = text, completes[node]
                    found[count, 2], found[count, 3] = spans[start, 0], spans[token, 1]
                    count += 1
    return found[:count]
