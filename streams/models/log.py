"""A job's own copy of the model topic, and the turns that jobs take to change it."""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ..kafka.reader import assign, read_until
from .layout import LEASE_SECONDS, TICKET


class ModelLog:
    """`table` holds what a worker's table would, as of the last `catch_up`."""

    def __init__(self, consumer: KafkaConsumer, producer: KafkaProducer, topic: str) -> None:
        self.table: dict[bytes, bytes] = {}
        self._consumer, self._producer, self._topic = consumer, producer, topic
        self._partitions = assign(consumer, topic)
        self._tickets: dict[bytes, float] = {}  # when each was drawn, in the topic's order
        self._last_activity = 0.0
        self._ticket = b""
        self.catch_up()

    def catch_up(self) -> None:
        for record in read_until(self._consumer, self._consumer.end_offsets(self._partitions)):
            key, written = record.key or b"", record.timestamp / 1000
            if record.value is None:
                self.table.pop(key, None)
                self._tickets.pop(key, None)
                self._last_activity = written
            elif key.startswith(TICKET):
                self._tickets[key] = written
            else:
                self.table[key] = record.value
                self._last_activity = written

    def write(self, records: Mapping[bytes, bytes | None]) -> None:
        """Append the records in order, and wait until Kafka has them all. None deletes a key."""
        for sent in [self._producer.send(self._topic, value, key) for key, value in records.items()]:
            sent.get()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A lock made of the topic's own order: the job with the earliest ticket holds it."""
        self._ticket = TICKET + uuid.uuid4().hex.encode()
        try:
            self.write({self._ticket: b"waiting"})
            while (holder := self.holder()) != self._ticket:
                if time.time() - max(self._tickets[holder], self._last_activity) > LEASE_SECONDS:
                    self.write({holder: None})
                time.sleep(0.05)
            yield
        finally:
            with suppress(KafkaError):  # the next job takes the ticket away once the lease is over
                self.write({self._ticket: None})

    def holder(self) -> bytes:
        """The ticket whose turn it is. Raises if this job stalled for so long that it lost its own."""
        self.catch_up()
        if self._ticket not in self._tickets:
            raise SkipstreamError(
                f"stalled for over {LEASE_SECONDS} s, and another job went first: try again"
            )
        return next(iter(self._tickets))
