"""Reading Kafka's record batches in bounded memory, however far they decompress.

https://kafka.apache.org/documentation/#recordbatch gives the layout.
"""

import zlib
from collections.abc import Generator, Iterator
from functools import partial
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from aiokafka.codec import snappy_decode
from crc32c import crc32c

from ...core.errors import SkipstreamError
from ...core.payloads import MAX_PAYLOAD_BYTES
from ...lexicons.native.compiled import compiled, kernel, signed
from .records import CODEC, LOG_APPEND_TIME, MAX_BATCH_BYTES, Spans
from .varints import read_varint, write_bytes

# Large enough to spread a batch's fixed costs, and small enough to stay in the processor's cache.
BATCH_RECORDS, BATCH_BYTES = 3000, 2 << 20
LARGEST_RECORD = MAX_PAYLOAD_BYTES + MAX_BATCH_BYTES  # the rest of a larger one is passed over
_PIECE_BYTES = 256 << 10
_LENGTH_END, _CHECKED_START, _HEADER_BYTES = 12, 21, 61
_GZIP, _SNAPPY, _LZ4, _ZSTD = 1, 2, 3, 4

Buffer = bytes | memoryview


class Packed(NamedTuple):
    """Producers' batches as Kafka stores them. Each array has an entry for each: there may be thousands."""

    data: bytes
    starts: np.ndarray  # of their records in the data
    ends: np.ndarray
    base_offsets: np.ndarray
    next_offsets: np.ndarray
    attributes: np.ndarray
    producers: np.ndarray
    base_timestamps: np.ndarray
    append_times: np.ndarray  # -1 unless the broker's time stands for every record's
    sizes: np.ndarray  # in records

    def take(self, rows: np.ndarray) -> "Packed":
        return Packed(self.data, *(column[rows] for column in self[1:]))


class Records(NamedTuple):
    values: list[bytes | None]
    sizes: np.ndarray  # of the values, which for one over LARGEST_RECORD is more than is kept
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    headers: Spans  # as they are encoded, with their count


def split_batches(fetched: bytes) -> Packed:
    """The whole batches of a fetch, whose last may be cut short."""
    columns, data = _read_headers(np.frombuffer(fetched, np.uint8)), memoryview(fetched)
    starts, ends, offsets, *_, checksums = columns
    checked = zip((starts - _HEADER_BYTES + _CHECKED_START).tolist(), ends.tolist(), strict=True)
    if (found := [crc32c(data[start:end]) for start, end in checked]) != checksums.tolist():
        offset = offsets[checksums != found][0]
        raise SkipstreamError(f"the records at offset {offset} are damaged, or older than Kafka 0.11")
    return Packed(fetched, *columns[:-1])


def unpack(batches: Packed, start: int) -> Generator[tuple[Records, bool], None, None]:
    """The records from offset `start` on, a bounded number at a time, and whether they are the last."""
    bases = batches.sizes.cumsum(), batches.base_offsets, batches.base_timestamps, batches.append_times
    left = int(bases[0][-1]) if len(bases[0]) else 0
    pieces, data, at, done, wanted = _pieces(batches), b"", 0, 0, 0
    while True:
        data, at = _top_up(data, at, pieces, max(wanted, BATCH_BYTES))
        if len(data) - at < wanted:
            raise SkipstreamError(f"a batch after offset {start} has fewer records than it claims")
        buffer, columns = np.frombuffer(data, np.uint8), np.empty((6, min(left, BATCH_RECORDS)), np.int64)
        count, at, wanted = _read_records(buffer, at, bases, done, columns)
        done, left = done + count, left - count
        columns = columns[:, columns[0, :count].searchsorted(start) : count]
        if columns.size or not left:
            yield _records(data, buffer, columns), not left
        if not left:
            return


def _records(data: bytes, buffer: np.ndarray, columns: np.ndarray) -> Records:
    offsets, timestamps, starts, sizes, header_starts, ends = columns
    spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    values = [data[start:end] if start <= end else None for start, end in spans]
    return Records(values, sizes, offsets, timestamps, Spans(buffer, header_starts, ends))


def _top_up(data: bytes, at: int, pieces: Iterator[Buffer], wanted: int) -> tuple[bytes, int]:
    """Data that goes on for `wanted` bytes after `at`, if there is so much. `at` may lie past its end."""
    kept: list[Buffer] = []
    size = len(data) - at
    while size < wanted and (piece := next(pieces, None)) is not None:
        kept += [piece[max(0, -size) :]] if size + len(piece) > 0 else []
        size += len(piece)
    return (b"".join([memoryview(data)[at:], *kept]), 0) if kept else (data, at)


def _pieces(batches: Packed) -> Iterator[Buffer]:
    codecs, zstd = ((batches.attributes & CODEC) * (batches.sizes > 0)).tolist(), None
    if not any(codecs):
        yield _joined(np.frombuffer(batches.data, np.uint8), batches.starts, batches.ends).data
        return
    data = memoryview(batches.data)
    for codec, start, end in zip(codecs, batches.starts.tolist(), batches.ends.tolist(), strict=True):
        body = data[start:end]
        if not codec:
            yield body
        elif codec == _LZ4:
            yield from _lz4_pieces(body)
        elif codec == _ZSTD:
            zstd = zstd or zstandard.ZstdDecompressor()
            yield from iter(
                partial(zstd.stream_reader(body, read_across_frames=True).read, _PIECE_BYTES), b""
            )
        elif codec == _GZIP:
            yield from _gzip_pieces(body)
        else:  # Snappy cannot grow more than 22-fold
            whole = memoryview(snappy_decode(body))
            yield from (whole[at : at + _PIECE_BYTES] for at in range(0, len(whole), _PIECE_BYTES))


def _lz4_pieces(body: Buffer) -> Iterator[bytes]:
    context, ended = lz4.frame.create_decompression_context(), False
    while not ended:
        piece, read, ended = lz4.frame.decompress_chunk(context, body, _PIECE_BYTES)
        body, ended = body[read:], ended or not (piece or read)
        yield piece


def _gzip_pieces(body: Buffer) -> Iterator[bytes]:
    inflater = zlib.decompressobj(wbits=31)
    while piece := inflater.decompress(body, _PIECE_BYTES):
        body = inflater.unconsumed_tail
        yield piece


@kernel
def _integer(data: np.ndarray, at: int, size: int) -> int:
    value = 0
    for index in range(at, at + size):
        value = value << 8 | signed(data[index])
    return value


@compiled
def _read_headers(data: np.ndarray) -> np.ndarray:
    """A row for each array of `Packed`, and one of checksums, with -1 for a batch of another format."""
    count = at = 0
    while at + _HEADER_BYTES <= len(data):
        at += max(_LENGTH_END + _integer(data, at + 8, 4), _HEADER_BYTES)
        count += at <= len(data)
    columns, at = np.empty((10, count), np.int64), 0
    for batch in range(count):
        end = at + max(_LENGTH_END + _integer(data, at + 8, 4), _HEADER_BYTES)
        offset, attributes, column = _integer(data, at, 8), _integer(data, at + 21, 2), columns[:, batch]
        column[0], column[1] = at + _HEADER_BYTES, end
        column[2], column[3] = offset, offset + _integer(data, at + 23, 4) + 1
        column[4], column[5] = attributes, _integer(data, at + 43, 8)
        column[6] = _integer(data, at + 27, 8)
        column[7] = _integer(data, at + 35, 8) if attributes & LOG_APPEND_TIME else -1
        column[8] = _integer(data, at + 57, 4)
        column[9] = _integer(data, at + 17, 4) if data[at + 16] == 2 else -1
        at = end
    return columns


@compiled
def _joined(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    output, at = np.empty((ends - starts).sum(), np.uint8), 0
    for row in range(len(starts)):
        at = write_bytes(output, at, data[starts[row] : ends[row]])
    return output


@kernel
def _read_records(
    data: np.ndarray, at: int, bases: tuple[np.ndarray, ...], done: int, columns: np.ndarray
) -> tuple[int, int, int]:
    """Fill the columns. Return the rows filled, the next record's position, and the bytes that it needs."""
    counts, offsets, timestamps, append_times = bases
    batch, stop = 0, at + BATCH_BYTES
    for row in range(columns.shape[1]):
        length, body = read_varint(data, at)
        end = body + max(length, 0)
        if min(end, at + LARGEST_RECORD) > len(data) or at >= stop:
            return row, at, min(end - at, LARGEST_RECORD)
        while done + row >= counts[batch]:
            batch += 1
        delay, field = read_varint(data, body + 1)
        distance, field = read_varint(data, field)
        key_size, field = read_varint(data, field)
        size, field = read_varint(data, field + max(key_size, 0))
        columns[0, row] = offsets[batch] + distance
        columns[1, row] = timestamps[batch] + delay if append_times[batch] < 0 else append_times[batch]
        columns[2, row], columns[3, row] = field, size
        # What was cut has headers that are too large to be written.
        columns[4, row] = field + max(size, 0) if end <= len(data) else at
        columns[5, row], at = min(end, len(data)), end
    return columns.shape[1], at, 0
