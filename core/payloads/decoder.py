"""Sorts a batch of messages into tweets, notices and rejections. No message makes it raise."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from ..tweet import Tweet
from . import jetstream
from .fields import NotATweet
from .formats import TWITTER_NOTICES, read_payload
from .plain import leading_plain_tweets

MAX_PAYLOAD_BYTES = 16 << 20  # a twarc2 page of 500 tweets is about 2 MB
REASONS = (
    "empty",
    "too_large",
    "invalid_utf8",
    "invalid_json",
    "too_deep",
    "wrong_type",
    "no_text",
    "bad_id",
)
NOTICES = tuple(sorted({*TWITTER_NOTICES, *jetstream.NOTICES, "empty_page"} - {"meta"}))

# An escaped backslash, a whole surrogate pair, or (captured) half of one.
_SURROGATES = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][\da-f]{2})", re.IGNORECASE)
_STRING_OR_NAN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN)')


class Rejection(NamedTuple):
    source: int
    reason: str
    detail: str


class Decoded(NamedTuple):
    tweets: list[Tweet]
    sources: list[int] | None  # each tweet's index in the batch; None when every message is one tweet
    rejected: list[Rejection]
    notices: Counter[str]


def decode_batch(values: Sequence[bytes | None], missing_id: Callable[[int], str] | None = None) -> Decoded:
    """Decode messages of any format. `missing_id` names a tweet that has no id, by its index in the batch."""
    tweets = leading_plain_tweets(values, missing_id)
    if len(tweets) == len(values):
        return Decoded(tweets, None, [], Counter())
    sources = list(range(len(tweets)))
    rejected: list[Rejection] = []
    notices: Counter[str] = Counter()
    for index in range(len(tweets), len(values)):
        found = _decode(values[index])
        if type(found) is Tweet and found.id:
            tweets.append(found)
            sources.append(index)
            continue
        if isinstance(found, str):
            notices[found] += 1
            continue
        fault = None
        for item in found if isinstance(found, list) else (found,):
            if isinstance(item, NotATweet):
                fault = item.args
            elif item.id or missing_id:
                item.id = item.id or missing_id(index)  # type: ignore[misc]
                tweets.append(item)
                sources.append(index)
            else:
                fault = ("bad_id", "its id is missing")
        if fault:
            rejected.append(Rejection(index, *fault))
    one_to_one = sources == list(range(len(values)))
    return Decoded(tweets, None if one_to_one else sources, rejected, notices)


def _decode(value: bytes | None, may_mend: bool = True) -> Tweet | list[Tweet | NotATweet] | str | NotATweet:
    if not value:
        return NotATweet("empty", "it is empty")
    if len(value) > MAX_PAYLOAD_BYTES:
        return NotATweet("too_large", f"it has {len(value):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")
    try:
        return read_payload(value)
    except NotATweet as fault:
        return NotATweet(*fault.args)  # without the traceback, which would hold the whole batch
    except RecursionError:
        return NotATweet("too_deep", "its JSON is nested too deeply")
    except UnicodeDecodeError:
        return NotATweet("invalid_utf8", "it is not UTF-8")
    except msgspec.ValidationError as error:
        return NotATweet("wrong_type", str(error)[:200])
    except msgspec.DecodeError as error:
        if may_mend and (mended := _mend(bytes(value))) != value:
            return _decode(mended, may_mend=False)
        if "UTF-8" in str(error):
            return NotATweet("invalid_utf8", "it is not UTF-8")
        return NotATweet("invalid_json", str(error)[:200])


def _mend(value: bytes) -> bytes:
    """Forgive a byte-order mark, Python's NaN, and the half emoji left by cutting a text in UTF-16."""
    if b"NaN" in value:
        value = _STRING_OR_NAN.sub(lambda match: b"null" if match[1] else match[0], value)
    return _SURROGATES.sub(lambda match: rb"\ufffd" if match[1] else match[0], value.removeprefix(BOM_UTF8))
