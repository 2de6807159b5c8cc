"""Reading a topic of millions of records.

kafka-python parses each record in Python, which costs more than a worker spends on a tweet. Here it still
fetches and checks whole batches, and leaves out aborted ones, but aiokafka's compiled parser opens them. That
takes private parts of the library: they are all in this file, and tests/kafka/test_reader.py guards them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import msgspec
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch as CompiledBatch
from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from .connection import Connection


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
def bulk_consumer(connection: Connection, **settings: Any) -> Iterator[KafkaConsumer]:
    """Like `connection.consumer`, but it gives `Record`s."""
    with connection.consumer(**settings) as consumer:
        consumer._fetcher.PartitionRecords = _CompiledRecords
        yield consumer


class _ClosedBatch(DefaultRecordBatch):
    def __iter__(self) -> Iterator[DefaultRecord]:
        """One record, whose value is the whole batch."""
        yield DefaultRecord(len(self._buffer), self.last_offset, 0, 0, None, self._buffer, [])


class _CompiledRecords(Fetcher.PartitionRecords):
    def _unpack_records(self, source: TopicPartition, fetched: MemoryRecords, *_: Any) -> Iterator[Record]:
        closed = (_ClosedBatch(batch._buffer) for batch in fetched)
        batches = SimpleNamespace(next_batch=lambda: next(closed, None))
        topic, partition = source
        try:
            for batch in super()._unpack_records(source, batches, None, None):
                for each in CompiledBatch(batch.value):
                    self.next_fetch_offset = each.offset + 1
                    yield Record(
                        topic, partition, each.offset, each.timestamp, each.key, each.value, each.headers
                    )
        except (CorruptRecordException, UnicodeError) as error:
            raise CorruptRecordError(f"{topic} after offset {self.next_fetch_offset}: {error}") from error
