"""What the reader of each format yields."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ..batch import SCHEMA, from_numpy, from_strings, tweets_in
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
    """A stretch of a file. Every row of it is a post, a rejection or a notice."""

    posts: pa.RecordBatch
    kept: Kept | None = None  # the input's own fields, if asked for
    deletions: list[Deletion] = field(default_factory=list)
    labels: list[tuple[int, str]] = field(default_factory=list)  # if asked for: each post's line and label
    topics: list[str] = field(default_factory=list)  # what each label is toward, if the file says
    rejected: list[tuple[int, str]] = field(default_factory=list)  # line and cause
    remarks: dict[str, str] = field(default_factory=dict)  # about the file: one is said on each subject
    notices: Counter[str] = field(default_factory=Counter)

    @property
    def size(self) -> int:
        return len(self.posts)

    @property
    def tweets(self) -> list[Tweet]:
        return tweets_in(self.posts)

    def replace(self, column: str, values: list[str | None]) -> None:
        self.posts = self.posts.set_column(SCHEMA.names.index(column), column, from_strings(values))

    def remove(self, unwanted: list[bool], notice: str | None = None) -> None:
        """Take out some posts, and count them as notices of this kind. With none, the caller rejects them."""
        if any(unwanted):
            wanted = ~np.array(unwanted)
            self.posts, self.labels = self.posts.filter(from_numpy(wanted)), [*compress(self.labels, wanted)]
            self.topics = list(compress(self.topics, wanted))
            if isinstance(self.kept, list):
                self.kept = list(compress(self.kept, wanted))
            elif self.kept is not None:
                self.kept = self.kept.filter(from_numpy(wanted))
            if notice:
                self.notices[notice] += sum(unwanted)
