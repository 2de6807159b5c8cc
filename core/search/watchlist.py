"""The watch list: named topics in a TOML file."""

import logging
import re
import tomllib
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from ..errors import SkipstreamError
from ..text.phrases import scan_phrases
from .query import WILDCARD, AllOf, AnyOf, Not, Query, parse, parse_term, phrases_in

ALL = "all"  # the topic that every tweet is in
MAX_TOPICS = 1_000
MAX_NAME_LENGTH, MAX_TERM_LENGTH = 64, 200
MAX_FILE_BYTES = 1 << 20
_OPERATOR = re.compile(r"[a-z)] (AND|OR|NOT) ")  # "WAR AND PEACE" is a phrase
# How the queries in stored lists were once split. The group is a piece that was then a plain word.
_FIRST_PIECE = re.compile(
    r'["“”„][^"“”„]*["“”„]\*?|-(?=[\w#@$("“”„])|(?:AND|OR|NOT)(?![^\s()"“”„])|([^\s()"“”„]+)'
)

Term = Annotated[str, Meta(min_length=1, max_length=MAX_TERM_LENGTH)]


class Topic(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A tweet is in the topic if it has one of `terms`, or matches `query`, and has none of `exclude`."""

    terms: list[Term] = []
    exclude: list[Term] = []
    query: str | None = None

    def __post_init__(self) -> None:
        if bool(self.terms) == (self.query is not None):
            raise ValueError("give it either terms or a query")
        for term in self.terms + self.exclude:
            if ", " in term:
                raise ValueError(f"{term!r} looks like several terms: give each its own quotes")
            if WILDCARD.search(term) or _OPERATOR.search(term):
                raise ValueError(f"{term!r} would be looked for as it stands: write it as a query")
        try:
            scan_phrases(phrases_in(self.parsed()))
        except SkipstreamError as error:
            raise ValueError(str(error)) from error

    def parsed(self) -> Query:
        wanted = AnyOf(tuple(map(parse_term, self.terms))) if self.query is None else parse(self.query)
        return AllOf((wanted, Not(AnyOf(tuple(map(parse_term, self.exclude)))))) if self.exclude else wanted


class WatchList(msgspec.Struct, forbid_unknown_fields=True):
    topics: dict[str, Topic] = {}
    window_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 60
    grace_seconds: Annotated[int, Meta(ge=0, le=3_600)] = 5
    min_tweets: Annotated[int, Meta(ge=1)] = 20
    # `worker --watch` knows its file by a hash of the encoded list, so an old list must encode as it did.
    cooldown_windows: int | UnsetType = 10  # it has no effect
    sensitivity: Literal["low", "normal", "high"] | UnsetType = UNSET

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

    def to_toml(self) -> str:
        return msgspec.toml.encode(msgspec.structs.replace(self, cooldown_windows=UNSET)).decode()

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
            raise SkipstreamError("it is empty")
        return watch_list_of(document)
    except UnicodeDecodeError as error:
        raise SkipstreamError(f"{path} is not UTF-8, which TOML requires: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SkipstreamError(f"{path} is not valid TOML: {error}") from error
    except SkipstreamError as error:
        shape = 'a [topics.NAME] line for each topic, then terms = ["..."] or query = "..."'
        raise SkipstreamError(f"{path}: {error}. A watch list has {shape}") from error


def watch_list_of(document: object) -> WatchList:
    """Check what TOML or JSON decoded to."""
    try:
        return msgspec.convert(document, WatchList)
    except ValueError as error:
        raise SkipstreamError(_topic_at_fault(document) or str(error)) from error


def stored_watch_list(document: Any) -> WatchList:
    """As `watch_list_of`, for a list that an earlier release may have accepted."""
    try:
        return watch_list_of(document)
    except SkipstreamError:
        try:
            topics = {name: _upgraded(name, topic) for name, topic in document["topics"].items()}
        except (TypeError, KeyError, AttributeError, ValueError):  # no release stored this
            return watch_list_of(document)
        return watch_list_of(document | {"topics": topics})


def _upgraded(name: str, stored: dict[str, Any]) -> dict[str, Any]:
    """A stored topic in which what is now refused is spelt so that it matches what it always did.

    >>> _upgraded("Cars", {"query": "ford -to:ann", "exclude": ["has:links"]})
    {'query': 'ford -"to:ann"', 'exclude': ['has: links']}
    """
    if _is_valid(stored):
        return stored
    topic = dict(stored)
    for field in {"terms", "exclude"} & topic.keys():
        topic[field] = [
            term if _is_valid({"terms": [term]}) else term.replace(":", ": ", 1) for term in topic[field]
        ]
    if topic.get("query"):
        topic["query"] = _FIRST_PIECE.sub(
            lambda old: old[0] if not old[1] or _is_valid({"query": old[1]}) else f'"{old[1]}"',
            topic["query"],
        )
    if _is_valid(topic):
        _warn_once(f"topic {name!r} looks for an operator or a quote as if it were a word: edit it")
    return topic


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("skipstream").warning(message)


def _is_valid(topic: object) -> bool:
    try:
        msgspec.convert(topic, Topic)
    except ValueError:
        return False
    return True


def _topic_at_fault(document: object) -> str | None:
    """msgspec leaves a topic's name out of its messages."""
    topics = document.get("topics") if isinstance(document, dict) else None
    for name, topic in topics.items() if isinstance(topics, dict) else ():
        try:
            msgspec.convert(topic, Topic)
        except ValueError as error:
            return f"in topic {name[:80]!r}: {error}"
    return None
