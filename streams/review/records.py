"""Reading the review and feedback topics."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from ...core.text.batch import pack
from ...core.text.scanner import scan
from ...core.text.tokens import fingerprints
from ..kafka.connection import Connection
from ..kafka.reader import read_topic
from ..schemas import Feedback, Question

Record = TypeVar("Record", Question, Feedback)


def text_keys(texts: Sequence[str]) -> list[int]:
    """What a tweet is known by. Ids will not do: they repeat across files, and copies have their own."""
    return list(fingerprints(scan(pack(texts))).tolist())


def read_latest(connection: Connection, name: str, kind: type[Record]) -> tuple[dict[int, Record], int]:
    """The last record on each text, by its key; and how many records were not of this kind."""
    decoder = msgspec.json.Decoder(kind)
    records, unreadable = [], 0
    for record in read_topic(connection, name):
        try:
            records.append(decoder.decode(record.value or b""))
        except (ValueError, RecursionError):
            unreadable += 1
    return dict(zip(text_keys([record.text for record in records]), records, strict=True)), unreadable
