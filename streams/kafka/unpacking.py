"""Reading Kafka's record batches in bounded memory, however far they decompress."""

import struct
import zlib
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from aiokafka.codec import snappy_decode
from crc32c import crc32c

from ...core.errors import SkipstreamError
from ...core.payloads import MAX_PAYLOAD_BYTES
from ...lexicons.native.compiled import kernel
from .records import CODEC, LOG_APPEND_TIME, MAX_BATCH_BYTES, Spans
from .varints import read_varint

# Large enough to spread a batch's fixed costs, and small enough to stay in the processor's cache.
BATCH_RECORDS, BATCH_BYTES = 3000, 2 << 20
LARGEST_RECORD = MAX_PAYLOAD_BYTES + MAX_BATCH_BYTES  # the rest of a larger one is passed over
_PIECE_BYTES = 256 << 10
_HEADER = struct.Struct(">qi4xbIhiqqq6xi")
_LENGTH_END, _CHECKED_START = 12, 21
_GZIP, _SNAPPY, _LZ4, _ZSTD = 1, 2, 3, 4

Buffer = bytes | memoryview


class Packed(NamedTuple):
    """One producer's batch, as Kafka stores it."""

    base_offset: int
    next_offset: int
    attributes: int
    producer_id: int
    base_timestamp: int
    max_timestamp: int
    size: int  # in records
    body: memoryview


class Records(NamedTuple):
    values: list[bytes | None]
    sizes: np.ndarray  # of the values, which for one over LARGEST_RECORD is more than is kept
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    headers: Spans  # as they are encoded, with their count


def split_batches(fetched: bytes) -> Iterator[Packed]:
    """The whole batches of a fetch, whose last may be cut short."""
    data, at = memoryview(fetched), 0
    while at + _HEADER.size <= len(data):
        offset, length, magic, checksum, attributes, last, base, latest, producer, size = _HEADER.unpack_from(
            data, at
        )
        if (end := at + _LENGTH_END + length) > len(data):
            return
        if magic != 2 or crc32c(data[at + _CHECKED_START : end]) != checksum:
            raise SkipstreamError(f"the records at offset {offset} are damaged, or older than Kafka 0.11")
        body, at = data[at + _HEADER.size : end], end
        yield Packed(offset, offset + last + 1, attributes, producer, base, latest, size, body)


def unpack(batches: Sequence[Packed], start: int) -> Generator[tuple[Records, bool], None, None]:
    """The records from offset `start` on, a bounded number at a time, and whether they are the last."""
    bases = np.array([_bases(batch) for batch in batches], np.int64).reshape(-1, 4)
    left = int(bases[:, 0].cumsum(out=bases[:, 0])[-1]) if batches else 0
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


def _bases(batch: Packed) -> tuple[int, int, int, int]:
    appended = batch.max_timestamp if batch.attributes & LOG_APPEND_TIME else -1
    return batch.size, batch.base_offset, batch.base_timestamp, appended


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


def _pieces(batches: Sequence[Packed]) -> Iterator[Buffer]:
    zstd = None
    for batch in batches:
        codec, body = batch.attributes & CODEC, batch.body
        if not (codec and batch.size):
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
def _read_records(
    data: np.ndarray, at: int, bases: np.ndarray, done: int, columns: np.ndarray
) -> tuple[int, int, int]:
    """Fill the columns. Return the rows filled, the next record's position, and the bytes that it needs."""
    batch, stop = 0, at + BATCH_BYTES
    for row in range(columns.shape[1]):
        length, body = read_varint(data, at)
        end = body + max(length, 0)
        if min(end, at + LARGEST_RECORD) > len(data) or at >= stop:
            return row, at, min(end - at, LARGEST_RECORD)
        while done + row >= bases[batch, 0]:
            batch += 1
        delay, field = read_varint(data, body + 1)
        distance, field = read_varint(data, field)
        key_size, field = read_varint(data, field)
        size, field = read_varint(data, field + max(key_size, 0))
        columns[0, row] = bases[batch, 1] + distance
        columns[1, row] = bases[batch, 2] + delay if bases[batch, 3] < 0 else bases[batch, 3]
        columns[2, row], columns[3, row] = field, size
        # What was cut has headers that are too large to be written.
        columns[4, row] = field + max(size, 0) if end <= len(data) else at
        columns[5, row], at = min(end, len(data)), end
    return columns.shape[1], at, 0
