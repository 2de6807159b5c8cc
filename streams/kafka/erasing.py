"""Taking deleted posts' text out of the topics that can outlast the labelled one."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

import msgspec
from kafka import KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord

from ...core.errors import SkipstreamError
from .compaction import ensure_compacted
from .connection import Connection
from .deletions import OVERTAKING_SECONDS, Deletions, OpenConsumer, follow_deletions
from .reader import Follower
from .topics import ERASABLE, ensure_topics

ERASED = "erased"  # the header of each record written here
_SWEEP_SECONDS, _RETRY_SECONDS = 5, 30
_ROLL = b"again"  # the header's value on an erasure that is repeated, to close its segment

log = logging.getLogger(__package__)


class _Holder(msgspec.Struct):
    """A question, a label or an alert, as far as it names posts."""

    id: str | int | None = None
    retweet_of: str | int | None = None
    author_id: str | int | None = None
    examples: "list[_Holder]" = []


class _Held(NamedTuple):
    posts: list[_Holder]
    alert: bytes | None


class Eraser:
    """Follows topics, and replaces each record that holds a deleted post, so that compaction removes it.

    A question or a label is replaced by a tombstone, and an alert by a copy without that example.
    """

    def __init__(self, connection: Connection, consumer: KafkaConsumer, names: Sequence[str]) -> None:
        self._connection = connection
        self._names = {connection.topic(name): name for name in names}
        self._follower = Follower(consumer, list(self._names))
        self._held: dict[tuple[str, bytes | int], _Held] = {}  # by topic, and key or else offset
        self._checked: set[str] = set()  # the topics whose compaction has been seen to
        self._unrolled: dict[str, ConsumerRecord] = {}  # each topic's last erasure, if its segment is open

    def sweep(self, deleted: Deletions) -> None:
        if deleted.is_empty:
            return
        for topic in {topic for topic, _ in self._doomed(deleted)} - self._checked:
            ensure_compacted(self._connection, self._names[topic])
            self._checked.add(topic)
        records = [
            (topic, key, value, b"")
            for (topic, key), value in self._doomed(deleted).items()
            if isinstance(key, bytes)
        ]
        # Kafka never compacts the open segment, and closes it only when a record comes.
        due = [erasure for erasure in self._unrolled.values() if _is_overdue(erasure, time.time() * 1000)]
        if records := [(erasure.topic, erasure.key, erasure.value, _ROLL) for erasure in due] + records:
            with self._connection.producer() as producer:
                sent = [
                    producer.send(topic, value, key, [(ERASED, note)]) for topic, key, value, note in records
                ]
                for delivery in sent:
                    delivery.get()

    def _doomed(self, deleted: Deletions) -> dict[tuple[str, bytes | int], bytes | None]:
        """The records that hold a deleted post now, each with what is to replace it."""
        for record in self._follower.news():
            self._note(record)
        posts = [post for held in self._held.values() for post in held.posts]
        gone = {str(post.id) for post in posts} - {str(post.id) for post in deleted.remaining(posts)}
        return {
            place: held.alert and _without(held.alert, gone)
            for place, held in self._held.items()
            if gone and any(str(post.id) in gone for post in held.posts)
        }

    def _note(self, record: ConsumerRecord) -> None:
        erasure = self._unrolled.get(record.topic)
        if erasure and (erasure.key == record.key or _is_overdue(erasure, record.timestamp)):
            del self._unrolled[record.topic]
        if (ERASED, b"") in record.headers:
            self._unrolled[record.topic] = record
        place = record.topic, record.offset if record.key is None else record.key
        self._held.pop(place, None)
        try:
            holder = msgspec.json.decode(record.value or b"", type=_Holder)
        except (ValueError, RecursionError):
            return
        if self._names[record.topic] == "alerts":
            self._held[place] = _Held(holder.examples, record.value)
        else:
            if holder.id in (None, ""):
                holder.id = (record.key or b"").decode(errors="replace")
            self._held[place] = _Held([holder], None)


def erase_deleted(connection: Connection, deleted: Deletions, *names: str) -> None:
    """One pass over the named topics. It logs what it cannot do, and does not raise."""
    try:
        with _eraser(connection, names) as eraser:
            eraser.sweep(deleted)
    except SkipstreamError as error:
        log.warning("%s", error)


def keep_erasing(connection: Connection, leading: threading.Event, open_consumer: OpenConsumer) -> NoReturn:
    """A worker's thread. One worker is enough, so it erases only while `leading` is set."""
    reported = None
    while True:
        leading.wait()
        try:
            with (
                follow_deletions(connection, time.time() - OVERTAKING_SECONDS, open_consumer) as deleted,
                _eraser(connection, ("review", "feedback", "alerts")) as eraser,
            ):
                while leading.is_set():
                    deleted.catch_up()
                    eraser.sweep(deleted)
                    time.sleep(_SWEEP_SECONDS)
        except SkipstreamError as error:
            if str(error) != reported:
                log.warning("cannot erase deleted posts yet: %s", reported := str(error))
            time.sleep(_RETRY_SECONDS)


@contextmanager
def _eraser(connection: Connection, names: Sequence[str]) -> Iterator[Eraser]:
    ensure_topics(connection, *names)
    with connection.consumer() as consumer:
        yield Eraser(connection, consumer, names)


def _is_overdue(erasure: ConsumerRecord, now_ms: float) -> bool:
    return bool(now_ms > erasure.timestamp + ERASABLE["max.compaction.lag.ms"])


def _without(alert: bytes, gone: set[str]) -> bytes:
    fields = msgspec.json.decode(alert)
    fields["examples"] = [example for example in fields["examples"] if str(example.get("id")) not in gone]
    return msgspec.json.encode(fields)
