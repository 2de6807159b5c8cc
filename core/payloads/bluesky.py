"""The posts, feeds and threads of Bluesky's API."""

from itertools import chain
from typing import ClassVar

import msgspec

from ..tweet import Tweet, account_of
from .base import ABSENT, Author, Content, Format, Never, Part, checked_tweet, page
from .paths import is_object
from .times import seconds_of

_CLOCK_ERROR_SECONDS = 3600


def sole_language(tags: object) -> str | None:
    """Of several languages none is sure, so the text decides."""
    return tags[0] if isinstance(tags, list) and len(tags) == 1 and isinstance(tags[0], str) else None


class Record(msgspec.Struct, gc=False):
    text: str | None = None
    langs: list[str] | None = None
    createdAt: str | None = None
    created_at: str | None = None  # as the Python SDK dumps it


class Post(Format):
    marks: ClassVar = frozenset({"record", "value"})
    may_be_thinned: ClassVar = True

    uri: str
    record: Record | None = None
    value: Record | None = None  # in listRecords
    indexedAt: str | None = None
    author: Author = None

    def read(self) -> Tweet | None:
        record = self.record or self.value
        if record is None or record.text is None:
            return None
        time = record.createdAt or record.created_at or self.indexedAt
        if seconds_of(time) > seconds_of(self.indexedAt) + _CLOCK_ERROR_SECONDS:  # the author's clock lies
            time = self.indexedAt
        author = self.author or account_of(self.uri)
        return checked_tweet(self.uri, record.text, sole_language(record.langs), time, author=author)


class Reason(msgspec.Struct, gc=False):
    by: msgspec.Raw = ABSENT  # who reposted it; a pinned post has a reason too


_decode_post = msgspec.json.Decoder(Post).decode


class Placed(Format):
    """A post in a feed, or in a thread with those above and below it. A feed's `reply` is only context."""

    post: msgspec.Raw
    reason: Reason | None = None
    parent: msgspec.Raw = ABSENT
    replies: list[msgspec.Raw] | None = None
    text: Never = 0

    def read(self) -> Content | None:
        if not (tweet := _decode_post(self.post).read()):
            return None
        tweet.retweet = bool(self.reason and self.reason.by)
        above = [Part("parent", self.parent)] if is_object(self.parent) else []
        return chain(above, [Part("post", self.post, tweet)], page("replies", self.replies or ()))


class Withheld(Format, rename="camel"):
    """Stands in a thread for a post that is gone or blocked."""

    marks: ClassVar = frozenset({"notFound", "blocked"})
    notices: ClassVar = ("withheld",)

    uri: str
    not_found: bool = False
    blocked: bool = False

    def read(self) -> Content | None:
        return "withheld" if self.not_found or self.blocked else None


class Thread(Format):
    thread: msgspec.Raw
    id: Never = 0
    text: Never = 0

    def read(self) -> Content | None:
        return iter([Part("thread", self.thread)]) if is_object(self.thread) else None
