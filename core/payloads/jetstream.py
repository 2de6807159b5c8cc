"""Bluesky's Jetstream events."""

from typing import ClassVar

import msgspec

from .bluesky import sole_language
from .found import Format, Found, checked_deletion, checked_tweet

POSTS = "app.bsky.feed.post"
_KINDS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost", "app.bsky.graph.follow": "follow"}


class Record(msgspec.Struct, gc=False):
    """Anyone may define a collection, so these have their types only in a post."""

    text: object = None
    langs: object = None


class Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: str
    record: Record | None = None


class Account(msgspec.Struct, gc=False):
    active: bool = True


class Event(Format):
    notices: ClassVar = ("delete", "edit", "identity", "account", "other", *_KINDS.values())

    did: str
    time_us: int  # the server's time: a client's can lie
    kind: str | None = None
    commit: Commit | None = None
    account: Account | None = None

    def read(self) -> Found | None:
        commit = self.commit
        if commit is None:
            if self.account and not self.account.active:
                return checked_deletion(self.did, "account", self.time_us)
            return self.kind if self.kind in ("identity", "account") else "other"
        if commit.collection != POSTS:
            return "delete" if commit.operation == "delete" else _KINDS.get(commit.collection, "other")
        id = f"at://{self.did}/{POSTS}/{commit.rkey}"
        if commit.operation == "delete":
            return checked_deletion(id, "post", self.time_us)
        if commit.operation == "update":  # the post was counted when it was created
            return "edit"
        record = commit.record or Record()
        text = record.text if isinstance(record.text, str) else None
        return checked_tweet(id, text, sole_language(record.langs), self.time_us)
