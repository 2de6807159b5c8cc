"""Follows the alerts topic, and sends each alert to each destination.

The notified topic has a key for each destination, and one for each alert that it was sent. That is
written after the send, so a crash between the two repeats a message and never loses one.
"""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain

import msgspec
from kafka import KafkaProducer
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import SkipstreamError
from ...core.trends.events import Alert
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions, follow_deletions
from ..kafka.reader import assign, read_topic, read_until
from ..kafka.topics import ensure_topics
from ..logs import log
from ..schemas import decode
from .destination import Destination
from .message import Message, compose
from .outbox import Outbox

_ITSELF = b""  # in place of an alert's key: the destination has been here before
_RECONNECT_SECONDS = 2


class Notifier:
    def __init__(self, connection: Connection, urls: Sequence[str], dashboard: str, gather: float) -> None:
        self._connection, self._dashboard = connection, dashboard.rstrip("/")
        destinations = [Destination(url, number) for number, url in enumerate(dict.fromkeys(urls), 1)]
        self._outboxes = [Outbox(destination, gather) for destination in destinations]

    def test(self) -> list[str]:
        """Send each destination a message now. Returns the names of those that did not take it."""
        message = Message(
            "skipstream can reach you", f"Alerts will come here, with links to {self._dashboard}"
        )
        return [box.destination.name for box in self._outboxes if not box.destination.send(message)]

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. Once started, it waits for Kafka for as long as it takes."""
        ensure_topics(self._connection, "alerts", "notified", "deletions")
        while not stop.is_set():
            try:
                self._follow(stop)
            except SkipstreamError as error:
                log.warning("%s; trying again", error)
                stop.wait(_RECONNECT_SECONDS)

    def _follow(self, stop: threading.Event) -> None:
        connection = self._connection
        with (
            connection.consumer() as consumer,
            connection.producer() as producer,
            follow_deletions(connection) as deleted,
        ):
            partitions = assign(consumer, connection.topic("alerts"))
            self._resume(_alerts(read_until(consumer, consumer.end_offsets(partitions))), producer)
            log.info("sending the alerts of %s", connection.topic("alerts"))
            while not stop.is_set() or any(box.is_sending for box in self._outboxes):
                alerts = _alerts(chain.from_iterable(consumer.poll(timeout_ms=200).values()))
                deleted.catch_up()
                for box in self._outboxes:
                    for key, alert in alerts.items():
                        box.offer(key, alert)
                    box.collect(time.monotonic())
                    self._save(box, producer)
                    if not stop.is_set():
                        box.send_if_due(time.monotonic(), partial(self._compose, deleted))

    def _resume(self, alerts: dict[bytes, Alert], producer: KafkaProducer) -> None:
        stored = {record.key or b"": record.value for record in read_topic(self._connection, "notified")}
        for box in self._outboxes:
            prefix = box.destination.id + b"/"
            keys = {
                key.removeprefix(prefix) for key, kept in stored.items() if kept and key.startswith(prefix)
            }
            box.settled |= keys
            if _ITSELF not in box.settled:  # a new destination is not sent the past
                box.settle([*alerts, _ITSELF])
            for key, alert in alerts.items():
                box.offer(key, alert)
            self._save(box, producer)
            expired = keys - alerts.keys() - {_ITSELF}
            self._write(producer, {prefix + key: None for key in expired})

    def _save(self, box: Outbox, producer: KafkaProducer) -> None:
        self._write(producer, {box.destination.id + b"/" + key: b"1" for key in box.unsaved})
        box.unsaved = []

    def _write(self, producer: KafkaProducer, records: Mapping[bytes, bytes | None]) -> None:
        topic = self._connection.topic("notified")
        for sent in [producer.send(topic, value, key, partition=0) for key, value in records.items()]:
            sent.get()

    def _compose(self, deleted: Deletions, alerts: list[Alert]) -> Message:
        kept = ([example for example in alert.examples if example.id not in deleted] for alert in alerts)
        shown = [
            msgspec.structs.replace(alert, examples=own) for alert, own in zip(alerts, kept, strict=True)
        ]
        return compose(shown, self._dashboard)


def _alerts(records: Iterable[ConsumerRecord]) -> dict[bytes, Alert]:
    return {
        record.key: alert for record in records if record.key and (alert := decode("alerts", record.value))
    }
