"""Every topic's commonest hashtags, by lossy counting over arrays."""

from heapq import nsmallest

import msgspec
import numpy as np

from .digest import to_array, to_bytes

_TAG_BITS = 32  # a code is a topic's number, then a hashtag's
_TAG_MASK = (1 << _TAG_BITS) - 1


class HashtagState(msgspec.Struct):
    names: list[str] = []
    codes: bytes = b""
    counts: bytes = b""
    missed: bytes = b""
    floors: bytes = b""


class TopHashtags:
    """A count is never too high, and is exact for a hashtag that has been kept all along."""

    def __init__(self, topics: int, size: int, state: HashtagState, renumbered: np.ndarray) -> None:
        """`renumbered` gives each topic of `state` its number now, or -1."""
        self._size = size
        self._numbers = {name: number for number, name in enumerate(state.names)}
        codes = to_array(state.codes)
        owners = renumbered[codes >> _TAG_BITS]
        self._codes = (owners << _TAG_BITS | codes & _TAG_MASK)[owners >= 0]
        self._counts = to_array(state.counts)[owners >= 0]
        # How often each may have come before its count began.
        self._missed = to_array(state.missed)[owners >= 0]
        self._floors = np.zeros(topics, np.int64)  # how often a forgotten hashtag may have come
        self._floors[renumbered[renumbered >= 0]] = to_array(state.floors)[renumbered >= 0]
        self._pending: list[np.ndarray] = []

    def add(self, hashtags: list[str], indexes: np.ndarray, topics: np.ndarray) -> None:
        """Count `hashtags[indexes[i]]` in `topics[i]`."""
        numbers = self._numbers
        tags = np.array([numbers.setdefault(tag, len(numbers)) for tag in hashtags], np.int64)
        self._pending.append(topics << _TAG_BITS | tags[indexes])

    def state(self, topics: np.ndarray) -> HashtagState:
        """What to save, with `topics` numbered from 0. This is also when rare hashtags are forgotten."""
        self._trim()
        codes = topics.searchsorted(self._codes >> _TAG_BITS) << _TAG_BITS | self._codes & _TAG_MASK
        arrays = codes, self._counts, self._missed, self._floors[topics]
        return HashtagState(list(self._numbers), *map(to_bytes, arrays))

    def top(self, count: int) -> list[list[tuple[str, int]]]:
        """Each topic's commonest hashtags, with their counts."""
        self._trim()
        names = list(self._numbers)
        found: list[list[tuple[str, int]]] = [[] for _ in self._floors]
        for code, seen in zip(self._codes.tolist(), self._counts.tolist(), strict=True):
            found[code >> _TAG_BITS].append((names[code & _TAG_MASK], seen))
        return [tags and nsmallest(count, tags, key=lambda tag: (-tag[1], tag[0])) for tags in found]

    def _trim(self) -> None:
        if not self._pending:
            return
        codes, counts = np.unique(np.concatenate([self._codes, *self._pending]), return_counts=True)
        topics, known = codes >> _TAG_BITS, codes.searchsorted(self._codes)
        counts[known] += self._counts - 1
        missed = self._floors[topics]
        missed[known] = self._missed
        most = counts + missed
        order = ((topics << 48) - most).argsort()  # by topic, as the codes are, and commonest first
        ranks = np.arange(len(codes)) - topics.searchsorted(np.arange(len(self._floors)))[topics]
        np.maximum.at(self._floors, topics[ranks == self._size], most[order[ranks == self._size]])
        kept = order[ranks < self._size]
        names = list(self._numbers)
        survivors, tags = np.unique(codes[kept] & _TAG_MASK, return_inverse=True)
        self._numbers = {names[old]: new for new, old in enumerate(survivors.tolist())}
        self._codes, self._counts, self._missed = topics[kept] << _TAG_BITS | tags, counts[kept], missed[kept]
        self._pending = []
