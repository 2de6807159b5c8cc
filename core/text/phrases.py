"""Finds words and phrases by whole token, whatever their case and accents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel
from ...lexicons.native.keytable import KeyTable, build_table, find, find_all
from ..errors import SkipstreamError
from .batch import pack
from .characters import CODE_MASK, HANDLE, LINK, UNSPACED, WORD
from .scanner import scan
from .tokens import EMPTY_KEY, TokenArrays, Tokens, extend_key, key_of, keys_of

MAX_PHRASE_TOKENS = 32
_LONGEST_STEM = 63  # letters, so that the lengths in use are the bits of one number
_CHAIN = np.uint64(0xD6E8FEB86659FD93)
_OPEN_ENDED = np.uint64(0xA0761D6478BD642F)
_SIGILS = (key_of("#"), key_of("$"))
_HYPHENS, _APOSTROPHE, _T = (key_of("-"), key_of("\u2010")), key_of("'"), key_of("t")
_VERB_ENDINGS = tuple(map(key_of, ("d", "ll", "m", "re", "ve")))  # "she'll" is not "Shell"
_CONTRACTED = (*_VERB_ENDINGS, key_of("s"), _T)
_ZERO, _NINE = b"09"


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
    heads: KeyTable  # each beginning of a phrase's first word, as "wal" is of "walmart"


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

    A hyphen inside a word reads as a space. It may also read as nothing in a text, as an apostrophe may, so
    `walmart` matches "Wal-Mart". The halves of "won't" are not words.

    Phrases that read alike match as the first of them: `same_as[i]` is the index reported for phrase i.
    """

    def __init__(self, phrases: Sequence[Phrase | str]) -> None:
        listed = [phrase if isinstance(phrase, Phrase) else Phrase(phrase) for phrase in phrases]
        tokens = scan_phrases(listed)
        completes: dict[int, int] = {}
        stem_lengths: dict[int, int] = {}
        inner: set[int] = set()
        self.same_as = []
        offsets, keys, hyphens = tokens.offsets.tolist(), tokens.keys.tolist(), set(map(int, _HYPHENS))
        for index, phrase in enumerate(listed):
            start, end = offsets[index : index + 2]
            node = 0
            for token, key in enumerate(keys[start:end], start):
                if key in hyphens and _joins(tokens.arrays, token, start, end):
                    continue
                if phrase.open_ended and token == end - 1:
                    stem_lengths[node] = stem_lengths.get(node, 0) | 1 << len(tokens.term(token)) - 1
                    key ^= int(_OPEN_ENDED)
                inner.add(node)
                node = (node * int(_CHAIN) % 2**64) ^ key
                completes.setdefault(node, -1)
            if completes[node] < 0:
                completes[node] = index
            self.same_as.append(completes[node])
        firsts = set(map(tokens.term, offsets[:-1]))
        heads = {word[:length] for word in firsts for length in range(1, len(word))}
        self._trie = _Trie(
            build_table(np.array(list(completes), np.uint64)),
            np.array([-1, *completes.values()], np.int64),
            np.array([node in inner for node in (0, *completes)]),
            np.array([stem_lengths.get(node, 0) for node in (0, *completes)], np.int64),
            build_table(keys_of(list(heads))),
        )

    def find(self, tokens: Tokens) -> Matches:
        """The matches in `scan(batch, for_matching=True)`."""
        nodes = find_all(self._trie.nodes, tokens.keys)
        is_start = np.empty(len(nodes), bool)
        _mark_starts(tokens.keys, nodes, is_start)
        starts = np.arange(len(nodes)) if self._trie.stem_lengths[0] else np.flatnonzero(is_start)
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
def _is_joiner(key: np.uint64) -> bool:
    return (key == _HYPHENS[0]) | (key == _HYPHENS[1]) | (key == _APOSTROPHE)


@kernel
def _mark_starts(keys: np.ndarray, nodes: np.ndarray, is_start: np.ndarray) -> None:
    """The tokens that begin a phrase, and those that may when they are joined to the next word."""
    for token in range(at(len(keys) - 1) if len(keys) else at(0)):
        is_start[token] = (nodes[token] > 0) | _is_joiner(keys[token + at(1)])
    if len(keys):
        is_start[-1] = nodes[-1] > 0


@kernel
def _joins(tokens: TokenArrays, token: int, first: int, end: int) -> bool:
    """Whether a token is a hyphen or an apostrophe inside a word. Its text is the tokens `first:end`."""
    _, keys, kinds, spans, letters = tokens
    if not (first < token < end - 1 and _is_joiner(keys[token])):
        return False
    before, after = letters[spans[token, 2] - 1] & CODE_MASK, letters[spans[token, 3]] & CODE_MASK
    return (
        kinds[token - 1] == kinds[token + 1] == WORD
        and spans[token - 1, 3] == spans[token, 2]
        and spans[token, 3] == spans[token + 1, 2]
        and not (_ZERO <= before <= _NINE and _ZERO <= after <= _NINE)  # a score of 1-0 is not 10
    )


@kernel
def _contracts(tokens: TokenArrays, token: int, first: int, end: int, endings: tuple) -> bool:
    """Whether a token is an apostrophe inside a word, before one of `endings`."""
    is_apostrophe = first < token < end - 1 and tokens.keys[token] == _APOSTROPHE
    return is_apostrophe and tokens.keys[token + 1] in endings and _joins(tokens, token, first, end)


@kernel
def _walk(
    tokens: TokenArrays, text: int, start: int, node: int, trie: _Trie, found: np.ndarray, count: int
) -> tuple[int, bool]:
    """Note the phrases that begin at `start`, whose `node` is known.

    Returns the new count, and whether a hyphen or an apostrophe was met.
    """
    offsets, keys, _, spans, letters = tokens
    first, end = offsets[at(text)], offsets[at(text + 1)]
    path, lengths, met = np.uint64(0), trie.stem_lengths[0], False
    for token in range(start, end):
        if token > start and keys[token - 1] in _SIGILS and spans[token - 1, 1] != spans[token, 0]:
            break
        if token > start and keys[token] in _HYPHENS and _joins(tokens, token, first, end):
            continue
        met |= token + 1 < end and _is_joiner(keys[token + 1])
        path *= _CHAIN
        stem, letter = EMPTY_KEY, np.int64(spans[token, 2])
        while lengths and letter < spans[token, 3]:
            stem = extend_key(stem, letters[letter])
            if lengths & 1:
                phrase = trie.completes[find(trie.nodes, path ^ stem ^ _OPEN_ENDED)]
                count = _note(found, count, text, phrase, spans[start, 0], spans[token, 1])
            lengths, letter = lengths >> 1, letter + 1
        path ^= keys[token]
        if token > start:
            node = at(find(trie.nodes, path))
        if node == 0:
            break
        if not _contracts(tokens, token + 1, first, end, (_T,)):
            count = _note(found, count, text, trie.completes[node], spans[start, 0], spans[token, 1])
        if not trie.goes_on[node]:
            break
        lengths = trie.stem_lengths[node]
    return count, met


@kernel
def _walk_joined(
    tokens: TokenArrays, text: int, start: int, trie: _Trie, found: np.ndarray, count: int
) -> int:
    """Note the phrases that begin at `start` only when "Wal-Mart" is read as one word."""
    offsets, keys, _, spans, letters = tokens
    first, end = offsets[at(text)], offsets[at(text + 1)]
    path, key, token, has_joined = np.uint64(0), keys[start], start, False
    while True:
        node = find(trie.nodes, path ^ key) if has_joined else np.uint32(0)
        count = _note(found, count, text, trie.completes[node], spans[start, 0], spans[token, 1])
        if _joins(tokens, token + 1, first, end) and not _contracts(
            tokens, token + 1, first, end, _VERB_ENDINGS
        ):
            token, has_joined = token + 2, True
            for letter in range(spans[token, 2], spans[token, 3]):
                key = extend_key(key, letters[letter])
        elif token + 1 < end and (node or not has_joined):
            path, key, token = (path ^ key) * _CHAIN, keys[token + 1], token + 1
        else:
            return count


@kernel
def _find(tokens: TokenArrays, nodes: np.ndarray, starts: np.ndarray, trie: _Trie, found: np.ndarray) -> int:
    """Returns the number of matches, of which `found` has as many as fit.

    `nodes` has each token's as a phrase's first, and `starts` the tokens that may be one.
    """
    offsets, count, text = tokens.offsets, 0, 0
    for start in starts:
        if not (nodes[at(start)] or trie.stem_lengths[0] or find(trie.heads, tokens.keys[at(start)])):
            continue
        while offsets[at(text + 1)] <= start:
            text += 1
        if not _contracts(tokens, start - 1, offsets[at(text)], offsets[at(text + 1)], _CONTRACTED):
            count, met_joiner = _walk(tokens, text, start, at(nodes[at(start)]), trie, found, count)
            if met_joiner:
                count = _walk_joined(tokens, text, start, trie, found, count)
    return count
