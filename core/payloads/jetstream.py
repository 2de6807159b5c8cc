"""Bluesky's Jetstream events."""

from typing import ClassVar

import msgspec

from .bluesky import Record
from .found import Format, Found, checked_deletion, checked_tweet

POSTS = "app.bsky.feed.post"
_KINDS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost", "app.bsky.graph.follow": "follow"}
_decode_record = msgspec.json.Decoder(Record).decode


class Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: str
    # Anyone may define a collection, with fields of any type, so only a post's record is decoded.
    record: msgspec.Raw = msgspec.Raw(b"{}")


class Account(msgspec.Struct, gc=False):
    active: bool = True


class Event(Format):
    notices: ClassVar = ("delete", "identity", "account", "other", *_KINDS.values())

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
        record = _decode_record(commit.record)
        return checked_tweet(id, record.text, record.language(), self.time_us)
