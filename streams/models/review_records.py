"""Reading the review and feedback topics."""

from typing import TypeVar

from ...core.training.examples import text_keys
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import read_topic
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question, decode

Record = TypeVar("Record", Question, Feedback)


def read_records(
    connection: Connection, name: str, kind: type[Record]
) -> tuple[list[tuple[bytes | None, Record]], int]:
    """The keys and records that no tombstone follows, in order; and how many were not of this kind."""
    ensure_topics(connection, name)
    records = list(read_topic(connection, name))
    tombstones = {record.key: record.offset for record in records if record.key and record.value is None}
    standing = [record for record in records if record.offset > tombstones.get(record.key, -1)]
    keyed = [
        (record.key, post) for record in standing if isinstance(post := decode(name, record.value), kind)
    ]
    return keyed, len(standing) - len(keyed)


def read_latest(
    connection: Connection, name: str, kind: type[Record], deleted: Deletions | None = None
) -> tuple[dict[tuple[int, str | None], Record], int]:
    """The last record on each text key and topic, less deleted posts; and how many were not of this kind."""
    keyed, unreadable = read_records(connection, name, kind)
    for key, record in keyed:
        record.id = str(record.id) or (key or b"").decode(errors="replace")
    records = [record for _, record in keyed]
    records = deleted.remaining(records) if deleted else records
    by_text = zip(text_keys([record.text for record in records]), records, strict=True)
    return {(key, getattr(record, "topic", None)): record for key, record in by_text}, unreadable
