"""Floods: many posts in one topic within an hour, from one account or with one wording.

An hour is any two neighbouring half hours of the clock. Once it holds enough such posts, all of them are a
flood, the earlier ones too. So the verdict does not depend on the order in which posts come, or on windows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from .flood_keys import ACCOUNT, HALF_HOUR, RETWEET, WORDING

FLOOD = 60  # the weight that makes one: 15 of an account's own posts, 20 copies, or 60 retweets by an account
_OWN_POST, _COPY, _RETWEET = 4, 3, 1
CAPACITY = 1 << 19  # mentions, of which half are kept when it is reached
_PAGE = 1_024  # mentions in a stored value
_FLAGGED = 0x80  # in a node's total
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# A post in a topic, or in all traffic, whose id is 0. `place` and `label` are only kept for the caller.
MENTION = np.dtype(
    [("topic", "<i8"), ("place", "<i8"), ("keys", "<u4", 3), ("label", "<i2"), ("flood", "<i2")]
)
_WHOLE = f"V{MENTION.itemsize}"  # NumPy would copy a field at a time


class _Index(NamedTuple):
    """A chained hash table. A node is twice a mention's row, counted from 1, plus ACCOUNT or WORDING."""

    topics: np.ndarray  # of the mentions, as are the next two
    keys: np.ndarray
    are_floods: np.ndarray
    weights: np.ndarray  # of each slot's nodes, up to FLOOD: most posts need no more than this
    heads: np.ndarray  # each slot's latest node
    earlier: np.ndarray  # each node's next in its slot
    totals: np.ndarray  # the weight of a node and the like ones before it, or 0 if nothing has needed that


def mentions_of(
    keys: np.ndarray, topics: np.ndarray | int, places: np.ndarray | int, labels: np.ndarray
) -> np.ndarray:
    mentions = np.zeros(len(keys), MENTION)
    mentions["keys"], mentions["topic"], mentions["place"], mentions["label"] = keys, topics, places, labels
    return mentions


def most_alike(keys: np.ndarray) -> int:
    """The most posts that have one account, or one wording."""
    columns = (keys[:, column] for column in (ACCOUNT, WORDING))
    return max(int(np.unique(own[own > 0], return_counts=True)[1].max(initial=0)) for own in columns)


class Floods:
    """Give it each mention once. Of those in topics, and of the rest, it keeps a quarter of its capacity."""

    def __init__(self, capacity: int, size: int = 0, read: Callable[[int], bytes | None] = bytes) -> None:
        """To resume, give the `size` that it had, and what reads a page that `unsaved` gave."""
        self._mentions = np.empty(capacity, MENTION)
        pages = b"".join(read(number) or b"" for number in range(-(-size // _PAGE)))
        self._start_from(np.frombuffer(pages, MENTION)[:size])
        self._saved = self.size

    def add(self, mentions: np.ndarray) -> np.ndarray:
        """Returns the mentions, new or earlier, that are a flood now and were not before."""
        mentions = mentions.compress(mentions["keys"][:, ACCOUNT] | mentions["keys"][:, WORDING] > 0)
        found, half = [mentions[:0]], len(self._mentions) // 2
        for start in range(0, len(mentions), half):
            if self.size + len(piece := mentions[start : start + half]) > len(self._mentions):
                in_all = self._mentions["topic"][: self.size] == 0
                later = np.where(in_all, in_all[::-1].cumsum()[::-1], (~in_all)[::-1].cumsum()[::-1])
                self._start_from(self._mentions[: self.size].compress(later <= half // 2))
            found.append(self._append(piece))
        return np.concatenate(found)

    def keys_between(self, topic: int, first: int, stop: int) -> np.ndarray:
        """Of the topic's mentions between these places that are no flood, or not yet."""
        own = self._mentions[: self.size].compress(self._mentions["topic"][: self.size] == topic)
        return own["keys"][(own["place"] >= first) & (own["place"] < stop) & (own["flood"] == 0)]

    def rename(self, topic: int, to: int | None) -> None:
        """With None, the topic is forgotten."""
        known = self._mentions[: self.size]
        if (are_its := known["topic"] == topic).any():
            known["topic"][are_its] = to or 0
            self._start_from(known if to else known.compress(~are_its))

    def unsaved(self, *, everything: bool = False) -> dict[int, bytes]:
        """The pages that changed, by their number. If page 0 is among them, all are."""
        first, self._saved = 0 if everything else self._saved, self.size
        numbers = range(first // _PAGE, -(-self.size // _PAGE)) if first < self.size else ()
        return {n: self._mentions[: self.size][n * _PAGE : (n + 1) * _PAGE].tobytes() for n in numbers}

    def _start_from(self, mentions: np.ndarray) -> None:
        nodes = 2 * len(self._mentions) + 2
        slots = 1 << (nodes - 3).bit_length()
        sizes = (slots, np.uint8), (slots, np.int32), (nodes, np.int32), (nodes, np.uint8)
        columns = (self._mentions[name] for name in ("topic", "keys", "flood"))
        self._index, self.size, self._saved = _Index(*columns, *(np.zeros(*own) for own in sizes)), 0, 0
        self._append(mentions)

    def _append(self, mentions: np.ndarray) -> np.ndarray:
        first, self.size = self.size, self.size + len(mentions)
        self._mentions.view(_WHOLE)[first : self.size] = mentions.view(_WHOLE)
        rows = np.empty(self.size, np.int32)
        return self._mentions.take(rows[: _judge(self._index, first, self.size, rows)])


@kernel
def _judge(index: _Index, first: int, stop: int, found: np.ndarray) -> int:
    """Index these rows. Fills `found` with the rows that are newly a flood, and returns how many."""
    count, mask = 0, len(index.heads) - 1
    for node in range(2 * first + 2, 2 * stop + 2):
        key = index.keys[_row(node), node & 1]
        if key == 0:
            continue
        mixed = (np.uint64(index.topics[_row(node)]) ^ key) * _MULTIPLIER >> np.uint64(33)
        slot = signed(mixed) + index.keys[_row(node), HALF_HOUR]  # so neighbours in time are so in memory
        own = at(slot & mask)
        index.earlier[at(node)], index.heads[own] = index.heads[own], node
        index.weights[own] = min(FLOOD, index.weights[own] + _weight(index, node))
        for step in (-1, 1):
            beside = at(slot + step & mask)
            if index.weights[own] + index.weights[beside] >= FLOOD:
                other = _alike(index, node, step, signed(index.heads[beside]))
                if _total(index, node) + _total(index, other) >= FLOOD:
                    count = _flag(index, other, found, _flag(index, node, found, count))
    return count


@kernel
def _row(node: int) -> int:
    return at(node // 2 - 1)


@kernel
def _weight(index: _Index, node: int) -> int:
    if node & 1 == WORDING:
        return _COPY
    return _RETWEET if index.keys[_row(node), ACCOUNT] & RETWEET else _OWN_POST


@kernel
def _alike(index: _Index, node: int, step: int, other: int) -> int:
    """The first node from `other` on with the topic and key of `node`, `step` half hours later; or 0."""
    keys, own, column = index.keys, _row(node), node & 1
    while other:
        is_alike = other & 1 == column and keys[_row(other), column] == keys[own, column]
        is_then = keys[_row(other), HALF_HOUR] == signed(keys[own, HALF_HOUR]) + step
        if is_alike and is_then and index.topics[_row(other)] == index.topics[own]:
            break
        other = index.earlier[at(other)]
    return other


@kernel
def _total(index: _Index, node: int) -> int:
    total, other = 0, node
    while other and not index.totals[at(other)]:
        total += _weight(index, other)
        other = _alike(index, node, 0, signed(index.earlier[at(other)]))
    if total:
        index.totals[at(node)] = min(FLOOD, total + (index.totals[at(other)] & ~_FLAGGED))
    return index.totals[at(node)] & ~_FLAGGED


@kernel
def _flag(index: _Index, node: int, found: np.ndarray, count: int) -> int:
    """The node and the like ones before it. Those before one that is flagged are so already."""
    while node and not index.totals[at(node)] & _FLAGGED:
        index.totals[at(node)] |= _FLAGGED
        if not index.are_floods[_row(node)]:
            index.are_floods[_row(node)], found[count] = True, _row(node)
            count += 1
        node = _alike(index, node, 0, signed(index.earlier[at(node)]))
    return count
