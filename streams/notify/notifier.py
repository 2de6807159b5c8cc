"""Follows the alerts topic, and sends each alert to each destination."""

import threading
import time
from collections.abc import Iterable, Sequence
from itertools import chain

from kafka import KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import SkipstreamError
from ...core.trends.events import Alert
from ..kafka.connection import Connection
from ..kafka.deletions import OVERTAKING_SECONDS, Deletions, follow_deletions
from ..kafka.reader import Follower
from ..kafka.settings import refuse_lossy_topics
from ..kafka.topics import ensure_topics, topic_ids
from ..logs import log
from ..schemas import decode
from ..transport.reader import bulk_consumer
from .destination import destinations
from .message import Message
from .notified import Notified
from .outbox import Outbox

_TOPICS = ("alerts", "notified", "deletions")
_RECONNECT_SECONDS = 2
_CHECK_SECONDS = 5  # between looks at the topics' ids
_STOP_SECONDS = 20  # the longest wait for a service's answer, once told to stop
_BUSY_MS, _IDLE_MS = 200, 1_000  # the longest wait for an alert, with others to send and without


class Notifier:
    def __init__(self, connection: Connection, urls: Sequence[str], dashboard: str, gather: float) -> None:
        self._connection, self._dashboard = connection, dashboard.rstrip("/")
        self._outboxes = [Outbox(each, self._dashboard, gather) for each in destinations(urls)]

    def test(self) -> list[str]:
        """Send each destination a message now. Returns the names of those that did not take it."""
        message = Message(
            "skipstream can reach you", f"Alerts will come here, with links to {self._dashboard}"
        )
        return [box.destination.name for box in self._outboxes if not box.destination.send(message).taken]

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. Once started, it waits for Kafka for as long as it takes."""
        ensure_topics(self._connection, *_TOPICS)
        refuse_lossy_topics(self._connection, "notified")
        while not stop.is_set():
            try:
                self._follow(stop)
            except SkipstreamError as error:
                log.warning("%s; trying again", error)
                stop.wait(_RECONNECT_SECONDS)

    def _follow(self, stop: threading.Event) -> None:
        connection = self._connection
        ensure_topics(connection, *_TOPICS)
        ids = self._topic_ids()
        with connection.consumer(fetch_max_wait_ms=_IDLE_MS) as consumer, connection.producer() as producer:
            alerts = _alerts(Follower(consumer, [connection.topic("alerts")]).news())
            notified = Notified(connection, producer)
            notified.restore(self._outboxes, alerts)
            self._offer(alerts)
            starts = [alert.start.timestamp() for box in self._outboxes for alert in box.waiting.values()]
            since = min([time.time(), *starts]) - OVERTAKING_SECONDS
            with follow_deletions(connection, since, bulk_consumer) as deleted:
                log.info("sending the alerts of %s", connection.topic("alerts"))
                self._send_until(stop, consumer, notified, deleted, ids)
            self._finish(notified)

    def _send_until(
        self,
        stop: threading.Event,
        consumer: KafkaConsumer,
        notified: Notified,
        deleted: Deletions,
        ids: dict[str, str],
    ) -> None:
        next_check = 0.0
        while not stop.is_set():
            wait = _BUSY_MS if any(box.waiting for box in self._outboxes) else _IDLE_MS
            self._offer(_alerts(chain.from_iterable(consumer.poll(wait).values())))
            self._collect()
            now = time.monotonic()
            due = [box for box in self._outboxes if box.is_due(now)]
            if not due and now < next_check and not any(box.unsaved for box in self._outboxes):
                continue
            # A client that kept its offsets would skip the first records of a new topic, or wait for ever.
            if self._topic_ids() != ids:
                raise SkipstreamError("Kafka's topics were deleted or made again")
            next_check = now + _CHECK_SECONDS
            deleted.catch_up()
            for box in self._outboxes:
                notified.save(box)
                box.erase(deleted)
            for box in due:
                box.send()

    def _finish(self, notified: Notified) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        while any(box.is_sending for box in self._outboxes) and time.monotonic() < deadline:
            time.sleep(_BUSY_MS / 1000)
            self._collect()
            for box in self._outboxes:
                notified.save(box)

    def _offer(self, alerts: dict[bytes, Alert]) -> None:
        for box in self._outboxes:
            box.offer(alerts, time.monotonic())

    def _collect(self) -> None:
        for box in self._outboxes:
            box.collect(time.monotonic())

    def _topic_ids(self) -> dict[str, str]:
        """A new client asks each time, because one that knew a wiped cluster does not recover."""
        if self._connection.embedded:
            return {}
        with self._connection.admin() as admin:
            return topic_ids(admin, self._connection, _TOPICS)


def _alerts(records: Iterable[ConsumerRecord]) -> dict[bytes, Alert]:
    return {
        record.key: alert for record in records if record.key and (alert := decode("alerts", record.value))
    }
