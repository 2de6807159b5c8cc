"""Reading a topic of millions of records, in no consumer group.

kafka-python parses each record in Python, which costs more than a worker spends on a tweet. So it only keeps
the positions here: the worker's transport fetches, and aiokafka's compiled parser opens the batches.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from typing import Any

import msgspec
from aiokafka.errors import KafkaError
from aiokafka.record.default_records import DefaultRecordBatch
from kafka import KafkaConsumer, TopicPartition

from ...core.errors import SkipstreamError
from ..kafka.connection import PATIENCE_SECONDS, Connection
from .background import Background
from .client import BACKOFF_SECONDS
from .epochs import History, Position
from .leaders import LeaderFetch, Offsets

_POLL_BYTES = 16 << 20

log = logging.getLogger(__name__)


class Record(msgspec.Struct, gc=False):
    """As much of kafka-python's ConsumerRecord as is used."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


@contextmanager
def bulk_consumer(connection: Connection, fetch_max_wait_ms: int = 100) -> Iterator[KafkaConsumer]:
    """Like `connection.consumer`, but its `poll` gives `Record`s."""
    with connection.consumer() as consumer, Background(connection) as background:
        try:
            with closing(_BulkConsumer(consumer, background, fetch_max_wait_ms)) as bulk:
                yield bulk
        except KafkaError as error:
            raise SkipstreamError(f"Kafka at {connection.broker}: {error}") from error


class _BulkConsumer:
    def __init__(self, consumer: KafkaConsumer, background: Background, wait_ms: int) -> None:
        self._consumer, self._background, self._wait_ms = consumer, background, wait_ms
        self._positions: dict[TopicPartition, int] = {}  # as the last poll left them
        self._histories: dict[TopicPartition, History] = {}
        self._fetching: dict[int | None, Future[LeaderFetch | None]] = {}  # by broker
        self._unopened: deque[tuple[TopicPartition, int, int, bytes | memoryview]] = deque()
        self._ends: dict[TopicPartition, int] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._consumer, name)

    def close(self) -> None:
        """A fetch that was still under way would log the closing of its connection as a fault."""
        for fetch in self._fetching.values():
            fetch.cancel()

    def highwater(self, partition: TopicPartition) -> int | None:
        """How far it could be read at the last fetch."""
        return self._ends.get(partition)

    def poll(self, timeout_ms: int = 0, max_records: int = 10_000) -> dict[TopicPartition, list[Record]]:
        """It stops after the producer's batch that reaches `max_records`, or 16 MiB."""
        consumer, deadline = self._consumer, time.monotonic() + timeout_ms / 1000
        positions = {each: consumer.position(each, PATIENCE_SECONDS * 1000) for each in consumer.assignment()}
        positions = {each: offset for each, offset in positions.items() if offset is not None}
        for source, offset in positions.items() - self._positions.items():  # the caller has sought
            self._histories[source] = History(Position(offset))
        self._positions, before = positions, positions.copy()
        if refusal := self._background.client.status.final_refusal:
            raise SkipstreamError(refusal)
        while not self._unopened and positions == before:
            self._start_fetches(positions)
            if not wait(self._fetching.values(), deadline - time.monotonic(), FIRST_COMPLETED).done:
                break
            self._collect(positions)
        polled = self._open(positions, max_records)
        for partition, offset in positions.items() - before.items():
            consumer.seek(partition, offset)
        if not self._unopened:
            self._start_fetches(positions)  # the broker works while the caller does
        return polled

    def _start_fetches(self, positions: Offsets) -> None:
        leaders = {source: self._background.client.leader_of(*source) for source in positions}
        for node in set(leaders.values()) - self._fetching.keys():
            asked = {source: offset for source, offset in positions.items() if leaders[source] == node}
            self._fetching[node] = self._background.start(self._fetch(node, asked, self._histories.copy()))

    async def _fetch(
        self, node: int | None, asked: Offsets, histories: dict[TopicPartition, History]
    ) -> LeaderFetch | None:
        client = self._background.client
        await asyncio.gather(*map(client.add_topic, {source.topic for source in asked}))
        if node is None:
            if any(client.leader_of(*source) is None for source in asked):
                await asyncio.gather(client.force_metadata_update(), asyncio.sleep(BACKOFF_SECONDS))
            return None
        result = LeaderFetch(client, node, asked, histories)
        await result.run(self._wait_ms, lambda source, offset: self._positions.get(source) == offset)
        if not result.fetches and len(result.ends) < len(asked):
            await asyncio.sleep(BACKOFF_SECONDS)
        return result

    def _collect(self, positions: dict[TopicPartition, int]) -> None:
        done = [self._fetching.pop(node) for node in list(self._fetching) if self._fetching[node].done()]
        for result in filter(None, (future.result() for future in done)):
            self._ends |= result.ends
            for source, move in result.moves.items():
                if (offset := result.asked[source]) == positions.get(source):
                    log.warning(
                        "%s, partition %d, has lost offset %d: going on from %d", *source, offset, move.offset
                    )
                    positions[source], self._histories[source] = move.offset, History(move)
            for fetch in result.fetches:
                for partition, start, end, stored in fetch.stored():
                    self._unopened.append((TopicPartition(fetch.topic, partition), start, end, stored))

    def _open(self, positions: dict[TopicPartition, int], room: int) -> dict[TopicPartition, list[Record]]:
        polled: dict[TopicPartition, list[Record]] = {}
        size = 0
        while self._unopened and room > 0 and size < _POLL_BYTES:
            source, start, end, stored = self._unopened.popleft()
            if positions.get(source) != start:  # the caller has sought since it was fetched
                continue
            positions[source] = end
            if records := _records(source, start, stored):
                polled.setdefault(source, []).extend(records)
                room, size = room - len(records), size + sum(len(each.value or b"") for each in records)
        return polled


def _records(source: TopicPartition, start: int, stored: bytes | memoryview) -> list[Record]:
    topic, partition = source
    try:
        return [
            Record(topic, partition, each.offset, each.timestamp, each.key, each.value, each.headers)
            for each in (DefaultRecordBatch(stored) if stored else ())
            if each.offset >= start
        ]
    except UnicodeError as error:
        raise SkipstreamError(f"a header's name in {topic} after offset {start} is not UTF-8") from error
