"""Numbered messages for the raw topic, and the audit that finds each of them in the output."""

import json
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from skipstream.streams.transport.writer import BulkWriter

TEXTS = ["I love this, best day ever :)", "What an awful, useless service", "The train leaves at 9 on Monday"]
NOT_A_TWEET_EVERY = 997


class Outcome(NamedTuple):
    sent: int
    lost: int
    duplicates: int
    versions: Counter  # of a sample of the labelled tweets


class Feed:
    """Message n is the tweet with id n, or now and then the bare number, which must be rejected.

    As a context manager it writes `rate` messages a second in the background.
    """

    def __init__(self, connection, rate=2000, texts=TEXTS):
        self.connection, self.rate, self.sent = connection, rate, 0
        self.dropped = {}  # the messages that Kafka itself was made to lose, and their Unix times
        self._texts = [json.dumps(text).encode() for text in texts]

    def __enter__(self):
        self._stopping, self._error = threading.Event(), None
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        assert not self._error, self._error

    def write(self, count):
        with BulkWriter(self.connection) as writer:
            self._write(writer, count)

    def _keep_writing(self):
        try:
            with BulkWriter(self.connection, patience=300) as writer:
                last = time.monotonic()
                while not self._stopping.wait(0.02):
                    earlier, last = last, time.monotonic()
                    self._write(writer, int((last - earlier) * self.rate))
        except Exception as error:
            self._error = error

    def _write(self, writer, count):
        stop = self.sent + count
        while self.sent < stop:
            numbers = range(self.sent, min(self.sent + 3000, stop))
            writer.write([self._message(number) for number in numbers])
            self.sent = numbers.stop

    def _message(self, number):
        if number % NOT_A_TWEET_EVERY == 0:
            return b"%d" % number
        return b'{"id":"%d","text":%s}' % (number, self._texts[number % len(self._texts)])

    def audit(self):
        copies, versions = np.zeros(self.sent, np.int32), Counter()
        for messages in read_fast(self.connection, "labelled"):
            numbers = np.array([int(message.key()) for message in messages])
            assert (numbers % NOT_A_TWEET_EVERY).all()
            np.add.at(copies, numbers, 1)
            for message in messages[::100]:
                tweet = json.loads(message.value())
                assert tweet["id"] == message.key().decode()
                versions[tweet["model"]] += 1
        for messages in read_fast(self.connection, "rejected"):
            numbers = np.array([int(message.value()) for message in messages])
            assert not (numbers % NOT_A_TWEET_EVERY).any()
            np.add.at(copies, numbers, 1)
        lost = set(np.flatnonzero(copies == 0).tolist()) - self.dropped.keys()
        return Outcome(self.sent, len(lost), int(copies.sum() - (copies > 0).sum()), versions)


class QuickFeed(Feed):
    """Notices a lost broker before the cluster does, so that a gap in labelling is not a gap in the input."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.first_partition, self._numbering = 0, threading.Lock()  # the stream goes to those from this on

    def write_to_first(self, count):
        """Through a producer of their own, so that the stream's loses no sequence. Returns their times."""
        with self._numbering:
            numbers, self.sent = range(self.sent, self.sent + count), self.sent + count
        producer = Producer(
            {"bootstrap.servers": self.connection.broker, "enable.idempotence": True, "log_level": 0}
        )
        topic, now = self.connection.topic("raw"), int(time.time() * 1000)
        for number in numbers:
            producer.produce(
                topic,
                self._message(number),
                partition=0,
                timestamp=now,
                on_delivery=lambda error, _: self._note(error),
            )
        self._note(producer.flush(300))
        return dict.fromkeys(numbers, now / 1000)

    def _keep_writing(self):
        timing = {"socket.timeout.ms": 2000, "request.timeout.ms": 2000, "message.timeout.ms": 0}
        timing |= {"topic.metadata.refresh.interval.ms": 500, "metadata.max.age.ms": 900_000}
        timing |= {"reconnect.backoff.max.ms": 500, "retry.backoff.max.ms": 200, "linger.ms": 20}
        timing |= {"socket.connection.setup.timeout.ms": 2000, "api.version.request.timeout.ms": 2000}
        settings = {"bootstrap.servers": self.connection.broker, "enable.idempotence": True, "log_level": 0}
        settings |= {"delivery.report.only.error": True, "on_delivery": lambda error, _: self._note(error)}
        producer, topic, last = Producer(settings | timing), self.connection.topic("raw"), time.monotonic()
        while not self._stopping.wait(0.02):
            earlier, last = last, time.monotonic()
            partitions = range(self.first_partition, self.connection.partitions)
            with self._numbering, suppress(BufferError):  # 100,000 are waiting for Kafka to come back
                for _ in range(int((last - earlier) * self.rate)):
                    partition = partitions[self.sent % len(partitions)]
                    producer.produce(topic, self._message(self.sent), partition=partition)
                    self.sent += 1
            producer.poll(0)
        self._note(producer.flush(300))

    def _note(self, error):
        self._error = self._error or error


def timestamps(connection, name):
    """Each partition's timestamps, in seconds. Only tweets count, and not what must be rejected."""
    found = defaultdict(list)
    for messages in read_fast(connection, name):
        for message in messages:
            if message.value().startswith(b"{"):
                found[message.partition()].append(message.timestamp()[1] / 1000)
    return [np.array(times) for times in found.values()]


def read_fast(connection, name):
    """A whole topic, in lists of messages, through a client that shares no code with the worker."""
    settings = {"bootstrap.servers": connection.broker, "group.id": "audit", "enable.auto.commit": False}
    consumer = Consumer(
        settings | {"enable.partition.eof": True, "check.crcs": True, "fetch.queue.backoff.ms": 10}
    )
    try:
        topic = connection.topic(name)
        unread = set(consumer.list_topics(topic, 60).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
        while unread:
            messages = consumer.consume(20_000, 0.1)
            for event in (message for message in messages if message.error()):
                assert event.error().code() == KafkaError._PARTITION_EOF, event.error()
                unread.discard(event.partition())
            if records := [message for message in messages if not message.error()]:
                yield records
    finally:
        consumer.close()
