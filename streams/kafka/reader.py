"""Reading a topic in no consumer group, as the offline jobs do."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import SkipstreamError
from .connection import PATIENCE_SECONDS, Connection

_PATIENCE_MS = PATIENCE_SECONDS * 1000

Offsets = Mapping[TopicPartition, int]


class Follower:
    """Reads topics from their start, or from the Unix time `since`, and keeps its place."""

    def __init__(self, consumer: KafkaConsumer, topics: Sequence[str], since: float | None = None) -> None:
        self._consumer = consumer
        self.partitions = assign(consumer, *topics)
        if since is not None:
            ends = end_offsets(consumer, self.partitions)
            starts = consumer.offsets_for_times(
                dict.fromkeys(self.partitions, int(since * 1000)), _PATIENCE_MS
            )
            for partition, start in starts.items():
                consumer.seek(partition, start.offset if start else ends[partition])

    def news(self) -> Iterator[ConsumerRecord]:
        """The records since the last call, up to the present end at least."""
        return chain.from_iterable(self.polls())

    def polls(self) -> Iterator[list[ConsumerRecord]]:
        """The same, in lists that are each of one partition."""
        return _polls_until(self._consumer, end_offsets(self._consumer, self.partitions))


def assign(consumer: KafkaConsumer, *topics: str) -> list[TopicPartition]:
    """Give the consumer every partition of the topics."""
    partitions = []
    deadline = time.monotonic() + PATIENCE_SECONDS
    for topic in topics:
        # This broker may not have heard of a new topic yet.
        while not (numbers := consumer.partitions_for_topic(topic)):
            if time.monotonic() > deadline:
                raise SkipstreamError(f"Kafka has no topic {topic} that this client may see")
            time.sleep(0.1)
        partitions += [TopicPartition(topic, number) for number in sorted(numbers)]
    consumer.assign(partitions)
    return partitions


def read_until(consumer: KafkaConsumer, ends: Offsets) -> Iterator[ConsumerRecord]:
    """The records from the consumer's positions up to `ends`, at least."""
    return chain.from_iterable(_polls_until(consumer, ends))


def _polls_until(consumer: KafkaConsumer, ends: Offsets) -> Iterator[list[ConsumerRecord]]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any((consumer.position(partition, _PATIENCE_MS) or 0) < end for partition, end in ends.items()):
        for records in consumer.poll(timeout_ms=100, max_records=10_000).values():
            yield records
            deadline = time.monotonic() + PATIENCE_SECONDS
        if time.monotonic() > deadline:
            raise SkipstreamError(f"Kafka stopped answering while {next(iter(ends)).topic} was being read")


def read_topic(
    connection: Connection, name: str, *, since: float | None = None, last: int | None = None
) -> Iterator[ConsumerRecord]:
    """All that the topic holds now, or what came after the Unix time `since`, or its `last` records."""
    with connection.consumer() as consumer:
        follower = Follower(consumer, [connection.topic(name)], since)
        if last is not None:
            ends = end_offsets(consumer, follower.partitions)
            for partition, first in consumer.beginning_offsets(follower.partitions, _PATIENCE_MS).items():
                consumer.seek(partition, max(first, ends[partition] - last // len(ends)))
        yield from follower.news()


def offset_ranges(connection: Connection, name: str) -> list[range]:
    """What each of the topic's partitions holds. It takes no right but Describe."""
    with connection.consumer() as consumer:
        partitions = assign(consumer, connection.topic(name))
        starts, ends = consumer.beginning_offsets(partitions, _PATIENCE_MS), end_offsets(consumer, partitions)
    return [range(starts[partition], ends[partition]) for partition in partitions]


def end_offsets(consumer: KafkaConsumer, partitions: Sequence[TopicPartition]) -> Offsets:
    """One at a time, because the demo's broker garbles its answer about several."""
    return {each: consumer.end_offsets([each], _PATIENCE_MS)[each] for each in partitions}
