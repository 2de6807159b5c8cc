"""The signed, variable-length integers and the bytes of Kafka's records, for compiled code."""

import numpy as np

from ...lexicons.native.compiled import kernel


@kernel
def _zigzag(value: int) -> np.uint64:
    return np.uint64((value << 1) ^ (value >> 63))


@kernel
def varint_size(value: int) -> int:
    rest, size = _zigzag(value), 1
    while rest >= np.uint64(128):
        rest >>= np.uint64(7)
        size += 1
    return size


@kernel
def write_varint(output: np.ndarray, at: int, value: int) -> int:
    rest = _zigzag(value)
    while rest >= np.uint64(128):
        output[at] = rest & np.uint64(127) | np.uint64(128)
        rest >>= np.uint64(7)
        at += 1
    output[at] = rest
    return at + 1


@kernel
def read_varint(data: np.ndarray, at: int) -> tuple[int, int]:
    """The number and the position after it. If the data ends first: 0, and a position past its end."""
    bits, shift = np.uint64(0), np.uint64(0)
    while 0 <= at < len(data):
        bits |= np.uint64(data[at] & 127) << shift
        if data[at] < 128:
            return int(np.int64(bits >> np.uint64(1)) ^ -np.int64(bits & np.uint64(1))), at + 1
        at, shift = at + 1, shift + np.uint64(7)
    return 0, len(data) + 1


@kernel
def write_bytes(output: np.ndarray, at: int, source: np.ndarray) -> int:
    target = output[at:]
    for index in range(len(source)):
        target[index] = source[index]
    return at + len(source)
