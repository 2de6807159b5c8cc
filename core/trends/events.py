"""The records of the trends and alerts topics."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec

FORMAT = 1
KEY_TIME = "%Y-%m-%dT%H:%M:%SZ"

Kind = Literal["burst", "more_negative", "less_negative", "silent"]
KINDS = get_args(Kind)
_EXTREMES = {
    "burst": "the most",
    "more_negative": "the sharpest rise",
    "less_negative": "the sharpest fall",
    "silent": "the longest silence",
}
_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second"))


class Trend(msgspec.Struct, kw_only=True):
    """One topic in one window. `tweets` is the sum of the five counts after it."""

    format: int = FORMAT
    topic: str
    start: datetime
    end: datetime
    tweets: int
    negative: int
    neutral: int
    positive: int
    skipped: int
    flood: int = 0  # tweets that are in none of those four, and raise no alert
    net_sentiment: float | None  # positive minus negative, as a share of the labelled tweets
    hashtags: list[tuple[str, int]]
    models: list[str]
    late: int = 0  # for all traffic: tweets that missed their own window since the trend before
    partial: bool = False  # some of the window's tweets were not matched against the topic as it is now
    learning: bool = False  # the topic has been watched for less than a week
    revised: bool = False  # it replaces an earlier record with its key, to add tweets that came since


def trends_of(start: int, end: int, topics: Iterable[str], counts: Iterable[Sequence[int]]) -> list[Trend]:
    """A window's trends, from each topic's negative, neutral, positive, skipped and flood tweets."""
    first, last, trends = datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC), []
    for topic, (negative, neutral, positive, skipped, flood) in zip(topics, counts, strict=True):
        labelled = negative + neutral + positive
        trend = Trend(
            topic=topic,
            start=first,
            end=last,
            tweets=labelled + skipped + flood,
            negative=negative,
            neutral=neutral,
            positive=positive,
            skipped=skipped,
            flood=flood,
            net_sentiment=round((positive - negative) / labelled, 4) if labelled else None,
            hashtags=[],
            models=[],
        )
        trends.append(trend)
    return trends


class Example(msgspec.Struct, omit_defaults=True):
    id: str
    text: str
    label: str | None
    retweet_of: str | None = None
    author_id: str | None = None


class Alert(msgspec.Struct, kw_only=True):
    """`observed` and `expected` are tweets from `start` to `end`, or for a mood the negative share."""

    format: int = FORMAT
    topic: str
    start: datetime
    end: datetime
    kind: Kind
    observed: float
    expected: float
    volume: float | None = None  # for a mood that came with more tweets: how many times the usual
    days: int = 0  # for how long the topic has had nothing like it
    learning: bool = False
    change: str = ""  # all of that in a phrase, which is always made from the other fields
    terms: list[str] = []
    examples: list[Example] = []

    @property
    def key(self) -> str:
        return f"{self.topic}/{self.start:{KEY_TIME}}/{self.kind}"

    def __post_init__(self) -> None:
        time = duration(round((self.end - self.start).total_seconds()))
        if self.kind == "burst":
            change = f"{self.observed:,.0f} tweets in {time}, usually {self.expected:,.0f}"
        elif self.kind == "silent":
            change = f"no tweets in {time}, usually {self.expected:,.0f}"
        else:
            change = f"{self.observed:.0%} negative in {time}, usually {self.expected:.0%}"
        if self.volume:
            change += f", with {self.volume:,.{int(self.volume < 10)}f} times the usual tweets"
        if self.days:
            change += f"; {_EXTREMES[self.kind]} in {_plural(self.days, 'day')}"
        elif self.kind == "burst" and self.observed >= 2 * self.expected >= 2:
            change += f"; {self.observed / self.expected:,.0f} times as many"
        if self.learning and not self.days:
            change += "; still learning what is usual"
        self.change = f"{self.kind.replace('_', ' ')}: {change}"


def duration(seconds: int) -> str:
    """
    >>> duration(60), duration(90), duration(16_500)
    ('1 minute', '90 seconds', '4.6 hours')
    """
    unit, name = next(own for own in _UNITS if seconds >= 2 * own[0] or seconds == own[0] or own[0] == 1)
    return _plural(round(seconds / unit, 1), name)


def _plural(count: float, noun: str) -> str:
    return f"{count:g} {noun}{'s' * (count != 1)}"
