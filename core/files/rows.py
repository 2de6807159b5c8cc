"""What the reader of each format yields."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ..tweet import Deletion, Tweet


class FileFault(Exception):
    """Why a file cannot be read. The caller adds the file's name."""


@dataclass
class Rows:
    """A stretch of a file. Every row of it is a tweet, a rejection or a notice."""

    tweets: list[Tweet] = field(default_factory=list)
    kept: list[Any] | None = None  # if asked for: each tweet's own fields, as msgspec writes a JSON object
    deletions: list[Deletion] = field(default_factory=list)
    labels: list[tuple[int, str]] = field(default_factory=list)  # if asked for: each tweet's line and label
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and cause
    remarks: dict[str, str] = field(default_factory=dict)  # about the file: one is said on each subject
    notices: Counter[str] = field(default_factory=Counter)

    def leave_out(self, unwanted: list[bool], kind: str) -> None:
        """Count some of the tweets as notices instead."""
        if any(unwanted):
            self.notices[kind] += sum(unwanted)
            columns: list[list[Any]] = [self.tweets, self.labels, self.kept or []]
            for column in columns:
                column[:] = [value for value, is_out in zip(column, unwanted, strict=False) if not is_out]
