"""The records of the review and feedback topics. Both are keyed by tweet id."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import msgspec

from ...core.modelfile import Label
from ...core.text.batch import pack
from ...core.text.scanner import scan
from ...core.text.tokens import fingerprints
from ...core.tweets.tweet import MAX_TEXT_LENGTH
from ..kafka.connection import Connection
from ..kafka.reader import read_topic

Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)]


class Question(msgspec.Struct, kw_only=True):
    """A tweet that a worker wants labelled, with the model's own guess."""

    format: Literal[1] = 1
    id: str
    text: Text
    lang: str  # of the model that read it
    label: Label
    confidence: float
    priority: float  # by the worker's sampling strategy: the highest is asked first
    model: str


class Feedback(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    id: str | int = ""
    text: Text
    lang: str | None = "en"
    label: Label | None  # None: seen and left unlabelled, which also takes back an earlier label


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
