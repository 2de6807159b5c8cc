"""What the reader of each format yields."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ..tweet import Deletion, Tweet

# A table's columns by name; or else for each tweet, what msgspec writes as a JSON object.
Kept = dict[str, list[str]] | list[Any]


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

    tweets: list[Tweet] = field(default_factory=list)
    kept: Kept | None = None  # the input's own fields, if asked for
    deletions: list[Deletion] = field(default_factory=list)
    labels: list[tuple[int, str]] = field(default_factory=list)  # if asked for: each tweet's line and label
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and cause
    remarks: dict[str, str] = field(default_factory=dict)  # about the file: one is said on each subject
    notices: Counter[str] = field(default_factory=Counter)

    def leave_out(self, unwanted: list[bool], kind: str) -> None:
        """Count some of the tweets as notices instead."""
        if any(unwanted):
            self.notices[kind] += sum(unwanted)
            kept = self.kept.values() if isinstance(self.kept, dict) else [self.kept or []]
            columns: list[list[Any]] = [self.tweets, self.labels, *kept]
            for column in columns:
                column[:] = [value for value, is_out in zip(column, unwanted, strict=False) if not is_out]
