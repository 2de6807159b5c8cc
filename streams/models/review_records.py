"""Reading the review and feedback topics."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

import msgspec
from kafka import KafkaConsumer

from ...core.training.asking import Subject
from ...core.training.examples import text_keys
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import Follower
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question, decode
from ..transport.reader import bulk_consumer

Record = TypeVar("Record", Question, Feedback)


class Held(NamedTuple, Generic[Record]):
    key: bytes | None  # in Kafka
    subject: Subject
    record: Record


class Records(Generic[Record]):
    """A copy of the review or the feedback topic, as of the last `catch_up`."""

    def __init__(self, consumer: KafkaConsumer, topic: str, name: str) -> None:
        self._follower, self._name = Follower(consumer, [topic]), name
        self.held: list[Held[Record]] = []  # in order; it only grows, until a tombstone makes a new list
        self.unreadable = 0
        self.catch_up()

    def catch_up(self) -> None:
        news = list(self._follower.news())
        tombstones = {each.key: each.offset for each in news if each.key and each.value is None}
        if tombstones:
            self.held = [each for each in self.held if each.key not in tombstones]
        kept = [each for each in news if each.offset > tombstones.get(each.key, -1)]
        keyed = [(each.key, record) for each in kept if (record := decode(self._name, each.value))]
        for (key, record), subject in zip(keyed, subjects([record for _, record in keyed]), strict=True):
            record.id = str(record.id) or (key or b"").decode(errors="replace")
            self.held.append(Held(key, subject, record))
        self.unreadable += len(kept) - len(keyed)

    def standing(self, deleted: Deletions | None = None) -> list[tuple[Subject, Record]]:
        """Oldest first, less deleted posts and the records that a later one has replaced."""
        held = self.held
        if deleted and not deleted.is_empty:
            remaining = {record.id for record in deleted.remaining(each.record for each in held)}
            held = [each for each in held if each.record.id in remaining]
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


def subjects(records: Sequence[Question | Feedback]) -> list[Subject]:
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
