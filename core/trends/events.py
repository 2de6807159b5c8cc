"""The records of the trends and alerts topics."""

from datetime import datetime
from typing import Literal, get_args

import msgspec

FORMAT = 1

Kind = Literal["burst", "more_negative", "less_negative"]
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

    @property
    def labelled(self) -> int:
        return self.tweets - self.skipped


class Example(msgspec.Struct):
    id: str
    text: str
    label: str | None


class Alert(msgspec.Struct, kw_only=True):
    """`observed` and `expected` are tweets in the window for a burst, and else the negative share."""

    format: int = FORMAT
    topic: str
    start: datetime
    end: datetime
    kind: Kind
    observed: float
    expected: float
    terms: list[str] = []
    examples: list[Example] = []
