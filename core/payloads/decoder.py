"""Sorts a batch of messages into tweets, notices and rejections. No message makes it raise.

The general route reads any message. The fast one takes those like an earlier one, and gives the same.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from ..tweet import Deletion, Tweet
from .base import NotATweet
from .fast_route import FastRoute
from .fields import Fields
from .formats import Recogniser
from .kept import kept_from_messages
from .mending import is_avro_or_protobuf, mended, unframed
from .messages import Messages
from .posts import Post, as_fault, posts_of
from .times import iso_time

MAX_PAYLOAD_BYTES = 16 << 20  # a twarc2 page of 500 tweets is about 2 MB
_USUAL = Fields()
_NO_ID = ("bad_id", "its id is missing")
_id_of = attrgetter("id")
_BINARY = "it is Avro or Protobuf, and only JSON is read: use a JSON or JSON Schema serialiser for this topic"


class Rejection(NamedTuple):
    source: int
    reason: str
    detail: str


class Decoded(NamedTuple):
    tweets: list[Tweet]
    sources: list[int] | None  # each tweet's index in the batch; None when every message is one tweet
    rejected: list[Rejection]
    notices: Counter[str]
    deletions: list[Deletion]  # they count among the notices too
    kept: list[Any] | None  # if any fields are kept: for each tweet, what msgspec writes as a JSON object


def decode_batch(
    values: Sequence[bytes | None],
    missing_id: Callable[[int], str] | None = None,
    fields: Fields = _USUAL,
) -> Decoded:
    """Decode messages of any format.

    `missing_id` names a tweet that has no id, by its index in the batch.

    >>> decode_batch([b'{"tweet_id": 77, "body": "hate it"}']).tweets == [Tweet("77", "hate it")]
    True
    """
    are_small = isinstance(values, Messages) and values.sizes.max(initial=0) <= MAX_PAYLOAD_BYTES
    is_usual = not (fields.paths or fields.keeps or fields.date_order)
    if isinstance(values, Messages) and are_small and is_usual and (tweets := values.plain_tweets()):
        return Decoded(tweets, None, [], Counter(), [], None)
    if values and unframed(first := values[0]) is not first:
        values = list(map(unframed, values.one_by_one() if isinstance(values, Messages) else values))
    small = values if are_small else _without_large(values)

    sorter, fast, index = _Sorter(values, missing_id, fields), FastRoute(small, fields), 0
    while index < len(values):
        if contents := fast.read(index):
            sorter.add_run(contents, index)
        else:
            sorter.add_message(index)
            fast.learn(index, sorter.recogniser.format)
        index += len(contents) or 1

    if fields.date_order:
        for tweet in sorter.tweets:
            tweet.created_at = iso_time(tweet.created_at, fields.date_order)
    are_single = len(sorter.sources) == len(values) and not (sorter.rejected or sorter.notices)
    sources = None if are_single else sorter.sources
    kept = sorter.kept if fields.keeps else None
    return Decoded(sorter.tweets, sources, sorter.rejected, sorter.notices, sorter.deletions, kept)


class _Sorter:
    """Gathers what a batch's messages hold, in their order."""

    def __init__(
        self, values: Sequence[bytes | None], missing_id: Callable[[int], str] | None, fields: Fields
    ) -> None:
        self._values, self._missing_id, self._fields = values, missing_id, fields
        self.recogniser = Recogniser(fields)
        self.kept: list[Any] = []
        self.tweets: list[Tweet] = []
        self.sources: list[int] = []
        self.rejected: list[Rejection] = []
        self.notices: Counter[str] = Counter()
        self.deletions: list[Deletion] = []

    def add_run(self, contents: list[Any], start: int) -> None:
        """What the fast route found in the messages from `start` on."""
        tweets, sources, first = self.tweets, self.sources, len(self.sources)
        if set(map(type, contents)) == {Tweet} and all(map(_id_of, contents)):
            tweets += contents
            sources += range(start, start + len(contents))
        else:
            for index, content in enumerate(contents, start):
                if type(content) is Tweet and (content.id or self._missing_id):
                    content.id = content.id or self._missing_id(index)  # type: ignore[misc]
                    tweets.append(content)
                    sources.append(index)
                elif not self._add_notice(content):  # a page, or a tweet that needs an id
                    self._keep(sources[first:])
                    self.add_message(index)
                    first = len(sources)
        self._keep(sources[first:])

    def _keep(self, sources: list[int]) -> None:
        if self._fields.keeps:
            values = self._values.one_by_one() if isinstance(self._values, Messages) else self._values
            self.kept += kept_from_messages(list(map(values.__getitem__, sources)), self._fields)

    def add_message(self, index: int) -> None:
        posts, faults = _by_general_route(self._values[index], self.recogniser, self._fields), []
        for number, (content, kept) in enumerate(posts, 1):
            if isinstance(content, Tweet) and not content.id and self._missing_id:
                content.id = self._missing_id(index) + (f"-{number}" if len(posts) > 1 else "")
            if isinstance(content, Tweet) and content.id:
                self.kept.append(kept)
                self.tweets.append(content)
                self.sources.append(index)
            elif not self._add_notice(content):
                faults.append(content.args if isinstance(content, NotATweet) else _NO_ID)
        if faults:
            which = f"{len(faults):,} of its posts, of which the last: " if len(posts) > 1 else ""
            self.rejected.append(Rejection(index, faults[-1][0], which + faults[-1][1]))

    def _add_notice(self, content: object) -> bool:
        if type(content) is Deletion:
            self.deletions.append(content)
            content = "delete" if content.kind == "post" else "account"
        if type(content) is str:
            self.notices[content] += 1
        return type(content) is str


def _without_large(values: Sequence[Any]) -> Sequence[bytes | None]:
    with suppress(TypeError):  # a null value
        if sum(map(len, values)) <= MAX_PAYLOAD_BYTES:
            return values
    return [value if value and len(value) <= MAX_PAYLOAD_BYTES else None for value in values]


def _by_general_route(
    value: bytes | None, recogniser: Recogniser, fields: Fields, is_mended: bool = False
) -> list[Post]:
    if not value:
        return _fault("empty", "it is empty")
    if len(value) > MAX_PAYLOAD_BYTES:
        return _fault("too_large", f"it has {len(value):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")
    try:
        return posts_of(value, recogniser, fields)
    except (NotATweet, msgspec.ValidationError) as error:
        return [Post(as_fault(error))]
    except RecursionError:
        return _fault("too_deep", "its JSON is nested too deeply")
    except UnicodeDecodeError:
        return _fault("invalid_utf8", "it is not UTF-8")
    except msgspec.DecodeError as error:
        if not is_mended and (better := mended(value)) != value:
            return _by_general_route(better, recogniser, fields, is_mended=True)
        if is_avro_or_protobuf(value):
            return _fault("avro_or_protobuf", _BINARY)
        if "UTF-8" in str(error):
            return _fault("invalid_utf8", "it is not UTF-8")
        return _fault("invalid_json", str(error)[:200])


def _fault(reason: str, detail: str) -> list[Post]:
    return [Post(NotATweet(reason, detail))]
