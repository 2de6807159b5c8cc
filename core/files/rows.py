"""What the reader of each format yields."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, cast

from ..batch import Texts, TweetColumns, unpacked
from ..tweet import Deletion, Tweet

# A table's columns by name; or else for each tweet, what msgspec writes as a JSON object.
Kept = dict[str, Texts] | list[Any]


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

    found: list[Tweet] | TweetColumns = field(default_factory=list)
    kept: Kept | None = None  # the input's own fields, if asked for
    deletions: list[Deletion] = field(default_factory=list)
    labels: list[tuple[int, str]] = field(default_factory=list)  # if asked for: each tweet's line and label
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and cause
    remarks: dict[str, str] = field(default_factory=dict)  # about the file: one is said on each subject
    notices: Counter[str] = field(default_factory=Counter)

    @property
    def size(self) -> int:
        """The number of tweets."""
        return self.found.size if isinstance(self.found, TweetColumns) else len(self.found)

    @property
    def tweets(self) -> list[Tweet]:
        if isinstance(self.found, TweetColumns):
            self.found = self.found.tweets()
        return self.found

    @property
    def times(self) -> list[str | None]:
        if isinstance(self.found, TweetColumns):
            return self.found.times
        return [tweet.created_at for tweet in self.found]

    def to_columns(self) -> TweetColumns:
        """Frees the tweets' objects, while they are still in the cache."""
        if not isinstance(tweets := self.found, TweetColumns):
            self.found = TweetColumns.of(tweets)
            tweets.clear()
        return cast(TweetColumns, self.found)

    def leave_out(self, unwanted: list[bool], kind: str) -> None:
        """Count some of the tweets as notices instead."""

        def wanted(values: list[Any]) -> list[Any]:
            return [value for value, is_out in zip(values, unwanted, strict=False) if not is_out]

        if any(unwanted):
            self.notices[kind] += sum(unwanted)
            self.found, self.labels = wanted(self.tweets), wanted(self.labels)
            if isinstance(self.kept, dict):
                self.kept = {name: wanted(unpacked(column)) for name, column in self.kept.items()}
            elif self.kept:
                self.kept = wanted(self.kept)
