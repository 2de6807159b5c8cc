"""What the live view knows: the latest of what the workers have published."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from kafka import TopicPartition
from kafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ...core.trends.events import Alert, Trend
from ...core.tweet import Labelled
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions, follow_deletions
from ..kafka.reader import assign, read_until
from ..schemas import SILENT_SECONDS, Report, decode
from ..transport.reader import bulk_consumer

HISTORY = 60  # windows of a topic; also the tweets and alerts kept
_LOOK_BACK = {"metrics": 200, "trends": 20_000, "alerts": HISTORY}  # records
_ANSWER_MS = 5_000
_DELETION_SECONDS = 3_600


class Board:
    def __init__(self) -> None:
        self.feed_said = ""  # the last line in the log of the demo's live feed
        self.outage = ""  # why Kafka cannot be read
        self.reports: dict[str, Report] = {}
        self.trends: dict[str, deque[Trend]] = {}
        self.alerts: list[Alert] = []
        self.tweets: deque[Labelled] = deque(maxlen=HISTORY)

    def take(self, event: Report | Trend | Alert | Labelled) -> None:
        """A trend or an alert that is published again is shown once, as it was last given."""
        if isinstance(event, Report):
            self.reports[event.worker] = event
        elif isinstance(event, Trend):
            history = self.trends.setdefault(event.topic, deque(maxlen=HISTORY))
            if not history or event.end > history[-1].end:
                history.append(event)
            for place, known in enumerate(list(history) if event.revised else ()):
                if (known.start, known.end) == (event.start, event.end):
                    history[place] = event
        elif isinstance(event, Alert):
            by_key = {alert.key: alert for alert in (*self.alerts, event)}
            self.alerts = sorted(by_key.values(), key=lambda alert: alert.end)[-HISTORY:]
        else:
            self.tweets.append(event)

    def forget(self, deleted: Deletions) -> None:
        self.tweets = deque(deleted.remaining(self.tweets), HISTORY)
        for alert in self.alerts:
            alert.examples = deleted.remaining(alert.examples)

    @property
    def workers(self) -> list[Report]:
        alive = time.time() - SILENT_SECONDS
        return [report for report in self.reports.values() if report.time > alive and not report.stopped]

    @property
    def labels(self) -> Counter[str]:
        """Since the running workers started."""
        return sum(
            (Counter({**report.labels, "skipped": report.skipped}) for report in self.workers), Counter()
        )


class Updater:
    """Keeps a board up to date. It reads in no consumer group, and only a few of the labelled tweets."""

    def __init__(self, connection: Connection) -> None:
        self.board = Board()
        self._connection, self._clients = connection, ExitStack()
        self._shown: dict[TopicPartition, int] = {}

    def connect(self) -> None:
        connection = self._connection
        self._events = events = self._clients.enter_context(connection.consumer())
        self._tweets = self._clients.enter_context(connection.consumer(max_partition_fetch_bytes=4096))
        self._names = {connection.topic(name): name for name in (*_LOOK_BACK, "labelled")}
        for source in assign(events, *map(connection.topic, _LOOK_BACK)):
            start = events.beginning_offsets([source], _ANSWER_MS)[source]
            end = events.end_offsets([source], _ANSWER_MS)[source]
            events.seek(source, max(start, end - _LOOK_BACK[self._names[source.topic]]))
        self._shown = dict.fromkeys(assign(self._tweets, connection.topic("labelled")), 0) | self._shown
        self._take_events()
        # While they ran, the workers took older deletions out of the alerts themselves.
        since = max((report.time - _DELETION_SECONDS for report in self.board.reports.values()), default=None)
        self._deleted = self._clients.enter_context(follow_deletions(connection, since, bulk_consumer))

    def close(self) -> None:
        self._clients.close()

    def update(self) -> None:
        """While Kafka is away the board says so, and each call tries again with new clients."""
        try:
            if self.board.outage:
                self.connect()
            self._take_events()
            self._take_latest_tweets()
            self._deleted.catch_up()
            self.board.outage = ""
        except (KafkaError, SkipstreamError) as error:
            self.board.outage = str(error) or type(error).__name__
            self.close()
        self.board.forget(self._deleted)

    def _take_events(self) -> None:
        while polled := self._events.poll(timeout_ms=100, max_records=5_000):
            records = [record for records in polled.values() for record in records]
            for record in records:
                self._take(record.topic, record.value)
            if len(records) < 100:
                break

    def _take_latest_tweets(self) -> None:
        ends = self._tweets.end_offsets(list(self._shown), _ANSWER_MS)
        source = max(ends, key=lambda source: ends[source] - self._shown[source])
        wanted = 2 if self.board.tweets else HISTORY  # after the first screenful, a pace that one can read
        start = max(self._shown[source], ends[source] - wanted)
        if start < ends[source]:
            self._tweets.assign([source])
            self._tweets.seek(source, start)
            for record in read_until(self._tweets, {source: ends[source]}):
                if start <= record.offset < ends[source]:
                    self._take(record.topic, record.value)
        self._shown[source] = ends[source]

    def _take(self, topic: str, value: bytes | None) -> None:
        if event := decode(self._names[topic], value):
            self.board.take(event)


@contextmanager
def follow(connection: Connection) -> Iterator[Updater]:
    """Kafka must be there at the start, so that a wrong address is an error."""
    with closing(Updater(connection)) as updater:
        updater.connect()
        yield updater
