"""Reading the review and feedback topics."""

from collections import defaultdict
from typing import TypeVar

import msgspec

from ...core.training.examples import text_keys
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import read_topic
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question

Record = TypeVar("Record", Question, Feedback)


def read_records(
    connection: Connection, name: str, kind: type[Record]
) -> tuple[list[tuple[bytes | None, Record]], int]:
    """The keys and records that no tombstone follows, in order; and how many were not of this kind."""
    ensure_topics(connection, name)
    decoder, unreadable = msgspec.json.Decoder(kind), 0
    by_key: dict[bytes | None, list[tuple[int, Record]]] = defaultdict(list)
    for place, record in enumerate(read_topic(connection, name)):
        if record.value is None and record.key is not None:
            by_key.pop(record.key, None)
            continue
        try:
            by_key[record.key].append((place, decoder.decode(record.value or b"")))
        except (ValueError, RecursionError):
            unreadable += 1
    placed = {place: (key, record) for key, own in by_key.items() for place, record in own}
    return [placed[place] for place in sorted(placed)], unreadable


def read_latest(
    connection: Connection, name: str, kind: type[Record], deleted: Deletions | None = None
) -> tuple[dict[int, Record], int]:
    """The last record on each text, by its key, less deleted posts; and how many were not of this kind."""
    keyed, unreadable = read_records(connection, name, kind)
    ids = [str(record.id) or (key or b"").decode(errors="replace") for key, record in keyed]
    gone = deleted.among(ids) if deleted else set()
    records = [record for id, (_, record) in zip(ids, keyed, strict=True) if id not in gone]
    return dict(zip(text_keys([record.text for record in records]), records, strict=True)), unreadable
