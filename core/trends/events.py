"""The records of the trends and alerts topics."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec

FORMAT = 1
KEY_TIME = "%Y-%m-%dT%H:%M:%SZ"

Kind = Literal["burst", "more_negative", "less_negative", "silent"]
KINDS = get_args(Kind)


class Trend(msgspec.Struct, kw_only=True):
    """One topic in one window. `tweets` is the sum of the four counts after it."""

    format: int = FORMAT
    topic: str
    start: datetime
    end: datetime
    tweets: int
    negative: int
    neutral: int
    positive: int
    skipped: int
    net_sentiment: float | None  # positive minus negative, as a share of the labelled tweets
    hashtags: list[tuple[str, int]]
    models: list[str]
    late: int = 0  # for all traffic: tweets that missed their own window since the trend before
    partial: bool = False  # some of the window's tweets were not matched against the topic as it is now

    @property
    def labelled(self) -> int:
        return self.tweets - self.skipped


def trends_of(start: int, end: int, topics: Iterable[str], counts: Iterable[Sequence[int]]) -> list[Trend]:
    """A window's trends, from each topic's negative, neutral, positive and skipped tweets."""
    first, last, trends = datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC), []
    for topic, (negative, neutral, positive, skipped) in zip(topics, counts, strict=True):
        labelled = negative + neutral + positive
        trend = Trend(
            topic=topic,
            start=first,
            end=last,
            tweets=labelled + skipped,
            negative=negative,
            neutral=neutral,
            positive=positive,
            skipped=skipped,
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
    terms: list[str] = []
    examples: list[Example] = []

    @property
    def key(self) -> str:
        return f"{self.topic}/{self.start:{KEY_TIME}}/{self.kind}"

    @property
    def change(self) -> str:
        """What happened, in a phrase."""
        if self.kind == "burst":
            return f"burst: {self.observed:,.0f} tweets, usually {self.expected:,.0f}"
        if self.kind == "silent":
            return f"silent: no tweets, usually {self.expected:,.0f}"
        return f"{self.kind.replace('_', ' ')}: {self.observed:.0%}, usually {self.expected:.0%}"
