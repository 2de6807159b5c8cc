"""Kafka's record batches (format 2), written straight from buffers with no Python object for a record.

https://kafka.apache.org/documentation/#recordbatch gives the layout.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from crc32c import crc32c

from ...lexicons.native.compiled import kernel

# Under the 1 MiB that brokers and clients accept by default, with room for compression to add a little.
MAX_BATCH_BYTES = 1_000_000
_MAX_FRAMING_BYTES = 32  # of one record: five varints, its attributes and its count of headers
MAX_RECORD_BYTES = MAX_BATCH_BYTES - _MAX_FRAMING_BYTES  # key and value together

_CODECS: dict[str, tuple[int, Callable[..., bytes]]] = {
    "lz4": (3, partial(lz4.frame.compress, block_linked=False)),
    "zstd": (4, partial(zstandard.compress, level=1)),
}
_UNCHECKED_HEADER = struct.Struct(">qiibI")  # base offset, length, leader epoch, magic, checksum
_CHECKED_HEADER = struct.Struct(">hiqqqhii")


class Spans(NamedTuple):
    """Byte strings that lie in one buffer."""

    buffer: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, items: Sequence[bytes]) -> "Spans":
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        ends = sizes.cumsum()
        return cls(np.frombuffer(b"".join(items), np.uint8), ends - sizes, ends)

    @classmethod
    def of_lines(cls, lines: bytes) -> "Spans":
        """Each line, without the line feed that ends it."""
        buffer = np.frombuffer(lines, np.uint8)
        ends = np.flatnonzero(buffer == ord("\n"))
        return cls(buffer, np.concatenate(([0], ends + 1))[:-1], ends)


class RecordBatch(NamedTuple):
    records: bytes | memoryview  # compressed, if `attributes` says so
    size: int  # in records
    attributes: int
    base_timestamp: int
    max_timestamp: int

    def to_bytes(self, producer_id: int = -1, producer_epoch: int = -1, sequence: int = -1) -> bytes:
        """The batch as it is sent. The defaults are those of a producer that is not idempotent."""
        times = self.base_timestamp, self.max_timestamp
        producer = producer_id, producer_epoch, sequence
        checked = _CHECKED_HEADER.pack(self.attributes, self.size - 1, *times, *producer, self.size)
        length = _UNCHECKED_HEADER.size - 12 + len(checked) + len(self.records)
        unchecked = _UNCHECKED_HEADER.pack(0, length, -1, 2, crc32c(self.records, crc32c(checked)))
        return b"".join((unchecked, checked, self.records))


def encode_batches(
    keys: Spans | None, values: Spans, timestamps: np.ndarray, compression: str = "none"
) -> Iterator[RecordBatch]:
    """The records in order, in as few batches as will hold them. `timestamps` are milliseconds.

    Raises:
        ValueError: a record is larger than MAX_RECORD_BYTES.
    """
    if keys is None:  # a length of -1 stands for null
        keys = Spans(values.buffer, np.ones_like(values.starts), np.zeros_like(values.ends))
    if not len(keys.starts) == len(values.starts) == len(timestamps):
        raise ValueError("every record needs one key, one value and one timestamp")
    needed = int((keys.ends - keys.starts + values.ends - values.starts + 1 + _MAX_FRAMING_BYTES).sum())
    first = 0
    while first < len(timestamps):
        output = np.empty(min(needed, MAX_BATCH_BYTES), np.uint8)
        stop, size = _write_records(output, keys, values, timestamps, first)
        if stop == first:
            raise ValueError(f"a record is larger than {MAX_RECORD_BYTES} bytes")
        records: bytes | memoryview = output[:size].data
        attributes = 0
        if compression != "none":
            attributes, compress = _CODECS[compression]
            records = compress(records)
        times = int(timestamps[first]), int(timestamps[first:stop].max())
        yield RecordBatch(records, stop - first, attributes, *times)
        first = stop


@kernel
def _zigzag(value: int) -> np.uint64:
    return np.uint64((value << 1) ^ (value >> 63))


@kernel
def _varint_size(value: int) -> int:
    rest, size = _zigzag(value), 1
    while rest >= np.uint64(128):
        rest >>= np.uint64(7)
        size += 1
    return size


@kernel
def _write_varint(output: np.ndarray, at: int, value: int) -> int:
    rest = _zigzag(value)
    while rest >= np.uint64(128):
        output[at] = rest & np.uint64(127) | np.uint64(128)
        rest >>= np.uint64(7)
        at += 1
    output[at] = rest
    return at + 1


@kernel
def _write_span(output: np.ndarray, at: int, spans: Spans, row: int) -> int:
    at = _write_varint(output, at, spans.ends[row] - spans.starts[row])
    source, target = spans.buffer[spans.starts[row] : spans.ends[row]], output[at:]
    for index in range(len(source)):
        target[index] = source[index]
    return at + len(source)


@kernel
def _write_records(
    output: np.ndarray, keys: Spans, values: Spans, timestamps: np.ndarray, first: int
) -> tuple[int, int]:
    """Write records from row `first` while they fit. Return the next row and the bytes written."""
    at = 0
    for row in range(first, len(timestamps)):
        key_size, value_size = keys.ends[row] - keys.starts[row], values.ends[row] - values.starts[row]
        payload = max(key_size, 0) + value_size
        if at + payload + _MAX_FRAMING_BYTES > len(output):
            return row, at
        delay = timestamps[row] - timestamps[first]
        varints = _varint_size(delay) + _varint_size(row - first)
        varints += _varint_size(key_size) + _varint_size(value_size)
        at = _write_varint(output, at, 2 + varints + payload)
        output[at] = 0  # attributes
        at = _write_varint(output, at + 1, delay)
        at = _write_varint(output, at, row - first)
        at = _write_span(output, at, keys, row)
        at = _write_span(output, at, values, row)
        output[at] = 0  # headers
        at += 1
    return len(timestamps), at
