"""Whether a post, or its account, was deleted. Whatever keeps or shows posts' text asks here."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Protocol, TypeVar

import msgspec
import numpy as np
from kafka import KafkaConsumer, KafkaProducer
from kafka.consumer.fetcher import ConsumerRecord

from ...core.tweet import Deletion, account_of
from ..schemas import decode
from .connection import Connection, send_all
from .reader import Follower
from .topics import ensure_topics

OVERTAKING_SECONDS = 24 * 3600  # a deletion can come before its post by as long as a worker lags
_PIECE = 100_000
_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_SNOWFLAKE_EPOCH_MS = 1_288_834_974_657


class Post(Protocol):
    """What every record that holds a post's text must say of it. A user's own tool may write numbers."""

    @property
    def id(self) -> str | int | None: ...
    @property
    def retweet_of(self) -> str | int | None: ...
    @property
    def author_id(self) -> str | int | None: ...


AnyPost = TypeVar("AnyPost", bound=Post)
OpenConsumer = Callable[[Connection], AbstractContextManager[KafkaConsumer]]


class Deletions:
    """A month of Bluesky has millions, so a deleted post is kept as a 64-bit hash in a sorted array."""

    def __init__(self, consumer: KafkaConsumer, topic: str, since: float | None = None) -> None:
        self._follower = Follower(consumer, [topic], since)
        self._posts = np.empty(0, np.int64)
        self._recent_posts: set[int] = set()
        self._accounts: dict[str, float] = {}  # when each was closed, in Unix time

    @property
    def is_empty(self) -> bool:
        return not (self._recent_posts or len(self._posts) or self._accounts)

    def among(
        self, ids: Iterable[str], retweet_of: Iterable[str | None] = (), author_ids: Iterable[str | None] = ()
    ) -> set[str]:
        """The ids of the posts that are deleted, retweet a deleted post, or are of a closed account.

        `retweet_of` and `author_ids` are columns beside `ids`. Give them wherever they are known.
        """
        ids = list(ids)
        found = self._named(ids)
        retweets = [(id, original) for id, original in zip(ids, retweet_of, strict=False) if original]
        if originals := self._named([original for _, original in retweets]):
            found.update(id for id, original in retweets if original in originals)
        if self._accounts:
            authored = zip(ids, author_ids, strict=False)
            found.update(id for id, author in authored if self._has_closed(author, id))
        return found

    def remaining(self, posts: Iterable[AnyPost]) -> list[AnyPost]:
        """The posts that may still be kept and shown, in their order."""
        posts = list(posts)
        gone = self.among(
            (str(post.id) for post in posts),
            (str(post.retweet_of or "") for post in posts),
            (str(post.author_id or "") for post in posts),
        )
        return [post for post in posts if str(post.id) not in gone]

    def _named(self, ids: list[str]) -> set[str]:
        """The ids that a deletion names, or that hold the name of a closed account."""
        found = {id for id in ids if hash(id) in self._recent_posts}
        if len(self._posts):
            hashes = np.fromiter(map(hash, ids), np.int64, len(ids))
            nearest = self._posts.take(self._posts.searchsorted(hashes), mode="clip")
            found.update(itertools.compress(ids, (nearest == hashes).tolist()))
        if self._accounts:
            found.update(id for id in ids if self._has_closed(account_of(id), id))
        return found

    def _has_closed(self, account: str | None, post_id: str) -> bool:
        """An account can reopen, so its closing does not cover a post that is known to be later."""
        closed = self._accounts.get(account or "")
        return closed is not None and not closed < _written(post_id) <= time.time()

    def catch_up(self) -> None:
        """Read to the topic's end."""
        for records in self._follower.polls():
            self._take(records)

    def pieces(self) -> Iterator[list[Deletion]]:
        """Like `catch_up`, but yields the new deletions, in lists small enough for memory."""
        news = itertools.chain.from_iterable(map(self._take, self._follower.polls()))
        while piece := list(itertools.islice(news, _PIECE)):
            yield piece

    def add(self, deletions: list[Deletion], times: Iterable[float]) -> None:
        """Count these as deleted too. `times` gives the Unix time at which Kafka got each."""
        for deletion, closed in zip(deletions, times, strict=False):
            if deletion.kind == "account":
                self._accounts[deletion.id] = max(closed, self._accounts.get(deletion.id, 0))
            else:
                self._recent_posts.add(hash(deletion.id))
        if len(self._recent_posts) >= _PIECE:
            recent = np.sort(np.fromiter(self._recent_posts, np.int64))
            self._posts = np.insert(self._posts, self._posts.searchsorted(recent), recent)
            self._recent_posts = set()

    def _take(self, records: list[ConsumerRecord]) -> list[Deletion]:
        records = [record for record in records if record.key and record.value is not None]
        deletions = list(map(_deletion_in, records))
        self.add(deletions, (record.timestamp / 1000 for record in records))
        return deletions


def _deletion_in(record: ConsumerRecord) -> Deletion:
    id, deletion = record.key.decode(errors="replace"), decode("deletions", record.value)
    if deletion is None or deletion.id != id:  # a user's own program need only get the key right
        return Deletion(id, "account" if id.startswith("did:") else "post", None)
    return deletion


@contextmanager
def follow_deletions(
    connection: Connection, since: float | None = None, open_consumer: OpenConsumer = Connection.consumer
) -> Iterator[Deletions]:
    """The deletions so far, or those after the Unix time `since`.

    To read days of them, open the transport's `bulk_consumer`, which is three times as fast.
    """
    ensure_topics(connection, "deletions")
    with open_consumer(connection) as consumer:
        deletions = Deletions(consumer, connection.topic("deletions"), since)
        deletions.catch_up()
        yield deletions


def deletion_record(deletion: Deletion) -> tuple[bytes, bytes]:
    """The key and the value of its record."""
    return deletion.id.encode(), msgspec.json.encode(deletion)


@contextmanager
def publishing_deletions(connection: Connection) -> Iterator[Callable[[list[Deletion]], None]]:
    """Gives a function that returns once Kafka has the deletions. It connects only at the first one."""
    with ExitStack() as resources:

        @cache
        def producer() -> KafkaProducer:
            ensure_topics(connection, "deletions")
            return resources.enter_context(connection.producer())

        def publish(deletions: list[Deletion]) -> None:
            if deletions:
                send_all(producer(), connection.topic("deletions"), map(deletion_record, deletions))

        yield publish


def _written(id: str) -> float:
    """The Unix time in an X post's id, or in a Bluesky post's key (atproto.com/specs/tid); else 0."""
    if id.isdecimal() and len(id) < 20:
        return ((int(id) >> 22) + _SNOWFLAKE_EPOCH_MS) / 1000
    key, number = id.rpartition("/")[2], 0
    if len(key) != 13 or key.strip(_TID_DIGITS):
        return 0
    for digit in key:
        number = number * 32 + _TID_DIGITS.index(digit)
    return (number >> 10) / 1e6
