"""Reading the review and feedback topics."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Generic, TypeVar

import msgspec
from kafka import KafkaConsumer

from ...core.training.examples import text_keys
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import Follower
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question, decode
from ..transport.reader import bulk_consumer

Record = TypeVar("Record", Question, Feedback)
Subject = tuple[int, str | None]  # what a label is about: a text's key, and a topic or None for the tone


class Records(Generic[Record]):
    """A copy of the review or the feedback topic, as of the last `catch_up`."""

    def __init__(self, consumer: KafkaConsumer, topic: str, name: str) -> None:
        self._follower, self._name = Follower(consumer, [topic]), name
        # The records that no tombstone follows, with their Kafka keys.
        self._held: list[tuple[bytes | None, Subject, Record]] = []
        self.read = self.unreadable = 0
        self.catch_up()

    def catch_up(self) -> None:
        news = list(self._follower.news())
        tombstones = {each.key: each.offset for each in news if each.key and each.value is None}
        if tombstones:
            self._held = [held for held in self._held if held[0] not in tombstones]
        kept = [each for each in news if each.offset > tombstones.get(each.key, -1)]
        keyed = [(each.key, record) for each in kept if (record := decode(self._name, each.value))]
        for (key, record), subject in zip(keyed, subjects(record for _, record in keyed), strict=True):
            record.id = str(record.id) or (key or b"").decode(errors="replace")
            self._held.append((key, subject, record))
        self.read += len(news)
        self.unreadable += len(kept) - len(keyed)

    def standing(self, deleted: Deletions | None = None) -> list[tuple[Subject, Record]]:
        """Oldest first, less deleted posts and the records that a later one has replaced."""
        held = self._held
        if deleted and not deleted.is_empty:
            remaining = {record.id for record in deleted.remaining(record for *_, record in held)}
            held = list(compress(held, (record.id in remaining for *_, record in held)))
        last = {
            (subject, record.random, getattr(record, "reviewer", "")): place
            for place, (_, subject, record) in enumerate(held)
        }
        return [held[place][1:] for place in sorted(last.values())]

    def latest(self, deleted: Deletions | None = None) -> dict[Subject, Record]:
        """The last label on each subject. Correcting a post that was drawn at random leaves it `random`."""
        latest: dict[Subject, Record] = {}
        for subject, record in self.standing(deleted):
            earlier = latest.get(subject)
            if not (earlier and earlier.label):
                latest[subject] = record
            elif record.label:
                latest[subject] = msgspec.structs.replace(record, random=record.random or earlier.random)
        return latest


def subjects(records: Iterable[Question | Feedback]) -> list[Subject]:
    records = list(records)
    keys = text_keys([record.text for record in records])
    return [(key, record.topic) for key, record in zip(keys, records, strict=True)]


@contextmanager
def following(connection: Connection, name: str, kind: type[Record]) -> Iterator[Records[Record]]:
    ensure_topics(connection, name)
    with bulk_consumer(connection) as consumer:
        yield Records(consumer, connection.topic(name), name)


def read_latest(
    connection: Connection, name: str, kind: type[Record], deleted: Deletions | None = None
) -> tuple[dict[Subject, Record], int]:
    """As `Records.latest`; and how many records were not of this kind."""
    with following(connection, name, kind) as records:
        return records.latest(deleted), records.unreadable
