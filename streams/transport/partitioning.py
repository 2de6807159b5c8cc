"""The partition of each key, as Java's producer chooses it, so that topics can be joined and compacted."""

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from .records import Spans

_SEED, _MULTIPLIER, _LOW_32 = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def rows_by_partition(keys: Spans, width: int, for_keyless: int) -> list[np.ndarray]:
    """The rows that go to each partition, in their order. A span of length -1 is no key."""
    partitions = np.empty(len(keys.starts), np.uint16)
    _choose(partitions, keys, width, for_keyless)
    ends = np.bincount(partitions, minlength=width).cumsum()
    return np.split(partitions.argsort(kind="stable"), ends[:-1])


@kernel
def _choose(partitions: np.ndarray, keys: Spans, width: int, for_keyless: int) -> None:
    for row in range(len(partitions)):
        start, end = keys.starts[row], keys.ends[row]
        if end < start:
            partitions[row] = for_keyless
        else:
            partitions[row] = np.uint32(_murmur2(keys.buffer, start, end) & 0x7FFFFFFF) % np.uint32(width)


@kernel
def _murmur2(data: np.ndarray, start: int, end: int) -> int:
    """Kafka's `Utils.murmur2`, as an unsigned number."""
    state = _SEED ^ (end - start)
    while start + 4 <= end:
        word = _mix(_little_endian(data, start, 4))
        state = _mix(state) ^ _mix(word ^ (word >> 24))
        start += 4
    if start < end:
        state = _mix(state ^ _little_endian(data, start, end - start))
    state = _mix(state ^ (state >> 13))
    return state ^ (state >> 15)


@kernel
def _mix(word: int) -> int:
    return (word * _MULTIPLIER) & _LOW_32


@kernel
def _little_endian(data: np.ndarray, start: int, size: int) -> int:
    word = 0
    for index in range(size):
        word |= signed(data[at(start + index)]) << (8 * index)
    return word
