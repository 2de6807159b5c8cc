"""How far a feed has come. It is kept in Kafka, so a restart on any machine goes on from there."""

import time
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

import msgspec

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection
from ..kafka.reader import read_topic
from ..schemas import FeedPosition
from .feed import Feed, Message

_VERSION = 1
_IDENTITIES_IN_MEMORY, _IDENTITIES_IN_KAFKA = 100_000, 20_000


class Unseen(NamedTuple):
    """Messages that are not repeats."""

    messages: list[Message]
    edits: list[Message]  # of posts that are in `messages`, or came before
    cursors: dict[int, int]  # by the hash of an identity; give them to `advance` once Kafka has the messages


class Position:
    """The newest cursor that Kafka acknowledged, and the messages before it that could come again."""

    def __init__(self, feed: Feed) -> None:
        self.cursor = 0
        self._feed = feed
        self._seen: dict[int, int] = {}  # each message's cursor, by the hash of its identity

    def unseen(self, messages: list[Message]) -> Unseen:
        unseen = Unseen([], [], {})
        for message in messages:
            is_edit = False
            if message.identity is not None:
                key = _key(message.identity)
                if key in self._seen or key in unseen.cursors:
                    continue
                for earlier in map(_key, message.replaces):  # from now on, an earlier version is a repeat
                    is_edit |= earlier in self._seen or earlier in unseen.cursors
                    unseen.cursors[earlier] = message.cursor
                unseen.cursors[key] = message.cursor
            (unseen.edits if is_edit else unseen.messages).append(message)
        return unseen

    def advance(self, cursors: dict[int, int]) -> None:
        # A cursor in the future would resume at the live end, and skip what came in between.
        latest = (time.time() + 3600) * 1e6
        self.cursor = max([self.cursor, *(cursor for cursor in cursors.values() if cursor < latest)])
        self._seen |= cursors
        if len(self._seen) > 2 * _IDENTITIES_IN_MEMORY:
            self._seen = dict(islice(self._seen.items(), len(self._seen) - _IDENTITIES_IN_MEMORY, None))

    def load(self, connection: Connection) -> None:
        key, value = self._feed.name.encode(), None
        for record in read_topic(connection, "feeds"):
            value = record.value if record.key == key else value
        try:
            stored = msgspec.json.decode(value, type=FeedPosition) if value else FeedPosition(_VERSION)
        except msgspec.DecodeError:
            stored = FeedPosition(0)
        if stored.version != _VERSION:
            raise SkipstreamError(
                f"the position in {connection.topic('feeds')} is damaged or from a later release: "
                "start again with --from-now"
            )
        self.cursor, self._seen = stored.cursor, dict.fromkeys(reversed(stored.recent), stored.cursor)

    def to_bytes(self) -> bytes:
        oldest = self.cursor - 2 * self._feed.rewind * 1e6
        newest = islice(reversed(self._seen.items()), _IDENTITIES_IN_KAFKA)
        recent = [key for key, cursor in newest if cursor >= oldest]
        return msgspec.json.encode(FeedPosition(_VERSION, self.cursor, recent))


def _key(identity: str) -> int:
    return int.from_bytes(blake2b(identity.encode(), digest_size=8).digest())
