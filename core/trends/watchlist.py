"""The watch list: named topics in a TOML file."""

import tomllib
from hashlib import blake2b
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from ..errors import SkipstreamError
from ..text.phrases import PhraseMatcher

ALL = "all"  # the topic that every tweet is in
MAX_TOPICS = 1_000
MAX_NAME_LENGTH = 64
MAX_FILE_BYTES = 1 << 20

Term = Annotated[str, Meta(min_length=1, max_length=200)]


class Topic(msgspec.Struct, forbid_unknown_fields=True):
    """A tweet is in the topic if it has one of `terms` and none of `exclude`."""

    terms: Annotated[list[Term], Meta(min_length=1)]
    exclude: list[Term] = []

    def __post_init__(self) -> None:
        for term in self.terms + self.exclude:
            if ", " in term:
                raise ValueError(f"{term!r} looks like several terms: give each its own quotes")


class WatchList(msgspec.Struct, forbid_unknown_fields=True):
    topics: dict[str, Topic] = {}
    window_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 60
    grace_seconds: Annotated[int, Meta(ge=0, le=3_600)] = 5
    min_tweets: Annotated[int, Meta(ge=1)] = 20
    cooldown_windows: Annotated[int, Meta(ge=0)] = 10

    def __post_init__(self) -> None:
        if len(self.topics) > MAX_TOPICS:
            raise ValueError(f"there are {len(self.topics):,} topics, and the limit is {MAX_TOPICS:,}")
        for name in self.topics:
            if name.casefold() == ALL:
                raise ValueError(f"the topic name {name!r} is kept for all traffic")
            if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
                raise ValueError(
                    f"a topic name is 1 to {MAX_NAME_LENGTH} printable characters: {name[:80]!r}"
                )

    @property
    def names(self) -> list[str]:
        """A topic's number is its place in this list."""
        return [ALL, *self.topics]

    @property
    def ids(self) -> list[int]:
        """What topics are called between workers, whose lists differ during a rolling change."""
        return [int.from_bytes(blake2b(name.encode(), digest_size=7).digest()) for name in self.names]

    # Long lists get less room for each topic, so that a window always fits one Kafka record.
    @property
    def hashtags_kept(self) -> int:
        return min(200, 10_000 // (len(self.topics) + 1))

    @property
    def examples_kept(self) -> int:
        """For each label of each topic."""
        return min(100, 4_000 // (len(self.topics) + 1))


def read_watch_list(path: Path) -> WatchList:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise SkipstreamError(f"{path}: a watch list may be at most 1 MiB")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
        if not document:
            raise ValueError("it is empty")
        _check_each_topic(document.get("topics"))
        return msgspec.convert(document, WatchList)
    except UnicodeDecodeError as error:
        raise SkipstreamError(f"{path} is not UTF-8, which TOML requires: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SkipstreamError(f"{path} is not valid TOML: {error}") from error
    except ValueError as error:
        raise SkipstreamError(
            f'{path}: {error}. A watch list has a [topics.NAME] line for each topic, then terms = ["..."]'
        ) from error


def _check_each_topic(topics: object) -> None:
    """Name the topic at fault, which msgspec leaves out of its messages."""
    for name, topic in topics.items() if isinstance(topics, dict) else ():
        try:
            checked = msgspec.convert(topic, Topic)
            PhraseMatcher(checked.terms + checked.exclude)
        except (ValueError, SkipstreamError) as error:
            raise ValueError(f"in topic {name!r}: {error}") from error
