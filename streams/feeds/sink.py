"""Writes a feed's messages to the raw topic, and moves its position only behind Kafka's acknowledgements."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kafka import KafkaProducer
from kafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection
from ..kafka.topics import ensure_topics
from ..logs import log
from ..schemas import EDIT_HEADER
from ..transport.records import MAX_RECORD_BYTES
from ..transport.writer import BulkWriter
from . import metrics
from .feed import Feed, Message
from .position import Position

_SAVE_SECONDS = 5
_BACKLOG_BYTES = 4 << 20
_OVERHEAD_BYTES = 200  # what Python's objects add to each message


class Sink:
    def __init__(
        self, connection: Connection, feed: Feed, writer: BulkWriter, producer: KafkaProducer
    ) -> None:
        self.position = Position(feed)
        self._connection, self._name, self._writer, self._producer = connection, feed.name, writer, producer
        self._save_at = 0.0

    def write(self, messages: list[Message]) -> None:
        """Returns once Kafka has them."""
        fresh, edits, step = self.position.unseen(messages)
        records, edit_records = _fitting(fresh), _fitting(edits)
        if records:
            self._writer.write(*zip(*records, strict=True))
            self._writer.flush()
        for value, key in edit_records:
            self._producer.send(self._connection.topic("raw"), value, key, [EDIT_HEADER]).get()
        new, written = len(fresh) + len(edits), len(records) + len(edit_records)
        if written < new:
            log.warning("dropped %d messages of more than %s bytes", new - written, f"{MAX_RECORD_BYTES:,}")
        self.position.advance(step)
        metrics.MESSAGES.labels(self._name).inc(written)
        metrics.DROPPED.labels(self._name, "repeat").inc(len(messages) - new)
        metrics.DROPPED.labels(self._name, "too_large").inc(new - written)
        if step:
            metrics.LAG.labels(self._name).set(max(time.time() - self.position.cursor / 1e6, 0))
        if time.monotonic() >= self._save_at:
            self.save()

    def save(self, patience: float | None = None) -> None:
        if self.position.cursor and not self._connection.embedded:
            topic = self._connection.topic("feeds")
            self._producer.send(topic, self.position.to_bytes(), self._name.encode()).get(patience)
            self._save_at = time.monotonic() + _SAVE_SECONDS


def _fitting(messages: list[Message]) -> list[tuple[bytes, bytes | None]]:
    """The values and keys of those that fit in a record."""
    records = ((message.value, message.id.encode() if message.id else None) for message in messages)
    return [(value, key) for value, key in records if len(value) + len(key or b"") <= MAX_RECORD_BYTES]


@contextmanager
def open_sink(connection: Connection, feed: Feed, resume: bool) -> Iterator[Sink]:
    ensure_topics(connection, "feeds")
    with BulkWriter(connection) as writer, connection.producer() as producer:
        sink = Sink(connection, feed, writer, producer)
        if resume and not connection.embedded:
            sink.position.load(connection)
        try:
            yield sink
        except SkipstreamError:
            # Saving spares the next run some repeats. Kafka may be what failed, so do not wait long.
            with suppress(KafkaError):
                sink.save(patience=2)
            producer.close(timeout=0)
            raise
        sink.save()


class Backlog:
    """Collects messages while the previous ones are being written, so batches grow with the load."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self._messages: list[Message] = []
        self._bytes = 0
        self._writing: asyncio.Task[None] | None = None

    def add(self, messages: list[Message]) -> bool:
        """Returns whether the backlog is full, so that the caller must `drain` before it reads on."""
        for message in messages:
            self._messages.append(message)
            self._bytes += len(message.value) + _OVERHEAD_BYTES
        if self._writing is None or self._writing.done():
            if self._writing:
                self._writing.result()
            self._writing = asyncio.create_task(self._write_all())
        return self._bytes > _BACKLOG_BYTES

    async def drain(self) -> None:
        """Wait until Kafka has everything, or raise what stopped it."""
        if self._writing:
            await asyncio.shield(self._writing)

    async def _write_all(self) -> None:
        while self._messages:
            messages, self._messages, self._bytes = self._messages, [], 0
            await asyncio.to_thread(self.sink.write, messages)
