"""A read-only hash table from 64-bit keys to ids, for compiled loops.

Ids count from 1 in the order of the keys, and 0 means absent. So row 0 of an array that ids index
can stand for "unknown", and a look-up needs no branch.
"""

import numpy as np

from .compiled import compiled, kernel

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)


@kernel
def _home(table: np.ndarray, key: np.uint64) -> np.uint64:
    return (((key ^ (key >> _HALF)) * _SPREAD) >> _HALF) & np.uint64(len(table) - 1)


@compiled
def build_table(keys: np.ndarray) -> np.ndarray:
    """Index distinct uint64 `keys`. Put the most used first: they are found in one probe.

    A slot is (key, 2 * id + spilled), where `spilled` says that a later key passed over this slot.
    """
    size = 4
    while size < 2 * len(keys):
        size *= 2
    table = np.zeros((size, 2), np.uint64)
    for index in range(len(keys)):
        slot = _home(table, keys[index])
        while table[slot, 1]:
            table[slot, 1] |= _ONE
            slot = (slot + _ONE) & np.uint64(size - 1)
        table[slot, 0] = keys[index]
        table[slot, 1] = 2 * (index + 1)
    return table


@kernel
def find(table: np.ndarray, key: np.uint64) -> np.uint32:
    """The id of `key`, or 0."""
    slot = _home(table, key)
    # One rarely taken branch: hits and misses are too evenly mixed for the processor to guess.
    while (table[slot, 0] ^ key) * (table[slot, 1] & _ONE):
        slot = (slot + _ONE) & np.uint64(len(table) - 1)
    return np.uint32((table[slot, 1] >> _ONE) * np.uint64(table[slot, 0] == key))


@compiled
def find_all(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The id of each key, or 0."""
    ids = np.empty(len(keys), np.uint32)
    for index in range(len(keys)):
        ids[index] = find(table, keys[index])
    return ids


def by_frequency(keys: np.ndarray, min_count: int = 1) -> np.ndarray:
    """The distinct keys that occur at least `min_count` times, commonest first."""
    distinct, counts = np.unique(keys, return_counts=True)
    frequent = counts >= min_count
    return distinct[frequent][np.argsort(-counts[frequent], kind="stable")]
