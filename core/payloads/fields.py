"""Turning a payload's fields into a tweet's, in the ways that all formats share."""

from datetime import UTC, datetime
from functools import lru_cache
from textwrap import wrap

from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH, MAX_TEXT_LENGTH, Tweet

Id = str | int | float | None
Time = str | int | float | None

_MONTHS = {name: f"{n:02}" for n, name in enumerate(wrap("JanFebMarAprMayJunJulAugSepOctNovDec", 3), 1)}


class NotATweet(Exception):
    """Its arguments are one of the decoder's reasons, and a detail."""


def checked_tweet(id: Id, text: str | None, lang: str | None, time: Time, retweet: bool = False) -> Tweet:
    """A tweet within the stated limits. Its id is empty if it came with none."""
    if text is None:
        raise NotATweet("no_text", "its text is missing or null")
    if len(text) > MAX_TEXT_LENGTH:
        raise NotATweet(
            "too_large", f"its text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}"
        )
    if type(id) is not str:
        id = _spell_id(id)
    if len(id) > MAX_ID_LENGTH:
        raise NotATweet("bad_id", f"its id is longer than {MAX_ID_LENGTH:,} characters")
    if not (time is None or isinstance(time, str)):
        time = from_epoch(time)
    return Tweet(id, text, lang and lang[:MAX_TAG_LENGTH], time and time[:MAX_TAG_LENGTH], retweet)


def _spell_id(id: Id) -> str:
    if isinstance(id, float):
        if not id.is_integer() or abs(id) >= 2**53:
            raise NotATweet("bad_id", f"its id was written as a float, {id}, and has lost digits")
        id = int(id)
    return "" if id is None else str(id)


def unescape(text: str) -> str:
    """Undo Twitter's HTML escaping, once. It escapes these three and no others."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def from_twitter_time(time: Time) -> Time:
    """`Thu Apr 30 21:34:06 +0000 2015` in ISO 8601; anything else as it is. `strptime` is too slow."""
    if isinstance(time, str) and len(time) == 30 and time[19:26] == " +0000 " and time[4:7] in _MONTHS:
        return f"{time[26:]}-{_MONTHS[time[4:7]]}-{time[8:10]}T{time[11:19]}Z"
    return time


def from_epoch(count: float) -> str | None:
    """Seconds, milliseconds or microseconds since 1970, told apart by their size, in ISO 8601."""
    if not 0 <= count <= 10**17:
        return None
    whole = int(count // 1000 if count > 10**14 else count if count > 10**11 else count * 1000)
    return f"{_spell_second(whole // 1000)}.{whole % 1000:03}Z"


@lru_cache(maxsize=64)
def _spell_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:19]
