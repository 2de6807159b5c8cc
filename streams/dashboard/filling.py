"""Fills the store from Kafka. Its places in the topics are stored with what it read, in one transaction."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import duckdb
import pyarrow as pa
from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import ModelError, SkipstreamError
from ...core.labels import LABELS
from ...core.trends.watchlist import WatchList
from ...core.tweet import account_of
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import assign
from ..kafka.records import OFFSET_HEADER, raw_timestamp
from ..schemas import decode
from ..trends.watchlist import get_watch_list
from .models import Models
from .periods import LAST_SECOND
from .store import ARRIVING, Store
from .tables import SKIPPED

FOLLOWED = ("labelled", "alerts", "feedback")
_BATCH_SECONDS, _BATCH_RECORDS, _BATCH_BYTES = 1, 30_000, 16 << 20
_PATIENCE_MS = 15_000
_PRUNE_SECONDS, _PRUNE_RECORDS = 60, 500_000
_ASSIGN_SECONDS = 10  # between looks for partitions that were added
_LABEL_NUMBERS = {label: number for number, label in enumerate(LABELS)}

log = logging.getLogger(__name__)


class Limits(NamedTuple):
    seconds: float
    size: int  # bytes


class Filler(threading.Thread):
    """While Kafka is away or the disk is full it says so in `problem`, and tries again."""

    def __init__(self, connection: Connection, store: Store, models: Models, limits: Limits) -> None:
        super().__init__(daemon=True)
        self._connection, self._store, self._models, self._limits = connection, store, models, limits
        self._ends: dict[str, int] = {}
        self._pruned, self._unpruned = 0.0, 0
        self.watch_list = WatchList()
        self.problem = ""
        self.ready = threading.Event()  # nothing in the store has been deleted since it was last open
        self.stopping = threading.Event()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._follow()
            except (SkipstreamError, duckdb.OperationalError) as error:
                if self.problem != (problem := f"No new tweets are coming in: {error}"):
                    log.warning(problem)
                self.problem = problem
                self.stopping.wait(2)

    def _follow(self) -> None:
        with (
            self._connection.consumer() as consumer,
            self._connection.consumer() as for_deletions,
            self._connection.consumer() as for_ends,
        ):
            self.deleted = deleted = Deletions(for_deletions, self._connection.topic("deletions"))
            resumed: dict[TopicPartition, tuple[int, int]] = {}
            assigned = 0.0
            while not self.stopping.is_set():
                if time.time() > assigned + _ASSIGN_SECONDS:
                    resumed |= self._assign(consumer)
                    assigned = time.time()
                records = list(self._poll(consumer, resumed)) if self.ready.is_set() else []
                self._follow_settings(for_ends)
                for piece in deleted.pieces():
                    with self._store.transaction():
                        self._store.delete(piece, deleted.among)
                self._add(records, deleted)
                self._prune(len(records))
                self.problem = ""
                self.ready.set()

    def _assign(self, consumer: KafkaConsumer) -> dict[TopicPartition, tuple[int, int]]:
        """Go back to the last record that was stored from each partition, and return its offset and time."""
        before = set(consumer.assignment())
        partitions = set(assign(consumer, *map(self._connection.topic, FOLLOWED)))
        if partitions == before:
            return {}
        stored = {
            TopicPartition(topic, number): (offset, stamp)
            for topic, number, offset, stamp in self._store.rows("FROM positions")
        }
        for partition in partitions & stored.keys():
            consumer.seek(partition, stored[partition][0])
        return stored

    def _poll(
        self, consumer: KafkaConsumer, resumed: dict[TopicPartition, tuple[int, int]]
    ) -> Iterator[ConsumerRecord]:
        deadline, count, size = time.monotonic() + _BATCH_SECONDS, 0, 0
        while time.monotonic() < deadline and count < _BATCH_RECORDS and size < _BATCH_BYTES:
            polled = consumer.poll(timeout_ms=100, max_records=_BATCH_RECORDS)
            for partition, records in polled.items():
                offset, stamp = resumed.pop(partition, (-1, 0))
                if records[0].offset == offset and records[0].timestamp != stamp:
                    consumer.seek_to_beginning(partition)  # the topic is a new one of the same name
                    continue
                yield from records[records[0].offset == offset :]
                count += len(records)
                size += sum(record.serialized_value_size for record in records)
            # A fetch costs much the same however little it brings, so rest once caught up.
            if all((consumer.highwater(each) or 0) <= last.offset + 1 for each, (*_, last) in polled.items()):
                self.stopping.wait(0.1)

    def _add(self, records: list[ConsumerRecord], deleted: Deletions) -> None:
        if not records:
            return
        by_topic = defaultdict(list)
        for record in records:
            by_topic[record.topic].append(record)
        labelled, alerts, feedback = (by_topic[self._connection.topic(name)] for name in FOLLOWED)
        with self._store.transaction():
            if len(arriving := _arriving(labelled, deleted)):
                self._store.add(arriving)
            for alert in filter(None, (decode("alerts", record.value) for record in alerts)):
                self._store.add_alert(alert)
            answers = filter(None, (decode("feedback", record.value) for record in feedback))
            if labels := {answer.text: _LABEL_NUMBERS.get(answer.label) for answer in answers}:
                self._store.correct(labels, int(time.time()))
            for last in {(record.topic, record.partition): record for record in records}.values():
                self._store.note_position(last.topic, last.partition, last.offset, last.timestamp)

    def _follow_settings(self, consumer: KafkaConsumer) -> None:
        """The watch list and the models are read again when their topics grow."""
        for name in ("watchlist", "models"):
            (partition,) = assign(consumer, self._connection.topic(name))
            end = consumer.end_offsets([partition], _PATIENCE_MS)[partition]
            if end == self._ends.get(name):
                continue
            if name == "models":
                with suppress(ModelError):  # a damaged model is no reason to stop storing tweets
                    self._models.refresh()
            else:
                self.watch_list = get_watch_list(self._connection) or WatchList()
                with self._store.transaction():
                    self._store.note_changes(self.watch_list, int(time.time()))
            self._ends[name] = end

    def _prune(self, added: int) -> None:
        self._unpruned += added
        if time.time() > self._pruned + _PRUNE_SECONDS or self._unpruned > _PRUNE_RECORDS:
            self._store.prune(max(0, int(time.time() - self._limits.seconds)), self._limits.size)
            self._pruned, self._unpruned = time.time(), 0


def _arriving(records: list[ConsumerRecord], deleted: Deletions) -> pa.Table:
    """Records that no worker wrote are passed over."""
    read = [(tweet, record) for record in records if (tweet := decode("labelled", record.value))]
    tweets = [tweet for tweet, _ in read]
    gone = deleted.among(ids := [tweet.id for tweet in tweets])
    columns = {
        "millis": [min(max(raw_timestamp(record), 0), 1000 * LAST_SECOND - 1) for _, record in read],
        "origin": [f"{record.partition} {dict(record.headers).get(OFFSET_HEADER)}" for _, record in read],
        "id": ids,
        "author": list(map(account_of, ids)),
        "text": [tweet.text for tweet in tweets],
        "lang": [tweet.lang for tweet in tweets],
        "label": [_LABEL_NUMBERS.get(tweet.label, SKIPPED) for tweet in tweets],
        "confidence": [tweet.confidence for tweet in tweets],
        "model": [tweet.model for tweet in tweets],
        "topics": [tweet.topics for tweet in tweets],
        "deleted": [id in gone for id in ids],
    }
    return pa.table(columns, schema=ARRIVING)
