"""Fills the store from Kafka. Its places in the topics are stored with what it read, in one transaction."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
from kafka import KafkaConsumer, TopicPartition

from ...core.errors import ModelError, SkipstreamError
from ...core.labels import LABELS
from ...core.report.periods import LAST_SECOND
from ...core.report.store import ARRIVING, Store
from ...core.report.tables import SKIPPED
from ...core.search.watchlist import WatchList
from ...core.tweet import account_of
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import assign
from ..kafka.watchlist import get_watch_list
from ..schemas import EDIT_HEADER, decode
from ..transport.reader import Record, bulk_consumer
from ..transport.records import OFFSET_HEADER, raw_timestamp
from .models import Models

FOLLOWED = ("labelled", "alerts", "feedback")
_BATCH_SECONDS, _BATCH_RECORDS, _BATCH_BYTES = 1, 30_000, 16 << 20
_WAIT_MS, _PATIENCE_MS = 500, 15_000  # for a record, and for Kafka
_REST_SECONDS = 0.25
_PRUNE_SECONDS, _PRUNE_RECORDS = 60, 500_000
_ASSIGN_SECONDS = 10  # between looks for partitions that were added
_LABEL_NUMBERS = {label: number for number, label in enumerate(LABELS)}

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
            bulk_consumer(self._connection, fetch_max_wait_ms=_WAIT_MS) as consumer,
            bulk_consumer(self._connection) as for_deletions,
            self._connection.consumer() as for_ends,
        ):
            deleted = Deletions(for_deletions, self._connection.topic("deletions"))
            resumed: Positions = {}
            assigned = 0.0
            while not self.stopping.is_set():
                if time.time() > assigned + _ASSIGN_SECONDS:
                    resumed |= self._assign(consumer)
                    assigned = time.time()
                records = self._poll(consumer, resumed) if self.ready.is_set() else {}
                self._follow_settings(for_ends)
                for piece in deleted.pieces():
                    with self._store.transaction():
                        self._store.delete(piece, deleted.among)
                self._add(records, deleted)
                self._prune(sum(map(len, records.values())))
                self.deleted, self.problem = deleted, ""
                self.ready.set()

    def _assign(self, consumer: KafkaConsumer) -> Positions:
        """Go back to the last record that was stored from each partition, and return those."""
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

    def _poll(self, consumer: KafkaConsumer, resumed: Positions) -> Polled:
        """What is new, for one transaction. A partition leaves `resumed` with its first record."""
        gathered: Polled = defaultdict(list)
        deadline, count, size = time.monotonic() + _BATCH_SECONDS, 0, 0
        while time.monotonic() < deadline and count < _BATCH_RECORDS and size < _BATCH_BYTES:
            polled = consumer.poll(timeout_ms=_WAIT_MS, max_records=_BATCH_RECORDS)
            for partition, records in polled.items():
                offset, stamp = resumed.pop(partition, (-1, 0))
                if records[0].offset == offset and records[0].timestamp != stamp:
                    consumer.seek_to_beginning(partition)  # the topic is a new one of the same name
                elif new := records[1:] if records[0].offset == offset else records:
                    gathered[partition] += new
                    count += len(new)
                    size += sum(len(record.value or b"") for record in new)
            # A fetch costs much the same however little it brings, so rest once caught up.
            if polled and all(_is_at_end(consumer, partition) for partition in polled):
                self.stopping.wait(_REST_SECONDS)
        return gathered

    def _add(self, polled: Polled, deleted: Deletions) -> None:
        if not polled:
            return
        by_topic: dict[str, list[Record]] = defaultdict(list)
        for partition, records in polled.items():
            by_topic[partition.topic] += records
        labelled, alerts, feedback = (by_topic[self._connection.topic(name)] for name in FOLLOWED)
        edits = [record for record in labelled if EDIT_HEADER in record.headers]
        posts = [record for record in labelled if EDIT_HEADER not in record.headers] if edits else labelled
        with self._store.transaction():
            if len(arriving := _arriving(posts, deleted)):
                self._store.add(arriving)
            if edits:
                self._store.edit(_arriving(edits, deleted))
            for alert in filter(None, (decode("alerts", record.value) for record in alerts)):
                self._store.add_alert(alert)
            answers = filter(None, (decode("feedback", record.value) for record in feedback))
            if labels := {answer.text: _LABEL_NUMBERS.get(answer.label) for answer in answers}:
                self._store.correct(labels, int(time.time()))
            lasts = (records[-1] for records in polled.values())
            self._store.note_positions([(r.topic, r.partition, r.offset, r.timestamp) for r in lasts])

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


def _is_at_end(consumer: KafkaConsumer, partition: TopicPartition) -> bool:
    return bool((consumer.highwater(partition) or 0) <= (consumer.position(partition, _PATIENCE_MS) or 0))


def _arriving(records: list[Record], deleted: Deletions) -> pa.Table:
    """Records that no worker wrote are passed over."""
    read = [(tweet, record) for record in records if (tweet := decode("labelled", record.value))]
    tweets = [tweet for tweet, _ in read]
    gone = deleted.among(ids := [tweet.id for tweet in tweets])
    millis = np.array([raw_timestamp(record) for _, record in read], np.int64)
    columns = {
        "millis": millis.clip(0, 1000 * LAST_SECOND - 1),
        "origin": [f"{record.partition} {dict(record.headers).get(OFFSET_HEADER)!r}" for _, record in read],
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
