"""Reading a topic in no consumer group, as the offline jobs do."""

import time
from collections.abc import Iterator, Mapping

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import SkipstreamError
from .connection import PATIENCE_SECONDS, Connection

Offsets = Mapping[TopicPartition, int]


def assign(consumer: KafkaConsumer, topic: str) -> list[TopicPartition]:
    """Give the consumer every partition of the topic."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (numbers := consumer.partitions_for_topic(topic)):  # this broker may not have heard of it yet
        if time.monotonic() > deadline:
            raise SkipstreamError(f"Kafka has no topic {topic} that this client may see")
        time.sleep(0.1)
    partitions = [TopicPartition(topic, number) for number in sorted(numbers)]
    consumer.assign(partitions)
    return partitions


def read_until(consumer: KafkaConsumer, ends: Offsets) -> Iterator[ConsumerRecord]:
    """The records from the consumer's positions up to `ends`, at least."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(consumer.position(partition) < end for partition, end in ends.items()):
        for records in consumer.poll(timeout_ms=100, max_records=10_000).values():
            yield from records
            deadline = time.monotonic() + PATIENCE_SECONDS
        if time.monotonic() > deadline:
            raise SkipstreamError(f"Kafka stopped answering while {next(iter(ends)).topic} was being read")


def read_topic(
    connection: Connection, name: str, *, since: float | None = None, last: int | None = None
) -> Iterator[ConsumerRecord]:
    """All that the topic holds now, or what came after the Unix time `since`, or its `last` records."""
    with connection.consumer() as consumer:
        partitions = assign(consumer, connection.topic(name))
        ends = consumer.end_offsets(partitions)
        if since is not None:
            starts = consumer.offsets_for_times(dict.fromkeys(partitions, int(since * 1000)))
            for partition, start in starts.items():
                consumer.seek(partition, start.offset if start else ends[partition])
        if last is not None:
            for partition, first in consumer.beginning_offsets(partitions).items():
                consumer.seek(partition, max(first, ends[partition] - last // len(partitions)))
        yield from read_until(consumer, ends)
