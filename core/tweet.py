"""A tweet as it comes in, whatever carried it, and as it goes out."""

from typing import Annotated, Any, Literal

import msgspec

MAX_TEXT_LENGTH = 50_000  # twice the longest post on X
MAX_ID_LENGTH = 1_024
MAX_TAG_LENGTH = 64

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_LENGTH)]  # of a post or an account
Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)]
Tag = Annotated[str, msgspec.Meta(max_length=MAX_TAG_LENGTH)]


class Tweet(msgspec.Struct, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    """Its JSON is also the plain payload, which is decoded straight into it."""

    id: Name
    text: Text
    lang: Tag | None = None
    created_at: Tag | None = None
    retweet: bool = False
    author: Name | None = None  # the handle, or else whatever names the account
    author_id: Name | None = None  # as the account's deletion names it, unless the post's own id does
    retweet_of: Name | None = None  # the id of the post whose text this is


class Labelled(msgspec.Struct, gc=False):
    """A line of `classify`, and a record of the labelled topic. A skipped tweet has no label or scores."""

    id: str
    text: str
    lang: str | None = None
    created_at: str | None = None
    retweet: bool = False
    author: str | None = None
    author_id: str | None = None
    retweet_of: str | None = None
    label: str | None = None
    confidence: float | None = None
    score: float | None = None
    model: str | None = None
    language: str | None = None  # the one that it was read in; `lang` is the input's tag
    skipped: str | None = None
    topics: list[str] | None = None  # with a watch list
    toward: dict[str, str] | None = None  # the label toward each of `topics`; empty for a skipped tweet
    source: dict[str, Any] | None = None  # with --keep or --keep-all


class Deletion(msgspec.Struct, gc=False):
    """A post that was deleted, or an account that was closed."""

    id: str
    kind: Literal["post", "account"]
    time: str | None = None  # ISO 8601


def account_of(post_id: str) -> str | None:
    """The account that a post's id names, as Bluesky's do.

    >>> account_of("at://did:plc:brin/app.bsky.feed.post/3k1"), account_of("77")
    ('did:plc:brin', None)
    """
    return post_id.split("/", 3)[2] if post_id.startswith("at://") else None
