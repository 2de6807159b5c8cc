"""A read-only hash table from 64-bit keys to ids, for compiled loops.

Ids count from 1 in the order of the keys, and 0 means absent. So row 0 of an array that ids index can
stand for "unknown". The hash is perfect, in the manner of PTHash (Pibiri and Trani, 2021): keys fall
into small buckets, and each bucket has a pilot that steers its keys to slots of their own. A look-up
is two reads and no branch, which matters because hits and misses are too mixed for a processor to guess.
"""

from typing import NamedTuple

import numpy as np

from ..errors import LexiconError
from .compiled import compiled, kernel
from .intrinsics import choose

_SALT = np.uint64(0x2545F4914F6CDD1D)
_FOR_BUCKET = np.uint64(0x9E3779B97F4A7C15)
_FOR_SLOT = np.uint64(0xD6E8FEB86659FD93)
_SLOTS_PER_BUCKET_BITS = np.uint64(2)


class KeyTable(NamedTuple):
    pilots: np.ndarray  # uint16
    slots: np.ndarray  # uint64: the top `shift` bits of a key's hash, and its id below them
    shift: int


def build_table(keys: np.ndarray) -> KeyTable:
    """Index distinct uint64 keys."""
    bits = max(4, (len(keys) * 5 // 4).bit_length())
    table = KeyTable(np.zeros(2**bits >> 2, np.uint16), np.zeros(2**bits, np.uint64), 64 - bits)
    hashes = (keys ^ _SALT) * _FOR_BUCKET
    buckets = (hashes >> np.uint64(table.shift + 2)).astype(np.int64)
    sizes = np.bincount(buckets, minlength=len(table.pilots))
    # The largest buckets choose first, while most slots are free.
    order = np.argsort(-sizes[buckets] * len(sizes) + buckets)
    if not _place(table, keys[order], order + 1, sizes[buckets[order]]):
        raise LexiconError("a table's keys are not distinct")
    return table


@kernel
def _hash(key: np.uint64) -> np.uint64:
    return (key ^ _SALT) * _FOR_BUCKET


@kernel
def _bucket(table: KeyTable, key: np.uint64) -> np.uint64:
    return _hash(key) >> _SLOTS_PER_BUCKET_BITS >> np.uint64(table.shift)


@kernel
def slot_of(table: KeyTable, key: np.uint64) -> np.uint64:
    """The one slot where `key` can be."""
    pilot = np.uint64(table.pilots[_bucket(table, key)])
    return (key ^ _SALT) * _FOR_SLOT * pilot >> np.uint64(table.shift)


@kernel
def find_at(table: KeyTable, key: np.uint64, slot: np.uint64) -> np.uint32:
    """The id of `key`, given its slot, or 0."""
    id_mask = np.uint64(len(table.slots) - 1)
    difference = table.slots[slot] ^ (_hash(key) & ~id_mask)
    return np.uint32(choose(difference <= id_mask, difference, 0))


@kernel
def find(table: KeyTable, key: np.uint64) -> np.uint32:
    """The id of `key`, or 0."""
    return find_at(table, key, slot_of(table, key))


@compiled
def find_all(table: KeyTable, keys: np.ndarray) -> np.ndarray:
    """The id of each key, or 0."""
    ids = np.empty(len(keys), np.uint32)
    for index in range(len(keys)):
        ids[index] = find(table, keys[index])
    return ids


@kernel
def _place(table: KeyTable, keys: np.ndarray, ids: np.ndarray, bucket_sizes: np.ndarray) -> bool:
    """Find each bucket's pilot. The keys come bucket by bucket."""
    start = 0
    while start < len(keys):
        end = start + bucket_sizes[start]
        for pilot in range(1, 2**16, 2):
            table.pilots[_bucket(table, keys[start])] = pilot
            placed = start
            while placed < end and not table.slots[slot_of(table, keys[placed])]:
                mark = _hash(keys[placed]) & ~np.uint64(len(table.slots) - 1)
                table.slots[slot_of(table, keys[placed])] = mark | np.uint64(ids[placed])
                placed += 1
            if placed == end:
                break
            for undone in range(start, placed):
                table.slots[slot_of(table, keys[undone])] = 0
        else:
            return False
        start = end
    return True


def by_frequency(keys: np.ndarray, min_count: int = 1) -> np.ndarray:
    """The distinct keys that occur at least `min_count` times, commonest first."""
    distinct, counts = np.unique(keys, return_counts=True)
    frequent = counts >= min_count
    return distinct[frequent][np.argsort(-counts[frequent], kind="stable")]
