"""Reading Kafka's record batches in bounded memory, however far they decompress.

https://kafka.apache.org/documentation/#recordbatch gives the layout.
"""

import zlib
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import lz4.frame
import numpy as np
import zstandard
from aiokafka.codec import snappy_decode
from crc32c import crc32c

from ...core.errors import SkipstreamError
from ...core.payloads import MAX_PAYLOAD_BYTES, Messages
from ...lexicons.native.compiled import compiled, kernel, signed
from .records import CODEC, LOG_APPEND_TIME, MAX_BATCH_BYTES, Spans
from .varints import read_varint

# Large enough to spread a batch's fixed costs, and small enough to stay in the processor's cache.
BATCH_RECORDS, BATCH_BYTES = 6000, 8 << 20
LARGEST_RECORD = MAX_PAYLOAD_BYTES + MAX_BATCH_BYTES  # the rest of a larger one is passed over
_PIECE_BYTES = 256 << 10
_LENGTH_END, _CHECKED_HEADER_BYTES, _HEADER_BYTES = 12, 40, 61
_GZIP, _SNAPPY, _LZ4, _ZSTD = 1, 2, 3, 4

Buffer = bytes | memoryview


class Stretch(NamedTuple):
    """Where the answer to a fetch has one partition's batches, of which the last may be cut short."""

    partition: int
    offset: int  # that was asked for
    start: int
    end: int


class Headers(NamedTuple):
    """Of producers' batches. Each array has an entry for each: there may be thousands."""

    partitions: np.ndarray
    wanted_offsets: np.ndarray  # a producer's batch may begin before the first record that was asked for
    starts: np.ndarray  # of their records in the data
    ends: np.ndarray
    base_offsets: np.ndarray
    next_offsets: np.ndarray
    attributes: np.ndarray
    producers: np.ndarray
    base_timestamps: np.ndarray
    append_times: np.ndarray  # -1 unless the broker's time stands for every record's
    sizes: np.ndarray  # in records
    leader_epochs: np.ndarray

    def take(self, rows: np.ndarray) -> "Headers":
        return Headers(*(column[rows] for column in self))


class Records(NamedTuple):
    values: Messages  # one over LARGEST_RECORD may be cut, but has its whole size
    partitions: np.ndarray
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    headers: Spans  # as they are encoded, with their count


def read_headers(fetched: bytes, stretches: Sequence[Stretch]) -> Headers:
    """Those of the whole batches in each stretch, once their checksums are found right."""
    bounds = np.fromiter(chain.from_iterable(stretches), np.int64).reshape(-1, len(Stretch._fields))
    *columns, checksums = _headers(np.frombuffer(fetched, np.uint8), bounds)
    batches, data = Headers(*columns), memoryview(fetched)
    checked = zip((batches.starts - _CHECKED_HEADER_BYTES).tolist(), batches.ends.tolist(), strict=True)
    if (found := [crc32c(data[start:end]) for start, end in checked]) != checksums.tolist():
        offset = batches.base_offsets[checksums != found][0]
        raise SkipstreamError(f"the records at offset {offset} are damaged, or older than Kafka 0.11")
    return batches


def whole_batches(fetched: bytes, batches: Headers) -> Iterator[memoryview]:
    """Each as it is stored, with its header."""
    data, bounds = memoryview(fetched), zip(batches.starts.tolist(), batches.ends.tolist(), strict=True)
    return (data[start - _HEADER_BYTES : end] for start, end in bounds)


def unpack(fetched: bytes, batches: Headers) -> Generator[tuple[Records, bool], None, None]:
    """The records that were asked for, a bounded number at a time, and whether they are the last."""
    in_place = not (batches.attributes & CODEC).any()  # else they are decompressed, end to end
    data, pieces = (fetched, iter(())) if in_place else (b"", _pieces(fetched, batches))
    counts = batches.sizes.cumsum()
    at, done, wanted, total = 0, 0, 0, int(counts[-1]) if len(counts) else 0
    while True:
        data, at = _top_up(data, at, pieces, max(wanted, BATCH_BYTES))
        if len(data) - at < wanted:
            raise SkipstreamError(
                f"a batch after offset {batches.base_offsets[0]} has fewer records than it claims"
            )
        buffer = np.frombuffer(data, np.uint8)
        columns = np.empty((7, min(total - done, BATCH_RECORDS)), np.int64)
        count, done, at, wanted = _read_records(buffer, at, in_place, batches, counts, done, columns)
        if count or done == total:
            yield _records(data, buffer, columns[:, :count].copy()), done == total
        if done == total:
            return


def _records(data: bytes, buffer: np.ndarray, columns: np.ndarray) -> Records:
    partitions, offsets, timestamps, starts, sizes, header_starts, ends = columns
    values, headers = Messages(data, starts, sizes), Spans(buffer, header_starts, ends)
    return Records(values, partitions, offsets, timestamps, headers)


def _top_up(data: bytes, at: int, pieces: Iterator[Buffer], wanted: int) -> tuple[bytes, int]:
    """Data that goes on for `wanted` bytes after `at`, if there is so much. `at` may lie past its end."""
    kept: list[Buffer] = []
    size = len(data) - at
    while size < wanted and (piece := next(pieces, None)) is not None:
        kept += [piece[max(0, -size) :]] if size + len(piece) > 0 else []
        size += len(piece)
    return (b"".join([memoryview(data)[at:], *kept]), 0) if kept else (data, at)


def _pieces(fetched: bytes, batches: Headers) -> Iterator[Buffer]:
    codecs = ((batches.attributes & CODEC) * (batches.sizes > 0)).tolist()
    data, zstd = memoryview(fetched), None
    for codec, start, end in zip(codecs, batches.starts.tolist(), batches.ends.tolist(), strict=True):
        body = data[start:end]
        if not codec:
            yield body
        elif codec == _LZ4:
            yield from _lz4_pieces(body)
        elif codec == _ZSTD:
            zstd = zstd or zstandard.ZstdDecompressor()
            reader = zstd.stream_reader(body, read_across_frames=True)
            yield from iter(partial(reader.read, _PIECE_BYTES), b"")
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


@kernel
def _batch_end(data: np.ndarray, at: int, limit: int) -> int:
    """Past `limit` if the batch is cut short."""
    if at + _HEADER_BYTES > limit:
        return limit + 1
    return at + max(_LENGTH_END + _integer(data, at + 8, 4), _HEADER_BYTES)


@compiled
def _headers(data: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """A row for each array of `Headers`, and one of checksums, with -1 for a batch of another format."""
    count = 0
    for row in range(len(stretches)):
        at, limit = stretches[row, 2], stretches[row, 3]
        while _batch_end(data, at, limit) <= limit:
            at, count = _batch_end(data, at, limit), count + 1
    columns, batch = np.empty((13, count), np.int64), 0
    for row in range(len(stretches)):
        at, limit = stretches[row, 2], stretches[row, 3]
        while _batch_end(data, at, limit) <= limit:
            end = _batch_end(data, at, limit)
            offset, attributes, column = _integer(data, at, 8), _integer(data, at + 21, 2), columns[:, batch]
            column[0], column[1] = stretches[row, 0], stretches[row, 1]
            column[2], column[3] = at + _HEADER_BYTES, end
            column[4], column[5] = offset, offset + _integer(data, at + 23, 4) + 1
            column[6], column[7] = attributes, _integer(data, at + 43, 8)
            column[8] = _integer(data, at + 27, 8)
            column[9] = _integer(data, at + 35, 8) if attributes & LOG_APPEND_TIME else -1
            column[10] = _integer(data, at + 57, 4)
            column[11] = np.int32(_integer(data, at + 12, 4))
            column[12] = _integer(data, at + 17, 4) if data[at + 16] == 2 else -1
            at, batch = end, batch + 1
    return columns


@kernel
def _read_records(
    data: np.ndarray,
    at: int,
    in_place: bool,
    batches: Headers,
    counts: np.ndarray,
    done: int,
    columns: np.ndarray,
) -> tuple[int, int, int, int]:
    """Fill the columns with the records after the first `done`.

    Returns the rows filled, the records done, and the next one's position and the bytes that it needs.
    """
    batch, row, stop = 0, 0, at + BATCH_BYTES
    while row < columns.shape[1] and done < counts[-1]:
        while done >= counts[batch]:
            batch += 1
        if in_place and done == counts[batch] - batches.sizes[batch]:
            at = batches.starts[batch]
        length, body = read_varint(data, at)
        end = body + max(length, 0)
        if min(end, at + LARGEST_RECORD) > len(data) or at >= stop:
            return row, done, at, min(end - at, LARGEST_RECORD)
        delay, field = read_varint(data, body + 1)
        distance, field = read_varint(data, field)
        key_size, field = read_varint(data, field)
        size, field = read_varint(data, field + max(key_size, 0))
        offset, append_time = batches.base_offsets[batch] + distance, batches.append_times[batch]
        columns[0, row], columns[1, row] = batches.partitions[batch], offset
        columns[2, row] = batches.base_timestamps[batch] + delay if append_time < 0 else append_time
        columns[3, row], columns[4, row] = field, size
        # A record that was cut short gets all its bytes as headers, so they are too large to be written.
        columns[5, row] = field + max(size, 0) if end <= len(data) else at
        columns[6, row] = min(end, len(data))
        at, done, row = end, done + 1, row + (offset >= batches.wanted_offsets[batch])
    return row, done, at, 0
