"""What the live view knows: the latest of what the workers have published."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import KafkaConsumer

from ...core.trends.events import Alert, Trend
from ...core.tweet import Labelled
from ..kafka.connection import Connection
from ..kafka.reader import assign, read_until
from ..schemas import Report, decode

HISTORY = 60  # windows of a topic; also the tweets and alerts kept
SILENT_SECONDS = 10  # after which a worker is taken for dead
_LOOK_BACK = {"metrics": 200, "trends": 20_000, "alerts": HISTORY}  # records


class Board:
    def __init__(self) -> None:
        self.feed_said = ""  # the last line in the log of the demo's live feed
        self.reports: dict[str, Report] = {}
        self.trends: dict[str, deque[Trend]] = {}
        self.alerts: deque[Alert] = deque(maxlen=HISTORY)
        self.tweets: deque[Labelled] = deque(maxlen=HISTORY)

    def take(self, event: Report | Trend | Alert | Labelled) -> None:
        """Trends and alerts that were published again after a crash are dropped."""
        if isinstance(event, Report):
            self.reports[event.worker] = event
        elif isinstance(event, Trend):
            history = self.trends.setdefault(event.topic, deque(maxlen=HISTORY))
            if not history or event.end > history[-1].end:
                history.append(event)
        elif isinstance(event, Alert):
            if all((a.topic, a.start, a.kind) != (event.topic, event.start, event.kind) for a in self.alerts):
                self.alerts.append(event)
        else:
            self.tweets.append(event)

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


class Follower:
    """Keeps a board up to date. It reads in no consumer group, and only a few of the labelled tweets."""

    def __init__(self, connection: Connection, events: KafkaConsumer, tweets: KafkaConsumer) -> None:
        self.board = Board()
        self._events, self._tweets = events, tweets
        sources = {source: name for name in _LOOK_BACK for source in assign(events, connection.topic(name))}
        events.assign(list(sources))
        for source, name in sources.items():
            start, end = events.beginning_offsets([source])[source], events.end_offsets([source])[source]
            events.seek(source, max(start, end - _LOOK_BACK[name]))
        self._shown = dict.fromkeys(assign(tweets, connection.topic("labelled")), 0)

    def update(self) -> None:
        while polled := self._events.poll(timeout_ms=100, max_records=5_000):
            records = [record for records in polled.values() for record in records]
            for record in records:
                self._take(record.topic, record.value)
            if len(records) < 100:
                break
        self._take_latest_tweets()

    def _take_latest_tweets(self) -> None:
        ends = self._tweets.end_offsets(list(self._shown))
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
        if event := decode(topic.rpartition(".")[2], value):
            self.board.take(event)


@contextmanager
def follow(connection: Connection) -> Iterator[Follower]:
    with connection.consumer() as events, connection.consumer(max_partition_fetch_bytes=4096) as tweets:
        yield Follower(connection, events, tweets)
