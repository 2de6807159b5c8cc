"""Follows the alerts topic, and sends each alert to each destination.

The notified topic has a key for each destination, and one for each alert that it was sent. That is
written after the send, so a crash between the two repeats a message and never loses one.
"""

import threading
import time
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

import msgspec
from kafka import KafkaConsumer, KafkaProducer
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import SkipstreamError
from ...core.trends.events import Alert
from ..kafka.connection import Connection, send_all
from ..kafka.deletions import OVERTAKING_SECONDS, Deletions, follow_deletions
from ..kafka.reader import Follower, read_topic
from ..kafka.topics import ensure_topics
from ..logs import log
from ..schemas import decode
from .destination import Destination
from .message import Message, compose
from .outbox import Outbox

_ITSELF = b""  # in place of an alert's key: the destination has been here before
_RECONNECT_SECONDS = 2
_BUSY_MS, _IDLE_MS = 200, 1_000  # the longest wait for an alert, with others to send and without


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
        with connection.consumer(fetch_max_wait_ms=_IDLE_MS) as consumer, connection.producer() as producer:
            self._resume(_alerts(Follower(consumer, [connection.topic("alerts")]).news()), producer)
            starts = [alert.start.timestamp() for box in self._outboxes for alert in box.waiting]
            since = min([time.time(), *starts]) - OVERTAKING_SECONDS
            with follow_deletions(connection, since=since) as deleted:
                log.info("sending the alerts of %s", connection.topic("alerts"))
                while not stop.is_set() or any(box.is_sending for box in self._outboxes):
                    self._turn(consumer, producer, deleted, may_send=not stop.is_set())

    def _turn(
        self, consumer: KafkaConsumer, producer: KafkaProducer, deleted: Deletions, may_send: bool
    ) -> None:
        is_busy = any(box.waiting for box in self._outboxes)
        alerts = _alerts(chain.from_iterable(consumer.poll(_BUSY_MS if is_busy else _IDLE_MS).values()))
        deleted.catch_up()
        for box in self._outboxes:
            for key, alert in alerts.items():
                box.offer(key, alert)
            box.collect(time.monotonic())
            self._save(box, producer)
            if may_send:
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
            send_all(producer, self._connection.topic("notified"), ((prefix + key, None) for key in expired))

    def _save(self, box: Outbox, producer: KafkaProducer) -> None:
        records = ((box.destination.id + b"/" + key, b"1") for key in box.unsaved)
        send_all(producer, self._connection.topic("notified"), records)
        box.unsaved = []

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
