"""Kafka's record batches (format 2), written straight from buffers with no Python object for a record.

https://kafka.apache.org/documentation/#recordbatch gives the layout.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import lz4.frame
import numpy as np
import zstandard
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from crc32c import crc32c

from ...lexicons.native.compiled import compiled, kernel
from .varints import read_varint, varint_size, write_bytes, write_varint

# Under the 1 MiB that brokers and clients accept by default, with room for compression to add a little.
MAX_BATCH_BYTES = 1_000_000
FRAMING_BYTES = 32  # at most, of one record: five varints and its attributes
MAX_RECORD_BYTES = MAX_BATCH_BYTES - FRAMING_BYTES - 1  # key and value together, with no headers
CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 7, 8, 16, 32  # bits of a batch's attributes
# A labelled record's headers that tell of its raw one.
TIMESTAMP_HEADER, OFFSET_HEADER = "skipstream-timestamp", "skipstream-offset"

_CODECS: dict[str, tuple[int, Callable[..., bytes]]] = {
    "none": (0, lambda records: records),
    "lz4": (3, partial(lz4.frame.compress, block_linked=False)),
    "zstd": (4, partial(zstandard.compress, level=1)),
}
_UNCHECKED_HEADER = struct.Struct(">qiibI")  # base offset, length, leader epoch, magic, checksum
_CHECKED_HEADER = struct.Struct(">hiqqqhii")
_NO_HEADERS = np.frombuffer(b"\0", np.uint8)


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
    def with_nulls(cls, items: Sequence[bytes | None]) -> "Spans":
        """A length of -1 stands for None."""
        spans = cls.of([item or b"" for item in items])
        return spans._replace(starts=spans.starts + np.array([item is None for item in items], bool))

    @classmethod
    def of_lines(cls, lines: bytes) -> "Spans":
        """Each line, without the line feed that ends it."""
        buffer = np.frombuffer(lines, np.uint8)
        ends = np.flatnonzero(buffer == ord("\n"))
        return cls(buffer, np.concatenate(([0], ends + 1))[:-1], ends)

    def take(self, rows: np.ndarray | slice) -> "Spans":
        return Spans(self.buffer, self.starts[rows], self.ends[rows])


class RecordBatch(NamedTuple):
    records: bytes | memoryview  # compressed, if `attributes` says so
    size: int  # in records
    attributes: int
    base_timestamp: int
    max_timestamp: int
    partition: int = 0

    def to_bytes(self, producer_id: int = -1, producer_epoch: int = -1, sequence: int = -1) -> bytes:
        """The batch as it is sent. The defaults are those of a producer that is not idempotent."""
        return self.header(producer_id, producer_epoch, sequence) + self.records

    def header(self, producer_id: int, producer_epoch: int, sequence: int) -> bytes:
        times = self.base_timestamp, self.max_timestamp
        producer = producer_id, producer_epoch, sequence
        checked = _CHECKED_HEADER.pack(self.attributes, self.size - 1, *times, *producer, self.size)
        length = _UNCHECKED_HEADER.size - 12 + len(checked) + len(self.records)
        unchecked = _UNCHECKED_HEADER.pack(0, length, -1, 2, crc32c(self.records, crc32c(checked)))
        return unchecked + checked


def encode_batches(
    keys: Spans | None,
    values: Spans,
    timestamps: np.ndarray,
    compression: str = "none",
    headers: Spans | None = None,
    max_bytes: int = MAX_BATCH_BYTES,
    partitions: np.ndarray | None = None,
) -> Iterator[RecordBatch]:
    """The records in order, in as few batches as will hold them. Each batch is of one of the `partitions`.

    `timestamps` are milliseconds, and `headers` are encoded, with their count.

    Raises:
        ValueError: a record is larger than `max_bytes`.
    """
    if keys is None:  # a length of -1 stands for null
        keys = Spans(values.buffer, np.ones_like(values.starts), np.zeros_like(values.ends))
    if headers is None:
        headers = Spans(_NO_HEADERS, np.zeros_like(values.starts), np.ones_like(values.ends))
    if partitions is None:
        partitions = np.zeros_like(values.starts)
    if len({*map(len, (keys.starts, values.starts, headers.starts, timestamps, partitions))}) > 1:
        raise ValueError("every record needs one key, one value and one timestamp")
    output, batches = _write_batches(keys, values, headers, timestamps, partitions, max_bytes)
    attributes, compress = _CODECS[compression]
    written = output.data
    for start, end, size, *times_and_partition in batches.tolist():
        if not size:
            raise ValueError(f"a record is larger than {max_bytes} bytes")
        yield RecordBatch(compress(written[start:end]), size, attributes, *times_and_partition)


def halves(batch: RecordBatch) -> Iterator[RecordBatch]:
    """The same records in two batches. It is slow, and only for a batch that Kafka finds too large."""
    records = list(DefaultRecordBatch(batch.to_bytes()))
    compress = dict(_CODECS.values())[batch.attributes & CODEC]
    for part in records[: batch.size // 2], records[batch.size // 2 :]:
        builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30)
        times = [each.timestamp for each in part]
        for place, each in enumerate(part):
            builder.append(place, each.timestamp, each.key, each.value, each.headers)
        encoded = compress(bytes(builder.build()[_UNCHECKED_HEADER.size + _CHECKED_HEADER.size :]))
        yield RecordBatch(encoded, len(part), batch.attributes, times[0], max(times), batch.partition)


def add_headers(encoded: bytes, added: Mapping[str, bytes]) -> bytes:
    """One record's encoded headers, with more after them."""
    count, at = read_varint(np.frombuffer(encoded, np.uint8), 0)
    fields = [field for name, value in added.items() for field in (name.encode(), value)]
    return b"".join([varint(count + len(added)), encoded[at:], *(varint(len(f)) + f for f in fields)])


def with_numbers(headers: Spans, name: str, numbers: np.ndarray) -> Spans:
    """Each record's headers, and one more with its number in decimal, unless that is negative."""
    buffer, starts, ends = _add_numbers(headers, np.frombuffer(name.encode(), np.uint8), numbers)
    buffer.flags.writeable = False  # as the others are, so that the same compiled code writes it
    return Spans(buffer, starts, ends)


def rows_with_header(headers: Spans, name: str) -> np.ndarray:
    """Whether each record has a header of this name."""
    found = np.zeros(len(headers.starts), bool)
    _find_header(headers, np.frombuffer(name.encode(), np.uint8), found)
    return found


def raw_timestamp(record: Any) -> int:
    """When a labelled record's tweet was written to the raw topic, in milliseconds. For kafka-python."""
    for name, value in reversed(record.headers):
        if name == TIMESTAMP_HEADER and value and value.isdigit() and len(value) < 19:
            return int(value)
    return record.timestamp


def varint(value: int) -> bytes:
    output = np.empty(10, np.uint8)
    return output[: write_varint(output, 0, value)].tobytes()


@kernel
def _write_span(output: np.ndarray, at: int, spans: Spans, row: int) -> int:
    at = write_varint(output, at, spans.ends[row] - spans.starts[row])
    return write_bytes(output, at, spans.buffer[spans.starts[row] : spans.ends[row]])


@kernel
def record_size(keys: Spans, values: Spans, headers: Spans, row: int) -> int:
    """The `max_bytes` that a record needs."""
    key_size, value_size = keys.ends[row] - keys.starts[row], values.ends[row] - values.starts[row]
    return max(key_size, 0) + max(value_size, 0) + headers.ends[row] - headers.starts[row] + FRAMING_BYTES


@kernel
def _write_record(
    output: np.ndarray, at: int, keys: Spans, values: Spans, headers: Spans, row: int, place: int, delay: int
) -> int:
    """`place` and `delay` count from the first record of its batch."""
    varints = varint_size(delay) + varint_size(place)
    varints += varint_size(keys.ends[row] - keys.starts[row])
    varints += varint_size(values.ends[row] - values.starts[row])
    at = write_varint(output, at, 1 + varints + record_size(keys, values, headers, row) - FRAMING_BYTES)
    output[at] = 0  # attributes
    at = write_varint(output, write_varint(output, at + 1, delay), place)
    at = _write_span(output, _write_span(output, at, keys, row), values, row)
    return write_bytes(output, at, headers.buffer[headers.starts[row] : headers.ends[row]])


@compiled
def _write_batches(
    keys: Spans, values: Spans, headers: Spans, timestamps: np.ndarray, partitions: np.ndarray, max_bytes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The records, and for each batch its start and end among them, and its fields as in `RecordBatch`.

    The last batch is empty if it stops at a record that fits in none.
    """
    room = 0
    for row in range(len(timestamps)):
        room += record_size(keys, values, headers, row)
    output, batches = np.empty(room, np.uint8), np.empty((len(timestamps), 6), np.int64)
    count = first = at = 0
    while first < len(timestamps):
        stop, latest = first, timestamps[first]
        start = at
        while stop < len(timestamps) and partitions[stop] == partitions[first]:
            if at - start + record_size(keys, values, headers, stop) > max_bytes:
                break
            delay = timestamps[stop] - timestamps[first]
            at = _write_record(output, at, keys, values, headers, stop, stop - first, delay)
            stop, latest = stop + 1, max(latest, timestamps[stop])
        batches[count, 0], batches[count, 1], batches[count, 2] = start, at, stop - first
        batches[count, 3], batches[count, 4], batches[count, 5] = timestamps[first], latest, partitions[first]
        count, first = count + 1, stop if stop > first else len(timestamps)
    return output, batches[:count]


@compiled
def _add_numbers(
    headers: Spans, name: np.ndarray, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    output = np.empty((headers.ends - headers.starts).sum() + len(numbers) * (len(name) + 32), np.uint8)
    starts, ends, at = np.empty_like(numbers), np.empty_like(numbers), 0
    for row in range(len(numbers)):
        count, first = read_varint(headers.buffer, headers.starts[row])
        starts[row], at = at, write_varint(output, at, count + (numbers[row] >= 0))
        at = write_bytes(output, at, headers.buffer[first : headers.ends[row]])
        if numbers[row] >= 0:
            at = write_bytes(output, write_varint(output, at, len(name)), name)
            at = _write_decimal(output, at, np.uint64(numbers[row]))
        ends[row] = at
    return output, starts, ends


@kernel
def _find_header(headers: Spans, name: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(found)):
        _, at = read_varint(headers.buffer, headers.starts[row])
        while at < headers.ends[row]:
            size, at = read_varint(headers.buffer, at)
            same = size == len(name) and at + size <= headers.ends[row]
            for index in range(size if same else 0):
                same &= headers.buffer[at + index] == name[index]
            found[row] |= same
            size, at = read_varint(headers.buffer, at + max(size, 0))
            at += max(size, 0)


@kernel
def _write_decimal(output: np.ndarray, at: int, number: np.uint64) -> int:
    ten, digits, rest = np.uint64(10), 1, number
    while rest >= ten:
        digits, rest = digits + 1, rest // ten
    at = write_varint(output, at, digits)
    for place in range(digits - 1, -1, -1):
        output[at + place], number = np.uint64(48) + number % ten, number // ten
    return at + digits
