"""Sorts a batch of messages into tweets, notices and rejections. No message makes it raise."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ..tweet import Deletion, Tweet
from .fields import Fields
from .formats import Reader
from .found import NotATweet
from .kept import kept_from_messages
from .mending import is_avro_or_protobuf, mended, unframed
from .messages import Messages
from .posts import Post, as_fault, posts_of
from .shapes import Runs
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
) -> Decoded:
    """Decode messages of any format.

    `missing_id` names a tweet that has no id, by its index in the batch.

    >>> decode_batch([b'{"tweet_id": 77, "body": "hate it"}']).tweets
    [Tweet(id='77', text='hate it', lang=None, created_at=None, retweet=False)]
    """
    are_small = isinstance(values, Messages) and values.sizes.max(initial=0) <= MAX_PAYLOAD_BYTES
    if isinstance(values, Messages):
        if are_small and fields == _USUAL and (tweets := values.plain_tweets()):
            return Decoded(tweets, None, [], Counter(), [], None)
        values = values.one_by_one()
    if values and unframed(first := values[0]) is not first:
        values = list(map(unframed, values))
    too_large = () if are_small else _too_large(values)
    small = [None if n in too_large else value for n, value in enumerate(values)] if too_large else values
    runs = Runs(small, missing_id, fields)
    decoded = Decoded(runs.read(0), None, [], Counter(), [], None)
    if len(decoded.tweets) < len(values):
        decoded = _with_the_rest(decoded, values, small, runs, missing_id, fields)
    elif fields.keeps:
        decoded = decoded._replace(kept=kept_from_messages(values, fields))
    if fields.date_order:
        for tweet in decoded.tweets:
            tweet.created_at = iso_time(tweet.created_at, fields.date_order)
    return decoded


def _too_large(values: Sequence[Any]) -> Container[int]:
    with suppress(TypeError):  # a null value
        if sum(map(len, values)) <= MAX_PAYLOAD_BYTES:
            return ()
    return {index for index, value in enumerate(values) if value and len(value) > MAX_PAYLOAD_BYTES}


def _with_the_rest(
    decoded: Decoded,
    values: Sequence[bytes | None],
    small: Sequence[bytes | None],
    runs: Runs,
    missing_id: Callable[[int], str] | None,
    fields: Fields,
) -> Decoded:
    tweets, reader = decoded.tweets, Reader(fields)
    sources = list(range(len(tweets)))
    kept: dict[int, Any] = {}  # by tweet, for those that are not simply a whole message
    index = len(tweets)
    while index < len(values):
        found = _decode(values[index], reader, fields)
        if type(found) is Tweet:
            tweets.append(found)
            sources.append(index)
        elif type(found) is str:
            decoded.notices[found] += 1
        else:
            kept |= _add_posts(decoded, found, index, missing_id)
            sources += [index] * (len(tweets) - len(sources))
        index += 1
        if runs.tries_left and (run := runs.read(index)):
            tweets += run
            sources += range(index, index + len(run))
            index += len(run)
        elif type(found) is not list and not fields.paths:
            index = reader.read_alike(small, index, tweets, sources, decoded.notices)
    if fields.keeps:
        whole = iter(
            kept_from_messages([values[at] for n, at in enumerate(sources) if n not in kept], fields)
        )
        decoded = decoded._replace(kept=[kept[n] if n in kept else next(whole) for n in range(len(tweets))])
    return decoded._replace(sources=None if sources == list(range(len(values))) else sources)


def _add_posts(
    decoded: Decoded, posts: list[Post], index: int, missing_id: Callable[[int], str] | None
) -> dict[int, Any]:
    """Returns what is kept of each new tweet, by its place among all the tweets."""
    kept, faults = {}, []
    for number, (found, its_kept) in enumerate(posts, 1):
        if isinstance(found, Tweet) and not found.id and missing_id:
            found.id = missing_id(index) + (f"-{number}" if len(posts) > 1 else "")
        if isinstance(found, Tweet) and found.id:
            kept[len(decoded.tweets)] = its_kept
            decoded.tweets.append(found)
        elif isinstance(found, Deletion):
            decoded.deletions.append(found)
            decoded.notices["delete" if found.kind == "post" else "account"] += 1
        elif isinstance(found, str):
            decoded.notices[found] += 1
        else:
            faults.append(found.args if isinstance(found, NotATweet) else ("bad_id", "its id is missing"))
    if faults:
        which = f"{len(faults):,} of its posts, of which the last: " if len(posts) > 1 else ""
        decoded.rejected.append(Rejection(index, faults[-1][0], which + faults[-1][1]))
    return kept


def _decode(value: bytes | None, reader: Reader, fields: Fields, is_mended: bool = False) -> Any:
    """A notice's kind, a tweet that is the whole message and needs nothing more, or else a list of `Post`."""
    if not value:
        return _fault("empty", "it is empty")
    if len(value) > MAX_PAYLOAD_BYTES:
        return _fault("too_large", f"it has {len(value):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")
    try:
        found = None if fields.text_column else reader.read(value)
        if type(found) is str or (type(found) is Tweet and found.id and not (fields.paths or is_mended)):
            return found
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
