"""What the reader of each format yields."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ..batch import batch_of, from_numpy, tweets_in
from ..tweet import Deletion, Tweet

# A table's own columns; or else for each tweet, what msgspec writes as a JSON object.
Kept: TypeAlias = pa.RecordBatch | list[Any]


class FileFault(Exception):
    """Why a file cannot be read. The caller adds the file's name."""


class RowCounter:
    """Numbers rows from 1, across files. A tweet that has no id takes its row's number."""

    def __init__(self) -> None:
        self._next = 1

    def take(self, count: int) -> range:
        self._next += count
        return range(self._next - count, self._next)


@dataclass
class Rows:
    """A stretch of a file. Every row of it is a tweet, a rejection or a notice."""

    found: list[Tweet] | pa.RecordBatch = field(default_factory=list)
    kept: Kept | None = None  # the input's own fields, if asked for
    deletions: list[Deletion] = field(default_factory=list)
    labels: list[tuple[int, str]] = field(default_factory=list)  # if asked for: each tweet's line and label
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and cause
    remarks: dict[str, str] = field(default_factory=dict)  # about the file: one is said on each subject
    notices: Counter[str] = field(default_factory=Counter)

    @property
    def size(self) -> int:
        """The number of tweets."""
        return len(self.found)

    @property
    def tweets(self) -> list[Tweet]:
        if not isinstance(self.found, list):
            self.found = tweets_in(self.found)
        return self.found

    @property
    def times(self) -> list[str | None]:
        if isinstance(self.found, list):
            return [tweet.created_at for tweet in self.found]
        return self.found["created_at"].to_pylist()

    @property
    def posts(self) -> pa.RecordBatch:
        """Frees the tweets' objects, while they are still in the cache."""
        if isinstance(tweets := self.found, list):
            self.found = batch_of(tweets)
            tweets.clear()
        return self.found

    def leave_out(self, unwanted: list[bool], kind: str) -> None:
        """Count some of the tweets as notices instead."""

        def wanted(values: list[Any]) -> list[Any]:
            return [value for value, is_out in zip(values, unwanted, strict=False) if not is_out]

        if any(unwanted):
            self.notices[kind] += sum(unwanted)
            self.found, self.labels = wanted(self.tweets), wanted(self.labels)
            if isinstance(self.kept, list):
                self.kept = wanted(self.kept)
            elif self.kept is not None:
                self.kept = self.kept.filter(from_numpy(~np.array(unwanted)))
