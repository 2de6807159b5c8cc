"""Turns the tokens of a text in another language into those of its English gloss.

Each new token keeps the span of the words that it stands for. A word that the table lacks stays as it is.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import load, prefetch, store
from ...lexicons.native.keytable import KeyTable, build_table, find, find_all
from ..text.batch import TextBatch, pack
from ..text.characters import WORD
from ..text.pieces import squeezed_key
from ..text.scanner import scan
from ..text.tokens import EMPTY_KEY, TokenArrays, Tokens, is_capitalised, is_tripled, key_of

_CHAIN = np.uint64(0xD6E8FEB86659FD93)
_APOSTROPHE, _COMMA = key_of("'"), key_of(",")
_SLICE = 8192  # terms scanned at once, which bounds the memory that it takes
_LOOK_AHEAD = 16  # tokens
# A node's columns: its gloss's first token and their count (-1 without a gloss), its letters, and its flags.
_FIRST, _COUNT, _LETTERS, _FLAGS = range(4)
_GOES_ON, _IS_NAME = 1, 2


def table_of(entries: Iterable[tuple[str, str]]) -> np.ndarray:
    """A table as a model stores it: a line for each term, and after it a line for its gloss."""
    return np.frombuffer("".join(f"{term}\n{gloss}\n" for term, gloss in entries).encode(), np.uint8)


def entries_in(table: np.ndarray) -> list[tuple[str, str]]:
    lines = table.tobytes().decode().split("\n")
    return list(zip(lines[::2], lines[1::2], strict=False))


class _Trie(NamedTuple):
    """A node for each way in which a term begins. Node 0 stands for none."""

    paths: KeyTable
    nodes: np.ndarray
    english: TokenArrays


class Glossary:
    def __init__(self, tables: Sequence[np.ndarray], names: Sequence[str], kept: Sequence[str]) -> None:
        """Language i has `tables[i]`. `names` are not glossed where they stand as names, and `kept` never."""
        # Each language's paths start from a root of its own. -1 has the last, from which none do.
        self._roots = np.arange(1, len(tables) + 2, dtype=np.uint64) * _CHAIN
        whole, begun, glosses, english = _read(tables, self._roots)
        # Where terms scan alike the first is used. So the commonest lie together, and stay in the cache.
        paths, used = _distinct(np.r_[whole, begun])
        table, glosses = build_table(paths), glosses[used[used < len(whole)]]
        letters_before = np.r_[0, np.cumsum(english.spans[:, 3] - english.spans[:, 2] + 1, dtype=np.int64)]

        nodes, complete = np.zeros((len(paths) + 1, 4), np.int32), slice(1, len(glosses) + 1)
        nodes[:, _COUNT] = -1
        nodes[complete, _FIRST] = english.offsets[glosses]
        nodes[complete, _COUNT] = np.diff(english.offsets)[glosses]
        nodes[complete, _LETTERS] = np.diff(letters_before[english.offsets])[glosses]
        nodes[find_all(table, begun), _FLAGS] = _GOES_ON

        def nodes_of(words: Sequence[str]) -> np.ndarray:
            return find_all(table, (self._roots[:, None] * _CHAIN ^ scan(pack(words)).keys).ravel())

        nodes[nodes_of(names), _FLAGS] |= _IS_NAME
        nodes[nodes_of(kept), _COUNT:_FLAGS] = -1, 0
        self._trie = _Trie(table, nodes, english.arrays._replace(letters=english.letters.copy()))

    def apply(self, tokens: Tokens, languages: np.ndarray) -> Tokens:
        """The gloss of each text from its language. A text of language -1 stays as it is."""
        paths = np.repeat(self._roots[languages] * _CHAIN, np.diff(tokens.offsets)) ^ tokens.keys
        found, stops = find_all(self._trie.paths, paths), np.empty(len(paths), np.uint32)
        pairs = find_all(self._trie.paths, paths[:-1] * _CHAIN ^ tokens.keys[1:])
        count, added = _match(tokens.arrays, self._trie, paths, found, pairs, stops)
        # The glosses share their letters, but the readers of tokens size their buffers by the count of them.
        letters = np.empty(len(tokens.letters) + len(self._trie.english.letters) + added, np.uint32)
        np.concatenate((tokens.letters, self._trie.english.letters), out=letters[: len(letters) - added])
        glossed = Tokens(
            tokens.batch,
            np.empty_like(tokens.offsets),
            np.empty(count, np.uint64),
            np.empty(count, np.uint8),
            np.empty((count, 4), np.uint32),
            letters,
        )
        _write(glossed.arrays, tokens.arrays, self._trie, found, stops)
        return glossed


def _read(
    tables: Sequence[np.ndarray], roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Tokens]:
    """The terms' `_paths`, the number of each one's gloss, and the distinct glosses."""
    data, parts, first = np.frombuffer(b"".join(table.tobytes() for table in tables), np.uint8), [], 0
    for table, root in zip(tables, roots, strict=False):
        ends = first + np.flatnonzero(table == ord("\n"))
        lines, first = np.stack((np.r_[first, ends[:-1] + 1], ends)), first + len(table)
        for start in range(0, len(ends), 2 * _SLICE):
            terms, glosses = (lines[:, start + odd : start + 2 * _SLICE : 2].copy() for odd in (0, 1))
            gloss_keys, _ = _paths(scan(TextBatch(data, *glosses)), EMPTY_KEY)
            parts.append((*_paths(scan(TextBatch(data, *terms)), root), gloss_keys, *glosses))
    whole, begun, gloss_keys, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    distinct, firsts = _distinct(gloss_keys)
    numbers = find_all(build_table(distinct), gloss_keys) - 1
    return whole, begun, numbers, scan(TextBatch(data, starts[firsts], ends[firsts]))


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key once, in their own order, and where it first stands."""
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    return keys[firsts], firsts


def _paths(terms: Tokens, root: np.uint64) -> tuple[np.ndarray, np.ndarray]:
    """From a root, the key of each whole term; and of every start of a longer one."""
    lengths, paths = np.diff(terms.offsets), np.full(terms.text_count, root)
    begun = [paths[:0]]
    for depth in range(lengths.max(initial=0)):
        going = np.flatnonzero(lengths > depth)
        paths[going] = paths[going] * _CHAIN ^ terms.keys[terms.offsets[going] + depth]
        begun.append(paths[lengths > depth + 1])
    return paths, np.concatenate(begun)


@kernel
def _unstretched(text: TokenArrays, token: int, trie: _Trie, path: np.uint64) -> int:
    """The node of the word that an unknown one stretches, as "buenooo" does; or 0."""
    start, end, stretched = signed(text.spans[token, 2]), signed(text.spans[token, 3]), False
    for index in range(start, end - 2):
        stretched |= is_tripled(text.letters, index)
    node, root = 0, path ^ text.keys[token]
    for most_repeats in range(1, 3 if stretched else 0):
        node = node or signed(find(trie.paths, root ^ squeezed_key(text.letters, start, end, most_repeats)))
    return node


@kernel
def _stands_as_name(text: TokenArrays, token: int, first: int) -> bool:
    is_inside = token > first and (text.kinds[token - 1] == WORD or text.keys[token - 1] == _COMMA)
    return is_inside and is_capitalised(text.letters, text.spans[token, 2], text.spans[token, 3])


@kernel
def _longest_phrase(text: TokenArrays, token: int, end: int, trie: _Trie, path: np.uint64) -> tuple[int, int]:
    """The node of the longest phrase that starts at `token`, or 0; and the place after it."""
    node = stop = 0
    for last in range(token + 1, end):
        path = path * _CHAIN ^ text.keys[last]
        longer = signed(find(trie.paths, path))
        if trie.nodes[longer, _COUNT] >= 0:
            node, stop = longer, last + 1
        if not trie.nodes[longer, _FLAGS] & _GOES_ON:
            break
    return node, stop


@kernel
def _match(
    text: TokenArrays, trie: _Trie, paths: np.ndarray, found: np.ndarray, pairs: np.ndarray, stops: np.ndarray
) -> tuple[int, int]:
    """Set `found` and `stops` where each term starts. Returns the counts of new tokens and of new letters."""
    count = letters = 0
    for index in range(len(text.offsets) - 1):
        token = first = text.offsets[index]
        end = text.offsets[index + 1]
        while token < end:
            prefetch(trie.nodes, 4 * signed(found[at(min(token + _LOOK_AHEAD, len(found) - 1))]))
            node, stop = signed(found[at(token)]), token + 1
            if node == 0 and text.kinds[at(token)] == WORD:
                node = _unstretched(text, token, trie, paths[at(token)])
            elif trie.nodes[at(node), _FLAGS] & _IS_NAME and _stands_as_name(text, token, first):
                node = 0
            if stop < end and pairs[at(token)]:
                phrase, after = _longest_phrase(text, token, end, trie, paths[at(token)])
                node, stop = (phrase, after) if phrase else (node, stop)
            node *= trie.nodes[at(node), _COUNT] >= 0
            if (
                stop + 1 < end and text.keys[at(stop)] == _APOSTROPHE
            ):  # that of "l'amour" goes with its article
                stop += node > 0 and text.spans[stop - 1, 3] == text.spans[stop, 2]
            count += abs(trie.nodes[at(node), _COUNT])
            letters += trie.nodes[at(node), _LETTERS]
            found[at(token)], stops[at(token)], token = node, stop, stop
    return count, letters


@kernel
def _write(out: TokenArrays, text: TokenArrays, trie: _Trie, found: np.ndarray, stops: np.ndarray) -> None:
    english, count, shift = trie.english, 0, len(text.letters)
    out.offsets[0] = 0
    for index in range(len(text.offsets) - 1):
        token = text.offsets[index]
        while token < text.offsets[index + 1]:
            coming = signed(trie.nodes[found[at(min(token + _LOOK_AHEAD, len(found) - 1))], _FIRST])
            prefetch(english.keys, coming)
            prefetch(english.spans, 4 * coming)
            node, stop = found[at(token)], signed(stops[at(token)])
            if not node:
                out.keys[at(count)], out.kinds[at(count)] = text.keys[at(token)], text.kinds[at(token)]
                store(out.spans, 4 * count, load(text.spans, 4 * token, 4))
                count += 1
            first = trie.nodes[node, _FIRST]
            for word in range(at(first), at(first + max(trie.nodes[node, _COUNT], 0))):
                place, count = at(count), count + 1
                out.keys[place], out.kinds[place] = english.keys[word], english.kinds[word]
                out.spans[place, 0], out.spans[place, 1] = (
                    text.spans[at(token), 0],
                    text.spans[at(stop - 1), 1],
                )
                out.spans[place, 2], out.spans[place, 3] = (
                    english.spans[word, 2] + shift,
                    english.spans[word, 3] + shift,
                )
            token = stop
        out.offsets[index + 1] = count
