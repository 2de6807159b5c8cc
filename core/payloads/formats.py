"""Tells the formats apart by their fields, in one pass over the JSON."""

from operator import attrgetter

import msgspec

from ..tweet import MAX_TEXT_LENGTH, Tweet
from . import jetstream, twitter
from .fields import Id, NotATweet, checked_tweet

TWITTER_NOTICES = (
    "delete",
    "limit",
    "scrub_geo",
    "status_withheld",
    "user_withheld",
    "disconnect",
    "warning",
    "errors",
    "meta",
)
_MAX_PAGE_POSTS = 100_000
# Every retweet in a page gets the original's text, so a small message could swell without end.
_MAX_REPEATED_TEXT = 4_000_000
_ABSENT = msgspec.Raw()


class Plain(msgspec.Struct, gc=False):
    id: Id = None
    text: str | None = None
    lang: object = None
    created_at: object = None
    retweet: object = False


class Payload(twitter.Post, gc=False):
    """The top-level fields of every format."""

    retweet: bool = False
    data: twitter.Post | list[twitter.Post] | None = None
    statuses: list[twitter.Post] | None = None
    tweets: list[twitter.Post] | None = None
    includes: twitter.Includes | None = None
    did: str | None = None
    time_us: int | None = None
    kind: str | None = None
    commit: jetstream.Commit | None = None
    edit_history_tweet_ids: msgspec.Raw = _ABSENT
    edit_history_post_ids: msgspec.Raw = _ABSENT
    public_metrics: msgspec.Raw = _ABSENT
    truncated: msgspec.Raw = _ABSENT
    twarc: msgspec.Raw = msgspec.field(default=_ABSENT, name="__twarc")


# Fields that only Twitter's APIs write. They show that a text is HTML-escaped, and may be cut.
_TWITTER_ONLY = [
    field
    for field in msgspec.structs.fields(Payload)
    if field.type is msgspec.Raw
    or field.name in {*twitter.Post.__struct_fields__} - {*Plain.__struct_fields__, "type"}
]
_twitter_fields = attrgetter(*(field.name for field in _TWITTER_ONLY))
TWITTER_KEYS = [field.encode_name for field in _TWITTER_ONLY]

_decode_payload = msgspec.json.Decoder(Payload).decode
_decode_plain = msgspec.json.Decoder(Plain).decode
_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_payload(value: bytes) -> Tweet | list[Tweet | NotATweet] | str:
    """A tweet, a page of them, or the kind of a notice."""
    try:
        payload = _decode_payload(value)
    except msgspec.ValidationError:
        # A plain tweet may have fields of its own that happen to share a name with another format's.
        plain = _decode_plain(value)
        if plain.text is None:
            raise
        lang = plain.lang if isinstance(plain.lang, str) else None
        time = plain.created_at if isinstance(plain.created_at, str | int | float) else None
        return checked_tweet(plain.id, plain.text, lang, time, plain.retweet is True)
    if payload.text is None and payload.full_text is None:
        return _read_wrapper(payload, value)
    if any(_twitter_fields(payload)):
        return twitter.to_tweet(payload, {})
    return checked_tweet(payload.id, payload.text, payload.lang, payload.created_at, payload.retweet)


def _read_wrapper(payload: Payload, value: bytes) -> Tweet | list[Tweet | NotATweet] | str:
    if payload.did is not None and payload.time_us is not None:
        return jetstream.read_event(payload.did, payload.time_us, payload.kind, payload.commit)
    for posts in payload.data, payload.statuses, payload.tweets:
        if posts is None:
            continue
        included = twitter.index_posts(payload.includes)
        if isinstance(posts, list):
            return _read_page(posts, included, len(value)) or "empty_page"
        return twitter.to_tweet(posts, included)
    keys = _decode_keys(value)
    for kind in TWITTER_NOTICES:
        if kind in keys and "text" not in keys and "id" not in keys:
            return "empty_page" if kind == "meta" else kind
    return twitter.to_tweet(payload, {})


def _read_page(
    posts: list[twitter.Post], included: dict[Id, twitter.Post], size: int
) -> list[Tweet | NotATweet]:
    """The page's tweets, and then what was wrong with any others."""
    if len(posts) > _MAX_PAGE_POSTS:
        raise NotATweet("too_large", f"it has {len(posts):,} posts; the limit is {_MAX_PAGE_POSTS:,}")
    found: list[Tweet | NotATweet] = []
    room, fault = size + _MAX_REPEATED_TEXT, None
    for post in posts:
        try:
            found.append(tweet := twitter.to_tweet(post, included))
            room -= len(tweet.text)
        except NotATweet as error:
            fault = error.args
            room -= MAX_TEXT_LENGTH * (fault[0] == "too_large")
        if room < 0:
            raise NotATweet("too_large", f"its retweets repeat over {_MAX_REPEATED_TEXT:,} characters")
    if fault:
        found.append(
            NotATweet(fault[0], f"{len(posts) - len(found):,} of its posts, of which the last: {fault[1]}")
        )
    return found
