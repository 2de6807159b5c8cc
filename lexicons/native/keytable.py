"""A read-only hash table from 64-bit keys to ids, for compiled loops.

Ids count from 1 in the order of the keys, and 0 means absent. So row 0 of an array that ids index can
stand for "unknown". The hash is perfect, in the manner of PTHash (Pibiri and Trani, 2021): keys fall
into small buckets, and each bucket has a pilot that steers its keys to slots of their own. A look-up
is two reads and no branch, which matters because hits and misses are too mixed for a processor to guess.
Beside its pilot a bucket has a 16-bit Bloom filter, so most misses leave the slots out of the cache.
"""

from typing import NamedTuple

import numpy as np

from ..errors import LexiconError
from .compiled import kernel
from .intrinsics import choose

_SALT = np.uint64(0x2545F4914F6CDD1D)
_FOR_BUCKET = np.uint64(0x9E3779B97F4A7C15)
_FOR_SLOT = np.uint64(0xD6E8FEB86659FD93)
_SLOTS_PER_BUCKET_BITS = np.uint64(2)
_TILE = 512
_BYTES_PER_READ = 24  # with fewer reads of a table, most of it is not needed


class KeyTable(NamedTuple):
    buckets: np.ndarray  # uint32: the filter, and the pilot below it
    slots: np.ndarray  # uint64: the top `shift` bits of a key's hash, and its id below them
    shift: int


def build_table(keys: np.ndarray) -> KeyTable:
    """Index distinct uint64 keys."""
    bits = max(4, (len(keys) * 5 // 4).bit_length())
    table = KeyTable(np.zeros(2**bits >> 2, np.uint32), np.zeros(2**bits, np.uint64), 64 - bits)
    hashes = (keys ^ _SALT) * _FOR_BUCKET
    buckets = (hashes >> np.uint64(table.shift + 2)).astype(np.int64)
    sizes = np.bincount(buckets, minlength=len(table.buckets))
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
def _filter_bit(key: np.uint64) -> np.uint64:
    return np.uint64(1 << 16) << (_hash(key) >> np.uint64(32) & np.uint64(15))


@kernel
def _slot(table: KeyTable, key: np.uint64, bucket: np.uint64) -> np.uint64:
    """The one slot where `key` can be, given what its bucket holds."""
    slot = (key ^ _SALT) * _FOR_SLOT * (bucket & np.uint64(0xFFFF)) >> np.uint64(table.shift)
    return choose(bucket & _filter_bit(key) != 0, slot, np.uint64(0))


@kernel
def _id(table: KeyTable, key: np.uint64, slot: np.uint64) -> np.uint32:
    """The id of `key`, given what its slot holds, or 0."""
    id_mask = np.uint64(len(table.slots) - 1)
    difference = slot ^ (_hash(key) & ~id_mask)
    return np.uint32(choose(difference <= id_mask, difference, 0))


@kernel
def find(table: KeyTable, key: np.uint64) -> np.uint32:
    """The id of `key`, or 0."""
    return _id(table, key, table.slots[_slot(table, key, np.uint64(table.buckets[_bucket(table, key)]))])


@kernel
def find_into(ids: np.ndarray, table: KeyTable, keys: np.ndarray, scratch: np.ndarray) -> None:
    """`find` for a few hundred keys, a step at a time: the sums vectorise, and the reads overlap."""
    for index in range(len(keys)):
        scratch[index] = _bucket(table, keys[index])
    for index in range(len(keys)):
        scratch[index] = table.buckets[scratch[index]]
    for index in range(len(keys)):
        scratch[index] = _slot(table, keys[index], scratch[index])
    for index in range(len(keys)):
        scratch[index] = table.slots[scratch[index]]
    for index in range(len(keys)):
        ids[index] = _id(table, keys[index], scratch[index])


def find_all(table: KeyTable, keys: np.ndarray) -> np.ndarray:
    """The id of each key, or 0."""
    ids = np.empty(len(keys), np.uint32)
    warm(len(keys), table.slots, table.buckets)
    _find_all(ids, table, keys, np.empty(_TILE, np.uint64))
    return ids


@kernel
def _find_all(ids: np.ndarray, table: KeyTable, keys: np.ndarray, scratch: np.ndarray) -> None:
    for start in range(0, len(keys), _TILE):
        find_into(ids[start : start + _TILE], table, keys[start : start + _TILE], scratch)


@kernel
def _place(table: KeyTable, keys: np.ndarray, ids: np.ndarray, bucket_sizes: np.ndarray) -> bool:
    """Find each bucket's pilot. The keys come bucket by bucket."""
    start = 0
    while start < len(keys):
        end = start + bucket_sizes[start]
        bloom = np.uint64(0)
        for member in range(start, end):
            bloom |= _filter_bit(keys[member])
        for pilot in range(1, 2**16, 2):
            table.buckets[_bucket(table, keys[start])] = bucket = bloom | np.uint64(pilot)
            placed = start
            while placed < end and not table.slots[_slot(table, keys[placed], bucket)]:
                mark = _hash(keys[placed]) & ~np.uint64(len(table.slots) - 1)
                table.slots[_slot(table, keys[placed], bucket)] = mark | np.uint64(ids[placed])
                placed += 1
            if placed == end:
                break
            for undone in range(start, placed):
                table.slots[_slot(table, keys[undone], bucket)] = 0
        else:
            return False
        start = end
    return True


def by_frequency(keys: np.ndarray, min_count: int = 1) -> np.ndarray:
    """The distinct keys that occur at least `min_count` times, commonest first."""
    distinct, counts = np.unique(keys, return_counts=True)
    frequent = counts >= min_count
    return distinct[frequent][np.argsort(-counts[frequent], kind="stable")]


def warm(reads: int, *tables: np.ndarray) -> None:
    """Before many random reads, draw tables into the cache in order, which is many times as quick.

    They are really read: the processor drops most of a long run of prefetches.
    """
    for table in tables:
        if table.nbytes < _BYTES_PER_READ * reads:
            table.view(np.uint8).max(initial=0)
