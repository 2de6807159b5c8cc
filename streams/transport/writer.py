"""Writing tweets in bulk.

kafka-python's `send` costs more for one record than a worker spends on a tweet. So whole batches are encoded
by compiled code and put straight in its queue, where it still routes, numbers and retries them. That takes
private parts of the library: they are all in this file, and tests/kafka/test_writer.py guards them.
"""

import itertools
import random
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

import msgspec
import numpy as np
from kafka import TopicPartition
from kafka.errors import KafkaError
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch

from ...core.errors import SkipstreamError
from ...core.text.batch import pack
from ...core.tweet import Tweet
from ..kafka.connection import Connection
from ..kafka.topics import ensure_topics
from .partitioning import rows_by_partition
from .records import RecordBatch, Spans, encode_batches

_MAX_UNACKNOWLEDGED_BATCHES = 16  # or four for each partition, if that is more
_encode_lines = msgspec.json.Encoder().encode_lines


class BulkWriter:
    """Writes to the raw topic with acks=all, and without duplicates when it has to retry.

    A key decides the partition, as in Java's producer. Leaving the `with` block flushes.
    A batch that Kafka refuses, or does not take within `patience` seconds, raises SkipstreamError.
    """

    def __init__(self, connection: Connection, patience: float = 120, compression: str = "lz4") -> None:
        self.acknowledged = 0  # records
        self._connection, self._patience, self._compression = connection, patience, compression
        self._topic = connection.topic("raw")
        self._pending: deque[tuple[FutureRecordMetadata, int]] = deque()

    def __enter__(self) -> Self:
        self._width = ensure_topics(self._connection, "raw")
        self._turns = itertools.cycle(random.sample(range(self._width), self._width))  # for keyless records
        with ExitStack() as resources:
            timeouts = {
                "delivery_timeout_ms": self._patience * 1000,
                "request_timeout_ms": self._patience * 250,
            }
            self._producer = resources.enter_context(
                self._connection.producer(metrics_enabled=False, **timeouts)
            )
            self._producer.partitions_for(self._topic)  # learns the leaders
            # It would split a batch that is too large, and then report success for the first half alone.
            self._producer._sender._can_split = lambda *_: False
            self._resources = resources.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._resources:
            try:
                if failure is None:
                    self.flush()
            finally:
                self._producer._sender.force_close()  # or closing would wait for a broker that is gone

    def write_tweets(self, tweets: Sequence[Tweet]) -> int:
        """Queue each tweet's JSON under its id, and return how many bytes they take."""
        values, ids = Spans.of_lines(_encode_lines(tweets)), Spans(*pack([tweet.id for tweet in tweets]))
        self._write(values, ids)
        return len(values.buffer) + len(ids.buffer)

    def write(self, values: Sequence[bytes], keys: Sequence[bytes | None] | None = None) -> None:
        """Queue records stamped with the present time. Blocks while Kafka is too far behind."""
        keys = keys or [None] * len(values)
        spans = Spans.of([key or b"" for key in keys])
        keyless = np.array([key is None for key in keys], bool)
        self._write(Spans.of(values), spans._replace(starts=spans.starts + keyless))  # a length of -1

    def _write(self, values: Spans, keys: Spans) -> None:
        now, width = np.full(len(values.starts), int(time.time() * 1000)), self._width
        for partition, rows in enumerate(rows_by_partition(keys, width, next(self._turns))):
            if not len(rows):
                continue
            for records in encode_batches(keys.take(rows), values.take(rows), now[rows], self._compression):
                self._settle(max(_MAX_UNACKNOWLEDGED_BATCHES, 4 * width) - 1)
                self._enqueue(TopicPartition(self._topic, partition), records)
        self._producer._sender.wakeup()  # once, so that one request carries all of a broker's partitions

    def flush(self) -> None:
        """Return once Kafka has acknowledged everything written."""
        self._settle(0)

    def _settle(self, may_remain: int) -> None:
        while self._pending and (len(self._pending) > may_remain or self._pending[0][0].is_done):
            delivery, size = self._pending[0]
            if not delivery.is_done:
                self._producer._sender.wakeup()
            try:
                delivery.get(self._patience + 5)
            except KafkaError as error:
                raise SkipstreamError(
                    f"Kafka at {self._connection.broker} acknowledged {self.acknowledged:,} records "
                    f"for {self._topic}, and then: {error}"
                ) from error
            self._pending.popleft()
            self.acknowledged += size

    def _enqueue(self, partition: TopicPartition, records: RecordBatch) -> None:
        batch = ProducerBatch(partition, _Encoded(records))
        delivery = FutureRecordMetadata(batch.produce_future, 0, records.base_timestamp, None, -1, -1, -1)
        queue = self._producer._accumulator
        with queue._tp_lock(partition):
            queue._incomplete.add(batch)
            queue._batches[partition].append(batch)
            self._pending.append((delivery, records.size))


class _Encoded:
    """An encoded batch, in the shape of kafka-python's MemoryRecordsBuilder."""

    producer_id = producer_epoch = base_sequence = -1

    def __init__(self, batch: RecordBatch) -> None:
        self._batch = batch

    def set_producer_state(self, producer_id: int, producer_epoch: int, sequence: int, *_: Any) -> None:
        self.producer_id, self.producer_epoch, self.base_sequence = producer_id, producer_epoch, sequence

    def buffer(self) -> bytes:
        return self._batch.to_bytes(self.producer_id, self.producer_epoch, self.base_sequence)

    def next_offset(self) -> int:
        return self._batch.size

    def size_in_bytes(self) -> int:
        return len(self._batch.records)

    def is_full(self) -> bool:
        return True

    def close(self) -> None:
        """Nothing is left to encode."""
