"""Sorts a batch of messages into tweets, notices and rejections. No message makes it raise."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from ..tweet import Deletion, Tweet
from .fields import Fields
from .formats import Reader
from .found import Found, NotATweet
from .kept import kept_from_messages
from .mending import is_avro_or_protobuf, mended, unframed
from .paths import decode_members, is_array, is_object
from .plain import leading_plain_tweets
from .posts import Post, as_fault, posts_of
from .times import iso_time

MAX_PAYLOAD_BYTES = 16 << 20  # a twarc2 page of 500 tweets is about 2 MB
_USUAL = Fields()
_BINARY = "it is Avro or Protobuf, and only JSON is read: use a JSON or JSON Schema serialiser for this topic"


class Rejection(NamedTuple):
    source: int
    reason: str
    detail: str


class Decoded(NamedTuple):
    tweets: list[Tweet]
    sources: list[int] | None  # each tweet's index in the batch; None when every message is one tweet
    rejected: list[Rejection]
    notices: Counter[str]
    deletions: list[Deletion]  # they count among the notices too
    kept: list[Any] | None  # if any fields are kept: for each tweet, what msgspec writes as a JSON object


def decode_batch(
    values: Sequence[bytes | None],
    missing_id: Callable[[int], str] | None = None,
    fields: Fields = _USUAL,
    longest: int | None = None,
) -> Decoded:
    """Decode messages of any format.

    `missing_id` names a tweet that has no id, by its index in the batch. `longest` is any bound on the
    messages' sizes that the caller has to hand, which spares measuring each.

    >>> decode_batch([b'{"tweet_id": 77, "body": "hate it"}']).tweets
    [Tweet(id='77', text='hate it', lang=None, created_at=None, retweet=False)]
    """
    if values and unframed(values[0]) is not values[0]:
        values = list(map(unframed, values))
    tweets = [] if fields.names_a_column else leading_plain_tweets(values, missing_id)
    if longest is None or longest > MAX_PAYLOAD_BYTES:
        _drop_from_first_too_large(tweets, values)
    decoded = Decoded(tweets, None, [], Counter(), [], None)
    if len(tweets) < len(values):
        decoded = _with_the_rest(decoded, values, missing_id, fields)
    elif fields.keeps:
        decoded = decoded._replace(kept=kept_from_messages(values, fields))
    if fields.date_order:
        for tweet in tweets:
            tweet.created_at = iso_time(tweet.created_at, fields.date_order)
    return decoded


def _drop_from_first_too_large(tweets: list[Tweet], values: Sequence[Any]) -> None:
    read = values if len(tweets) == len(values) else values[: len(tweets)]
    if sum(map(len, read)) > MAX_PAYLOAD_BYTES:
        del tweets[next((n for n, value in enumerate(read) if len(value) > MAX_PAYLOAD_BYTES), len(read)) :]


def _with_the_rest(
    decoded: Decoded, values: Sequence[bytes | None], missing_id: Callable[[int], str] | None, fields: Fields
) -> Decoded:
    tweets, reader = decoded.tweets, Reader()
    sources = list(range(len(tweets)))
    kept: dict[int, Any] = {}  # by tweet, for those that are not simply a whole message
    for index in range(len(tweets), len(values)):
        posts = _decode(values[index], reader, fields)
        if type(posts) is Tweet:
            tweets.append(posts)
            sources.append(index)
            continue
        faults = []
        for number, (found, its_kept) in enumerate(posts, 1):
            if isinstance(found, Tweet) and not found.id and missing_id:
                found.id = missing_id(index) + (f"-{number}" if len(posts) > 1 else "")
            if isinstance(found, Tweet) and found.id:
                kept[len(tweets)] = its_kept
                tweets.append(found)
                sources.append(index)
            elif isinstance(found, Deletion):
                decoded.deletions.append(found)
                decoded.notices["delete" if found.kind == "post" else "account"] += 1
            elif isinstance(found, str):
                decoded.notices[found] += 1
            else:
                faults.append(found.args if isinstance(found, NotATweet) else ("bad_id", "its id is missing"))
        if faults:
            which = f"{len(faults):,} of its posts, of which the last: " if number > 1 else ""
            decoded.rejected.append(Rejection(index, faults[-1][0], which + faults[-1][1]))
    if fields.keeps:
        whole = iter(
            kept_from_messages([values[at] for n, at in enumerate(sources) if n not in kept], fields)
        )
        decoded = decoded._replace(kept=[kept[n] if n in kept else next(whole) for n in range(len(tweets))])
    return decoded._replace(sources=None if sources == list(range(len(values))) else sources)


def _decode(value: bytes | None, reader: Reader, fields: Fields, is_mended: bool = False) -> Any:
    """A tweet that is the whole message and needs nothing more, or else a list of `Post`."""
    if not value:
        return _fault("empty", "it is empty")
    if len(value) > MAX_PAYLOAD_BYTES:
        return _fault("too_large", f"it has {len(value):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")
    try:
        found: Found | None = None
        if not fields.text_column:
            try:
                found = reader.read(value)
            except NotATweet as fault:
                found = as_fault(fault)
            if type(found) is Tweet and found.id and not is_mended and not fields.names_a_column:
                return found
            if isinstance(found, str | Deletion):
                return [Post(found)]
        elif not (is_object(value) or is_array(value)):
            decode_members(value)  # raises what is wrong with it
        return posts_of(value, found, reader, fields)
    except (NotATweet, msgspec.ValidationError) as error:
        return [Post(as_fault(error))]
    except RecursionError:
        return _fault("too_deep", "its JSON is nested too deeply")
    except UnicodeDecodeError:
        return _fault("invalid_utf8", "it is not UTF-8")
    except msgspec.DecodeError as error:
        if not is_mended and (better := mended(value)) != value:
            return _decode(better, reader, fields, is_mended=True)
        if is_avro_or_protobuf(value):
            return _fault("avro_or_protobuf", _BINARY)
        if "UTF-8" in str(error):
            return _fault("invalid_utf8", "it is not UTF-8")
        return _fault("invalid_json", str(error)[:200])


def _fault(reason: str, detail: str) -> list[Post]:
    return [Post(NotATweet(reason, detail))]
