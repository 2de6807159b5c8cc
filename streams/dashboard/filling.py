"""Fills the store from Kafka. Its places in the topics are stored with what it read, in one transaction."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from typing import Any, NamedTuple

import duckdb
from kafka import KafkaConsumer, TopicPartition

from ...core.errors import ModelError, SkipstreamError
from ...core.report.store import FULL, Answer, Store
from ...core.search.watchlist import ALL, WatchList
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import assign
from ..kafka.topics import ensure_topics, topic_ids
from ..kafka.watchlist import get_watch_list
from ..schemas import Feedback, decode
from ..transport.reader import Record, bulk_consumer
from .history import History
from .models import Models
from .posts import LABEL_NUMBERS, read_posts, rename_topics, store_posts

_STORED = ("labelled", "alerts", "feedback")
_FOLLOWED = (*_STORED, "deletions", "watchlist", "models")
_BATCH_SECONDS, _BATCH_RECORDS, _BATCH_BYTES = 1, 30_000, 16 << 20
_WAIT_MS, _PATIENCE_MS = 500, 15_000  # for a record, and for Kafka
_REST_SECONDS = 0.25
_GLANCE_SECONDS = 0.05  # at live records, while a history is behind
_PRUNE_SECONDS = 60
_MEASURED_SHARE = 0.01  # of the size limit: the files are measured each time that so much has come in
_LOOK_SECONDS = 5  # between looks for partitions that were added, and topics that were made again
_SLOW_SECONDS, _STALLED_SECONDS = 10, 900  # without a finished turn
_FAULTS = (
    SkipstreamError,
    OSError,
    duckdb.OperationalError,
    duckdb.FatalException,
    duckdb.ConnectionException,
)

log = logging.getLogger(__name__)

Positions = dict[TopicPartition, tuple[int, int]]  # the offset and the timestamp of a record in each
Polled = dict[TopicPartition, list[Record]]


class Limits(NamedTuple):
    seconds: float
    size: int  # bytes


class Filler(threading.Thread):
    """While Kafka is away or the disk is full it says so in `problem`, and tries again."""

    def __init__(self, connection: Connection, store: Store, models: Models, limits: Limits) -> None:
        super().__init__(daemon=True)
        self._connection, self._store, self._models, self._limits = connection, store, models, limits
        self._pruned, self._pruned_size, self._unmeasured = 0.0, 0, 0
        self._fault, self._turned = "", time.monotonic()
        self.watch_list = store.watch_list()
        self._history = History(connection, store)
        self.deleted: Deletions | None = None  # until Kafka has answered
        self.tried = threading.Event()  # the deletions so far are applied, or Kafka could not give them
        self.stopping = threading.Event()

    @property
    def problem(self) -> str:
        """Why the store is not being filled, if it is not."""
        is_slow = time.monotonic() > self._turned + _SLOW_SECONDS
        if cause := self._fault or ("still waiting for Kafka or the disk" if is_slow else ""):
            return f"No new tweets or deletions are coming in: {cause}"
        return ""

    @property
    def history(self) -> dict[str, Any] | None:
        """The `topics` that are being filled from Kafka's older posts, and the share that is `done`."""
        topics = self._history.topics
        return {"topics": topics, "done": self._history.share} if topics else None

    @property
    def is_stalled(self) -> bool:
        """Waiting for Kafka is no stall, because each try ends in a fault."""
        return time.monotonic() > self._turned + _STALLED_SECONDS

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._follow()
            except _FAULTS as error:
                self._end_turn(str(error).partition("\n")[0])
                with suppress(*_FAULTS):
                    if not isinstance(error, SkipstreamError):
                        self._store.reopen()
                    self._prune()
                self.stopping.wait(2)

    def _end_turn(self, fault: str) -> None:
        before, self._fault, self._turned = self._fault, fault, time.monotonic()
        if fault and fault != before:
            log.warning(self.problem)
        self.tried.set()

    def _follow(self) -> None:
        """Until it is time to stop, or until a topic is no longer the one that was being read."""
        ensure_topics(self._connection, *_FOLLOWED, "review")
        with (
            self._connection.admin() as admin,
            bulk_consumer(self._connection, fetch_max_wait_ms=_WAIT_MS) as consumer,
            bulk_consumer(self._connection) as for_deletions,
            self._connection.consumer() as for_ends,
            closing(self._history),
        ):
            ids = topic_ids(admin, self._connection, _FOLLOWED)
            deleted = Deletions(for_deletions, self._connection.topic("deletions"))
            self._apply_deletions(deleted)
            self.deleted = deleted
            with self._store.transaction():
                self._store.note_topic_ids(ids)
            ends: dict[str, int] = {}
            self._follow_settings(for_ends, ends)
            self.tried.set()
            resumed, looked = self._assign(consumer), time.monotonic()
            while not self.stopping.is_set():
                records = self._poll(consumer, resumed)
                self._follow_settings(for_ends, ends)
                self._apply_deletions(deleted)
                self._add(records, deleted)
                self._unmeasured += self._history.fill(consumer, self._models.active, deleted)
                self._prune()
                self._end_turn("")
                if time.monotonic() > looked + _LOOK_SECONDS:
                    if topic_ids(admin, self._connection, _FOLLOWED) != ids:
                        raise SkipstreamError("Kafka's topics were deleted or made again")
                    resumed |= self._assign(consumer)
                    looked = time.monotonic()
            self._apply_deletions(deleted)

    def _apply_deletions(self, deleted: Deletions) -> None:
        """Erasing text needs no room, so on a full disk every piece is still tried."""
        failure = None
        for piece in deleted.pieces():
            try:
                with self._store.transaction():
                    self._store.delete(piece, deleted.among)
            except duckdb.OperationalError as error:
                failure = error
            self._turned = time.monotonic()
        if failure:
            raise failure

    def _assign(self, consumer: KafkaConsumer) -> Positions:
        """Go back to the last record that was stored from each partition, and return those."""
        before = set(consumer.assignment())
        partitions = set(assign(consumer, *map(self._connection.topic, _STORED)))
        if partitions == before:
            return {}
        stored = {
            TopicPartition(topic, number): (offset, stamp)
            for topic, number, offset, stamp in self._store.rows("FROM positions")
        }
        for partition in partitions & stored.keys():
            consumer.seek(partition, stored[partition][0])
        return stored

    def _poll(self, consumer: KafkaConsumer, resumed: Positions) -> Polled:
        """What is new, for one transaction. A partition leaves `resumed` with its first record."""
        gathered: Polled = defaultdict(list)
        is_brief = self._history.share < 1
        deadline, count, size = time.monotonic() + (_GLANCE_SECONDS if is_brief else _BATCH_SECONDS), 0, 0
        most = min(_BATCH_BYTES, (1 - FULL) * self._limits.size / 2)
        while time.monotonic() < deadline and count < _BATCH_RECORDS and size < most:
            polled = consumer.poll(timeout_ms=10 if is_brief else _WAIT_MS, max_records=_BATCH_RECORDS)
            for partition, records in polled.items():
                last = resumed.pop(partition, None)
                if last and last != (records[0].offset, records[0].timestamp):
                    consumer.seek_to_beginning(partition)  # it has expired, or the log is another one
                elif new := records[1:] if last else records:
                    gathered[partition] += new
                    count += len(new)
                    size += sum(len(record.value or b"") for record in new)
            # A fetch costs much the same however little it brings, so rest once caught up.
            if polled and not is_brief and all(_is_at_end(consumer, partition) for partition in polled):
                self.stopping.wait(_REST_SECONDS)
        self._unmeasured += size
        return gathered

    def _add(self, polled: Polled, deleted: Deletions) -> None:
        if not polled:
            return
        by_topic: dict[str, list[Record]] = defaultdict(list)
        for partition, records in polled.items():
            by_topic[partition.topic] += records
        labelled, alerts, feedback = (by_topic[self._connection.topic(name)] for name in _STORED)
        with self._store.transaction():
            store_posts(self._store, rename_topics(read_posts(labelled), self._history.names), deleted)
            for alert in filter(None, (decode("alerts", record.value) for record in alerts)):
                alert.topic = self._history.names.get(alert.topic) or alert.topic
                self._store.add_alert(alert)
            if answers := [_answer(given) for each in feedback if (given := decode("feedback", each.value))]:
                self._store.correct(answers, int(time.time()))
            lasts = (records[-1] for records in polled.values())
            self._store.note_positions([(r.topic, r.partition, r.offset, r.timestamp) for r in lasts])

    def _follow_settings(self, consumer: KafkaConsumer, ends: dict[str, int]) -> None:
        """The watch list and the models are read again when their topics grow."""
        for name in ("watchlist", "models"):
            (partition,) = assign(consumer, self._connection.topic(name))
            end = consumer.end_offsets([partition], _PATIENCE_MS)[partition]
            if end == ends.get(name):
                continue
            if name == "models":
                with suppress(ModelError):  # a damaged model is no reason to stop storing tweets
                    self._models.refresh()
            else:
                self.watch_list = watch_list = get_watch_list(self._connection) or WatchList()
                self._history.follow(watch_list)
            ends[name] = end

    def _prune(self) -> None:
        """Every minute, and as soon as the files near their limit."""
        is_due = time.time() > self._pruned + _PRUNE_SECONDS
        if self._unmeasured > _MEASURED_SHARE * self._limits.size:
            # Counts are dropped only by age, so they alone can keep a small store over its limit.
            is_due |= self._store.size() > max(FULL * self._limits.size, 1.05 * self._pruned_size)
            self._unmeasured = 0
        if is_due:
            self._pruned = time.time()
            self._store.prune(max(0, int(time.time() - self._limits.seconds)), self._limits.size)
            self._pruned_size = self._store.size()


def _is_at_end(consumer: KafkaConsumer, partition: TopicPartition) -> bool:
    return bool((consumer.highwater(partition) or 0) <= (consumer.position(partition, _PATIENCE_MS) or 0))


def _answer(given: Feedback) -> Answer:
    label = LABEL_NUMBERS.get(given.label or "")
    return Answer(str(given.id), given.text, given.topic or ALL, label, given.random, given.reviewer)
