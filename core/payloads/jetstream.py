"""Bluesky's Jetstream events."""

import msgspec

from ..tweet import Tweet
from .fields import checked_tweet

POSTS = "app.bsky.feed.post"
_KINDS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost", "app.bsky.graph.follow": "follow"}
NOTICES = ("delete", "identity", "account", "other", *_KINDS.values())


class Record(msgspec.Struct, gc=False):
    text: str | None = None
    langs: list[str] | None = None


class Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: str
    # Anyone may define a collection, with fields of any type, so only a post's record is decoded.
    record: msgspec.Raw = msgspec.Raw(b"{}")


_decode_record = msgspec.json.Decoder(Record).decode


def read_event(did: str, time_us: int, kind: str | None, commit: Commit | None) -> Tweet | str:
    """The event's post, or its kind of notice."""
    if commit is None:
        return kind if kind in ("identity", "account") else "other"
    if commit.operation == "delete":
        return "delete"
    if commit.collection != POSTS:
        return _KINDS.get(commit.collection, "other")
    record = _decode_record(commit.record)
    # Of several languages none is sure, so the text decides. The time is the server's: a client's can lie.
    lang = record.langs[0] if record.langs and len(record.langs) == 1 else None
    return checked_tweet(f"at://{did}/{POSTS}/{commit.rkey}", record.text, lang, time_us)
