"""Fills new and changed topics from the labelled posts that Kafka still holds.

Until it has caught up, it alone says which posts are in those topics, and what the workers wrote of them is
passed over. It never overtakes the live reader, so there is one place at which the workers take over again.
"""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import chain
from operator import attrgetter

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from ...core.batch import batch_of, to_texts
from ...core.labels import LABELS
from ...core.model import Model
from ...core.model.labelling import label_batch
from ...core.model.toward import label_toward
from ...core.report.store import HISTORY, Store
from ...core.search.topics import TopicMatcher
from ...core.search.watchlist import WatchList
from ...core.text.scanner import scan
from ...core.tweet import Labelled, Tweet
from ..kafka.connection import PATIENCE_SECONDS, Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import Offsets, assign, end_offsets, read_topic, read_until
from ..schemas import EDIT_HEADER
from ..transport.reader import Record, bulk_consumer
from ..transport.records import raw_timestamp
from .posts import Names, Read, read_posts, rename_topics, store_posts

_ADOPTION_SECONDS = 10  # within which every worker follows a new list
_TURN_SECONDS, _RECORDS_AT_ONCE = 2, 30_000
_PATIENCE_MS = PATIENCE_SECONDS * 1000
_FIELDS = attrgetter(*Tweet.__struct_fields__)


class History:
    """Its place in Kafka is stored with what it found, so after a crash it goes on and repeats nothing."""

    def __init__(self, connection: Connection, store: Store) -> None:
        self._connection, self._store, self._clients = connection, store, ExitStack()
        self.topics: list[str] = []  # those that are being filled
        self.share = 1.0  # that is done, of the records that the live reader has had
        self.names: Names = {}  # for the live reader
        self._firsts: Offsets = {}
        self._ends: Offsets = {}  # records up to these may have been matched against an old list

    def close(self) -> None:
        self._clients.close()

    def follow(self, watch_list: WatchList) -> None:
        """Another new topic starts the unfinished ones again, so that one reading serves them all."""
        store = self._store
        is_new_store = not store.value("SELECT added FROM store") and not store.rows("FROM changes")
        with store.transaction():
            store.note_changes(watch_list, int(time.time()))
            if store.writer.execute("FROM unfilled WHERE attempt IS NULL").fetchall():
                self._begin(is_new_store)
        self._resume()

    def fill(self, live: KafkaConsumer, models: Mapping[str, Model], deleted: Deletions) -> int:
        """Read on for a moment, towards what the `live` reader has stored. Returns the bytes that it kept."""
        if not self.topics:
            return 0
        store, consumer, topic = self._store, self._consumer, self._connection.topic("labelled")
        lasts, deadline, size = self._positions(topic), time.monotonic() + _TURN_SECONDS, 0
        attempt, since = store.rows("SELECT attempt, since FROM unfilled")[0]
        if lasts.keys() - self._firsts.keys():
            self._firsts, done = (
                consumer.beginning_offsets(list(lasts), _PATIENCE_MS),
                self._positions(HISTORY),
            )
            consumer.assign(list(lasts))
            for partition, first in self._firsts.items():
                consumer.seek(partition, max(first, done.get(partition, -1) + 1))
        while self._left(lasts) and time.monotonic() < deadline:
            polled: list[list[Record]] = []
            for partition, records in consumer.poll(timeout_ms=100, max_records=_RECORDS_AT_ONCE).items():
                if _position(consumer, partition) > lasts[partition] + 1:
                    consumer.seek(partition, lasts[partition] + 1)
                polled += filter(None, [[record for record in records if record.offset <= lasts[partition]]])
            if polled:
                wanted = self._wanted(read_posts(chain(*polled)), models, since)
                size += sum(len(record.value or b"") for _, record in wanted)
                with store.transaction():
                    store_posts(store, wanted, deleted, attempt)
                    store.note_positions([(HISTORY, own[-1].partition, own[-1].offset, 0) for own in polled])
        held = sum(max(0, last + 1 - self._firsts[partition]) for partition, last in lasts.items())
        self.share = 1 - self._left(lasts) / max(held, 1)
        if not self._ends and time.monotonic() > self._adopted:
            self._ends = end_offsets(live, [own for own in live.assignment() if own.topic == topic])
        if (
            self.share == 1
            and self._ends
            and all(_position(live, own) >= end for own, end in self._ends.items())
        ):
            store.writer.execute("DELETE FROM unfilled")
            self._resume()
        return size

    def _begin(self, is_new_store: bool) -> None:
        """From the time since which no partition has lost a post, or from 0 if the stream is all there."""
        oldest, now = _oldest_posts(self._connection), int(time.time())
        listed = max(record.timestamp for record in read_topic(self._connection, "watchlist", last=1))
        if is_new_store and all(listed <= millis for millis, _ in oldest):  # the workers always had this list
            self._store.writer.execute("DELETE FROM unfilled")
        first = min((millis // 1000 for millis, _ in oldest), default=now)
        has_older = self._store.rows("FROM quarters WHERE earliest < $first LIMIT 1", first=first)
        starts = [millis // 1000 + 1 for millis, has_lost in oldest if has_lost]
        self._store.begin_history(min(max(starts, default=first if has_older else 0), now))

    def _resume(self) -> None:
        store, listed = self._store, self._store.watch_list().topics
        topics = {name: listed[name] for (name,) in store.rows("SELECT topic FROM unfilled")}
        names = {name: name for name in topics} | dict(store.rows("FROM renames"))
        self.names = {old: None if new in topics else new for old, new in names.items()}
        self.topics, self.share = list(topics), float(not topics)
        self.close()
        if topics:
            self._consumer = self._clients.enter_context(bulk_consumer(self._connection))
            self._matcher, self._adopted = (
                TopicMatcher(WatchList(topics)),
                time.monotonic() + _ADOPTION_SECONDS,
            )
            self._firsts = self._ends = {}

    def _positions(self, name: str) -> dict[TopicPartition, int]:
        """The last offsets in the labelled topic that are stored under this name."""
        found = self._store.rows("SELECT part, last_offset FROM positions WHERE topic = $name", name=name)
        return {TopicPartition(self._connection.topic("labelled"), number): last for number, last in found}

    def _left(self, lasts: Offsets) -> int:
        return sum(max(0, last + 1 - _position(self._consumer, own)) for own, last in lasts.items())

    def _wanted(self, read: Read, models: Mapping[str, Model], since: int) -> Read:
        """The posts in the topics, and every edit: its post may be in them though its new text is not."""
        found, wanted = self._match([post for post, _ in read], models), []
        for row, (post, record) in enumerate(read):
            if EDIT_HEADER in record.headers:
                rename_topics([(post, record)], self.names)
                post.toward = (post.toward or {}) | found.get(row, {})
            elif row in found and (not since or raw_timestamp(record) >= 1000 * since):
                post.toward = found[row]
            else:
                continue
            post.topics = list(post.toward)
            wanted.append((post, record))
        return wanted

    def _match(self, posts: list[Labelled], models: Mapping[str, Model]) -> dict[int, dict[str, str]]:
        """By a post's row, its label toward each of its topics. An empty one stands for its tone.

        A worker's label is kept if the topic's name has had no other meaning. Today's model may not be the
        one that gave the tone, so its label is taken only where it reads the topic apart from the tone.
        """
        batch = batch_of([Tweet(*_FIELDS(post)) for post in posts])
        rows = np.unique(self._matcher.find(scan(to_texts(batch["text"]), for_matching=True), batch)[0])
        found: dict[int, dict[str, str]] = {row: {} for row in rows.tolist()}
        if found:
            labelled = label_batch(models, batch.take(rows))
            tokens = scan(labelled.tokens.batch, for_matching=True)
            mentions = self._matcher.mentions(tokens, posts=labelled.posts)
            labels = label_toward(labelled, mentions).labels
            labels[labels == labelled.labels[mentions.rows]] = -1
            changes = dict(self._store.rows("SELECT topic, count(*) FROM changes GROUP BY topic"))
            for row, number, label in np.column_stack(
                (rows[mentions.rows], mentions.topics, labels)
            ).tolist():
                post, name = posts[row], self.topics[number - 1]
                given = post.toward.get(name) if post.toward and changes[name] == 1 else None
                found[row][name] = given or (LABELS[label] if label >= 0 and post.label else "")
        return found


def _position(consumer: KafkaConsumer, partition: TopicPartition) -> int:
    return consumer.position(partition, _PATIENCE_MS) or 0


def _oldest_posts(connection: Connection) -> list[tuple[int, bool]]:
    """The Unix milliseconds of each partition's first post, and whether Kafka has dropped any before it."""
    found = []
    with connection.consumer(max_partition_fetch_bytes=4_096) as consumer:
        for partition, end in end_offsets(consumer, assign(consumer, connection.topic("labelled"))).items():
            first = consumer.beginning_offsets([partition], _PATIENCE_MS)[partition]
            consumer.assign([partition])
            consumer.seek(partition, first)
            if record := next(read_until(consumer, {partition: end}), None):
                found.append((raw_timestamp(record), first > 0))
    return found
