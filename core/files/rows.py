"""What the reader of each format yields."""

from collections import Counter
from dataclasses import dataclass, field

from ..tweet import Tweet


class FileFault(Exception):
    """Why a file cannot be read. The caller adds the file's name."""


@dataclass
class Rows:
    """A stretch of a file. Every row of it is a tweet, a rejection or a notice."""

    tweets: list[Tweet] = field(default_factory=list)
    labels: list[tuple[int, str]] = field(default_factory=list)  # if asked for: each tweet's line and label
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and cause
    remarks: set[str] = field(default_factory=set)  # about the file, to be said once
    notices: Counter[str] = field(default_factory=Counter)
