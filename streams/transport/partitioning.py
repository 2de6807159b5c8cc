"""The partition of each key, as Java's producer chooses it, so that topics can be joined and compacted."""

import random
import time
from collections.abc import Iterator

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from .records import MAX_BATCH_BYTES, RecordBatch, Spans, encode_batches

_SEED, _MULTIPLIER, _LOW_32 = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def keyed_batches(
    keys: Spans, values: Spans, width: int, compression: str = "none", max_bytes: int = MAX_BATCH_BYTES
) -> Iterator[RecordBatch]:
    """Stamped with the present time, for a topic of `width` partitions. Keyless records stay together."""
    partitions = np.zeros_like(values.starts)
    if width > 1:
        partitions = partitions_of(keys, width, random.randrange(width))
        rows = partitions.argsort(kind="stable")
        keys, values, partitions = keys.take(rows), values.take(rows), partitions[rows].astype(np.int64)
    now = np.full(len(partitions), int(time.time() * 1000))
    return encode_batches(keys, values, now, compression, None, max_bytes, partitions)


def partitions_of(keys: Spans, width: int, for_keyless: int) -> np.ndarray:
    """A span of length -1 is no key."""
    partitions = np.empty(len(keys.starts), np.uint16)
    _choose(partitions, keys, width, for_keyless)
    return partitions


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
