"""A short cut for the commonest batch, in which every message is a plain tweet."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from ..tweet import Tweet
from .formats import TWITTER_KEYS

_NOTHING = Annotated[int, msgspec.Meta(gt=0, lt=0)]
_FIELDS = {field.name: field for field in msgspec.structs.fields(Tweet)}
# Like a tweet, but its id may be a number or absent, and it may have any other key that is not Twitter's.
_Loose = msgspec.defstruct(
    "Loose",
    [
        ("text", _FIELDS["text"].type),
        ("id", _FIELDS["id"].type | Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None, None),
        *((name, _FIELDS[name].type, _FIELDS[name].default) for name in ("lang", "created_at", "retweet")),
        *((key.strip("_"), _NOTHING, msgspec.field(default=0, name=key)) for key in TWITTER_KEYS),
    ],
    gc=False,
)
_decode_exact: Callable[[Any], Tweet] = msgspec.json.Decoder(Tweet).decode
_decode_loose: Callable[[Any], Any] = msgspec.json.Decoder(_Loose).decode
_NOT_PLAIN = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)


def leading_plain_tweets(
    values: Sequence[bytes | None], missing_id: Callable[[int], str] | None
) -> list[Tweet]:
    """The tweets up to the first message of another kind."""
    tweets: list[Tweet] = []
    with suppress(*_NOT_PLAIN):
        tweets.extend(map(_decode_exact, values))  # runs no Python code, and keeps its tweets when it fails
    with suppress(*_NOT_PLAIN):
        for loose in map(_decode_loose, values[len(tweets) :]):
            if loose.id is not None:
                id = str(loose.id)
            elif missing_id:
                id = missing_id(len(tweets))
            else:
                break
            tweets.append(Tweet(id, loose.text, loose.lang, loose.created_at, loose.retweet))
    return tweets
