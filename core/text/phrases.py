"""Finds words and phrases by whole token, whatever their case and accents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel
from ...lexicons.native.keytable import KeyTable, build_table, find, find_all
from ..errors import SkipstreamError
from .batch import pack
from .characters import HANDLE, LINK, UNSPACED, WORD
from .scanner import scan
from .tokens import EMPTY_KEY, TokenArrays, Tokens, extend_key, key_of

MAX_PHRASE_TOKENS = 32
_LONGEST_STEM = 63  # letters, so that the lengths in use are the bits of one number
_CHAIN = np.uint64(0xD6E8FEB86659FD93)
_OPEN_ENDED = np.uint64(0xA0761D6478BD642F)
_SIGILS = (key_of("#"), key_of("$"))


class Phrase(NamedTuple):
    text: str
    open_ended: bool = False  # its last word may go on: "delay" then matches "delayed"


class Matches(NamedTuple):
    """One entry per occurrence, in order of text and start. Spans are in the batch's bytes."""

    texts: np.ndarray
    phrases: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class _Trie(NamedTuple):
    """A node for each way in which a phrase begins."""

    nodes: KeyTable
    completes: np.ndarray  # the phrase that ends at each node, or -1
    goes_on: np.ndarray  # whether a longer phrase begins as each node does
    stem_lengths: np.ndarray  # as bits: the lengths of the open-ended words that may follow each node


def scan_phrases(phrases: Sequence[Phrase]) -> Tokens:
    """Raises for a phrase that could never match."""
    tokens = scan(pack([phrase.text for phrase in phrases]), for_matching=True)
    kinds, offsets = tokens.kinds.tolist(), tokens.offsets.tolist()
    for (text, open_ended), start, end in zip(phrases, offsets, offsets[1:], strict=False):
        words = end - start - kinds[start:end].count(UNSPACED)
        if start == end or words > MAX_PHRASE_TOKENS or LINK in kinds[start:end]:
            raise SkipstreamError(f"{text[:80]!r} is not a phrase of 1 to {MAX_PHRASE_TOKENS} words")
        if open_ended and (
            kinds[end - 1] not in (WORD, HANDLE, UNSPACED) or len(tokens.term(end - 1)) > _LONGEST_STEM
        ):
            raise SkipstreamError(f"in {text[:80] + '*'!r}, the * does not follow the start of a word")
    return tokens


class PhraseMatcher:
    """`ford` matches "Ford's" and "#ford", but not "afford"; `#ford`, `$ford` and `@ford` only themselves.

    Phrases that read alike match as the first of them: `same_as[i]` is the index reported for phrase i.
    """

    def __init__(self, phrases: Sequence[Phrase | str]) -> None:
        listed = [phrase if isinstance(phrase, Phrase) else Phrase(phrase) for phrase in phrases]
        tokens = scan_phrases(listed)
        completes: dict[int, int] = {}
        stem_lengths: dict[int, int] = {}
        inner: set[int] = set()
        self.same_as = []
        for index, phrase in enumerate(listed):
            start, end = tokens.offsets[index : index + 2]
            node = 0
            for token, key in enumerate(tokens.keys[start:end].tolist(), start):
                if phrase.open_ended and token == end - 1:
                    stem_lengths[node] = stem_lengths.get(node, 0) | 1 << len(tokens.term(token)) - 1
                    key ^= int(_OPEN_ENDED)
                inner.add(node)
                node = (node * int(_CHAIN) % 2**64) ^ key
                completes.setdefault(node, -1)
            if completes[node] < 0:
                completes[node] = index
            self.same_as.append(completes[node])
        self._trie = _Trie(
            build_table(np.array(list(completes), np.uint64)),
            np.array([-1, *completes.values()], np.int64),
            np.array([node in inner for node in (0, *completes)]),
            np.array([stem_lengths.get(node, 0) for node in (0, *completes)], np.int64),
        )

    def find(self, tokens: Tokens) -> Matches:
        """The matches in `scan(batch, for_matching=True)`."""
        nodes = find_all(self._trie.nodes, tokens.keys)
        starts = np.arange(len(nodes)) if self._trie.stem_lengths[0] else np.flatnonzero(nodes > 0)
        room = len(starts) + len(starts) // 4  # too little would mean a second pass
        while True:
            found = np.empty((4, room), np.int64)
            room = _find(tokens.arrays, nodes, starts, self._trie, found)
            if room <= found.shape[1]:
                return Matches(*found[:, :room])


@kernel
def _note(found: np.ndarray, count: int, text: int, phrase: int, start: int, end: int) -> int:
    if phrase >= 0 and count < found.shape[1]:
        found[0, count], found[1, count], found[2, count], found[3, count] = text, phrase, start, end
    return count + (phrase >= 0)


@kernel
def _find(tokens: TokenArrays, nodes: np.ndarray, starts: np.ndarray, trie: _Trie, found: np.ndarray) -> int:
    """Returns the number of matches, of which `found` has as many as fit.

    `nodes` has each token's as a phrase's first, and `starts` the tokens that may be one.
    """
    offsets, keys, _, spans, letters = tokens
    count = text = 0
    for candidate in range(len(starts)):
        start, path, node = starts[candidate], np.uint64(0), np.uint32(0)
        while offsets[at(text + 1)] <= start:
            text += 1
        for token in range(start, offsets[at(text + 1)]):
            if token > start and keys[token - 1] in _SIGILS and spans[token - 1, 1] != spans[token, 0]:
                break
            path *= _CHAIN
            stem, lengths, letter = EMPTY_KEY, trie.stem_lengths[node], np.int64(spans[token, 2])
            while lengths and letter < spans[token, 3]:
                stem = extend_key(stem, letters[letter])
                if lengths & 1:
                    phrase = trie.completes[find(trie.nodes, path ^ stem ^ _OPEN_ENDED)]
                    count = _note(found, count, text, phrase, spans[start, 0], spans[token, 1])
                lengths, letter = lengths >> 1, letter + 1
            path ^= keys[token]
            node = nodes[at(token)] if token == start else find(trie.nodes, path)
            count = _note(found, count, text, trie.completes[node], spans[start, 0], spans[token, 1])
            if node == 0 or not trie.goes_on[node]:
                break
    return count
