"""Bluesky's Jetstream: the events of its first version, and the frames of its current one."""

from typing import ClassVar, Literal

import msgspec

from .base import Content, Format, Time, checked_deletion, checked_tweet
from .bluesky import sole_language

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


class AccountState(msgspec.Struct, gc=False):
    active: bool = True


class Event(Format):
    notices: ClassVar = ("delete", "edit", "identity", "account", "other", *_KINDS.values())

    did: str
    time_us: int  # the server's time: a client's can lie
    kind: str | None = None
    commit: Commit | None = None
    account: AccountState | None = None

    def read(self) -> Content | None:
        return _read(self.did, self.time_us, self.kind, self.commit, self.account)


class Payload(Commit, kw_only=True):
    """A commit's fields stand beside the event's own."""

    type: str = msgspec.field(name="$type")
    did: str = ""
    time: str | None = None
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    account: AccountState | None = None


class Frame(Format):
    notices: ClassVar = ("errors",)

    type: Literal["message", "error"] = msgspec.field(name="$type")
    payload: Payload | None = None

    def read(self) -> Content | None:
        if (event := self.payload) is None:
            return "errors" if self.type == "error" else None
        kind = event.type.rpartition("#")[2]
        return _read(event.did, event.time, kind, event if kind == "commit" else None, event.account)


def _read(
    did: str, time: Time, kind: str | None, commit: Commit | None, account: AccountState | None
) -> Content:
    if commit is None:
        if account and not account.active:
            return checked_deletion(did, "account", time)
        return kind if kind in ("identity", "account") else "other"
    if commit.collection != POSTS:
        return "delete" if commit.operation == "delete" else _KINDS.get(commit.collection, "other")
    id = f"at://{did}/{POSTS}/{commit.rkey}"
    if commit.operation == "delete":
        return checked_deletion(id, "post", time)
    if commit.operation == "update":  # the post was counted when it was created
        return "edit"
    record = commit.record or Record()
    text = record.text if isinstance(record.text, str) else None
    tweet = checked_tweet(id, text, sole_language(record.langs), time)
    tweet.author = did or None  # it is part of the id, so it is within the limit
    return tweet
