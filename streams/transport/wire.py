"""The two requests that carry tweets, without the copies that aiokafka makes of every byte.

https://kafka.apache.org/protocol gives their layouts.
"""

import asyncio
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple, Self

from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.api import RequestStruct
from aiokafka.protocol.types import Int16, Int32, Schema, String
from kafka.protocol.consumer import FetchRequest

from .requests import Request, by_topic
from .unpacking import Buffer

_TEXT = String("utf-8")
_INT, _TWO_INTS, _ABORTED = struct.Struct(">i"), struct.Struct(">ii"), struct.Struct(">qq")
# Partition, error, high watermark, last stable offset, from version 5 the log's start, aborted transactions.
_PARTITION_V4, _PARTITION = struct.Struct(">ih8xqi"), struct.Struct(">ih8xq8xi")
# Partition, error, offset, time, and from version 5 the log's start.
_WRITTEN_V3, _WRITTEN = struct.Struct(">ihq8x"), struct.Struct(">ihq16x")
_NEWEST_FETCH, _NEWEST_PRODUCE = 10, 7  # the first that may carry zstd
_ALL_ACKS, _PRODUCE_TIMEOUT_MS = Int16.encode(-1), 40_000
_READ_COMMITTED = 1
MAX_FETCH_BYTES, _MAX_PARTITION_BYTES = 4 << 20, 1 << 20


class Answer(NamedTuple):
    """A broker's answer about one partition."""

    topic: str
    partition: int
    error: int
    readable_end: int
    aborted: list[tuple[int, int]]  # each transaction's first offset and producer
    start: int  # of the records in the response, as is `end`
    end: int


class Fetched(NamedTuple):
    response: bytes
    answers: list[Answer]
    throttle_time_ms: int


class Written(NamedTuple):
    answers: dict[tuple[str, int], tuple[int, int]]  # each partition's error code, and its batch's offset
    throttle_time_ms: int


def batch_fetch(positions: Mapping[Any, tuple[int, int]], wait_ms: int) -> Request:
    """A fetch whose records stay where they were received. Its response is a `Fetched`.

    Each partition has an offset, and the epoch that its leader is thought to have.
    """
    row = partial(FetchRequest.FetchTopic.FetchPartition, partition_max_bytes=_MAX_PARTITION_BYTES)
    rows = {
        source: row(partition=source.partition, fetch_offset=offset, current_leader_epoch=epoch)
        for source, (offset, epoch) in positions.items()
    }
    topics = [FetchRequest.FetchTopic(topic=topic, partitions=own) for topic, own in by_topic(rows)]
    message = FetchRequest(
        max_wait_ms=wait_ms,
        min_bytes=1,
        max_bytes=MAX_FETCH_BYTES,
        isolation_level=_READ_COMMITTED,
        topics=topics,
        forgotten_topics_data=[],
    )
    return Request(message, _FETCH_RESPONSES, 4, _NEWEST_FETCH)


class _Read(NamedTuple):
    version: int

    def decode(self, frame: BytesIO) -> Fetched:
        response, throttle_ms = frame.getvalue(), Int32.decode(frame)
        # After the throttle time, from version 7 come an error and an id, both of a session. We open none.
        answers = self._answers(response, frame.tell() + (6 if self.version >= 7 else 0))
        return Fetched(response, list(answers), throttle_ms)

    def _answers(self, response: bytes, at: int) -> Iterator[Answer]:
        layout = _PARTITION if self.version >= 5 else _PARTITION_V4
        (topics,), at = _INT.unpack_from(response, at), at + 4
        for _ in range(topics):
            name_end = at + 2 + int.from_bytes(response[at : at + 2])
            topic, (partitions,) = response[at + 2 : name_end].decode(), _INT.unpack_from(response, name_end)
            at = name_end + 4
            for _ in range(partitions):
                partition, error, readable_end, count = layout.unpack_from(response, at)
                at += layout.size
                aborted = []
                for _ in range(count):
                    aborted.append(_ABORTED.unpack_from(response, at)[::-1])
                    at += _ABORTED.size
                start, at = at + 4, at + 4 + max(_INT.unpack_from(response, at)[0], 0)
                yield Answer(topic, partition, error, readable_end, aborted, start, at)


_FETCH_RESPONSES = [_Read(version) for version in range(_NEWEST_FETCH + 1)]


class BatchProduce(RequestStruct):
    """A request to write a batch to each of some partitions. Its response is a `Written`."""

    API_KEY, API_VERSION, SCHEMA = 0, _NEWEST_PRODUCE, Schema()
    RESPONSE_TYPE: Any = None

    def __init__(
        self, transactional_id: str | None, batches: Mapping[tuple[str, int], Sequence[Buffer]]
    ) -> None:
        """A batch is given as its header and its records."""
        self._transactional_id, self._batches = transactional_id, batches

    def prepare(self, versions: Mapping[int, tuple[int, int]]) -> Self:
        self.API_VERSION = min(versions[self.API_KEY][1], _NEWEST_PRODUCE)
        self.RESPONSE_TYPE = _Written(self.API_VERSION)
        return self

    def encode(self) -> bytes:
        topics: dict[str, list[Buffer]] = {}
        for (topic, partition), (header, records) in self._batches.items():
            topics.setdefault(topic, []).extend(
                (_TWO_INTS.pack(partition, len(header) + len(records)) + header, records)
            )
        pieces: list[Buffer] = [
            _TEXT.encode(self._transactional_id),
            _ALL_ACKS,
            _TWO_INTS.pack(_PRODUCE_TIMEOUT_MS, len(topics)),
        ]
        for topic, own in topics.items():
            pieces += _TEXT.encode(topic), _INT.pack(len(own) // 2), *own
        return b"".join(pieces)


class _Written(NamedTuple):
    version: int

    def decode(self, frame: BytesIO) -> Written:
        layout = _WRITTEN if self.version >= 5 else _WRITTEN_V3
        answers: dict[tuple[str, int], tuple[int, int]] = {}
        for _ in range(Int32.decode(frame)):
            topic, rows = _TEXT.decode(frame), frame.read(Int32.decode(frame) * layout.size)
            answers |= {(topic, partition): (code, at) for partition, code, at in layout.iter_unpack(rows)}
        return Written(answers, Int32.decode(frame))


class Frames(asyncio.BufferedProtocol):
    """Takes over an open connection, and has each response received straight into its own bytes."""

    def __init__(self, link: AIOKafkaConnection) -> None:
        self._link, self._stock = link, link._protocol
        self._frame: BytesIO | None = None  # while it is None, the next frame's size is read
        self._size = memoryview(bytearray(_INT.size))
        self._unfilled = self._size
        transport = link._writer.transport
        transport.pause_reading()
        transport.set_protocol(self)
        transport.resume_reading()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._unfilled

    def buffer_updated(self, nbytes: int) -> None:
        self._unfilled = self._unfilled[nbytes:]
        if self._unfilled:
            return
        if self._frame:
            # Not yet: BytesIO copies its bytes if it is asked for them while the transport still has a view.
            asyncio.get_running_loop().call_soon(self._deliver, self._frame)
            self._frame, self._unfilled = None, self._size
        else:
            self._frame = BytesIO()
            self._frame.seek(_INT.unpack(self._size)[0] - 1)
            self._frame.write(b"\0")
            self._unfilled = self._frame.getbuffer()

    def _deliver(self, frame: BytesIO) -> None:
        if self._link._requests:  # else it has been closed since
            try:
                self._link._handle_frame(frame.getvalue())
            except (struct.error, ValueError) as error:
                self._link.close(exc=error)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stock.connection_lost(exc)
