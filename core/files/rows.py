"""What the reader of each format yields."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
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
    lines: Sequence[int] = ()  # on which each post starts. For JSON, only if labels are asked for.
    labelling: dict[str, list[str]] = field(default_factory=dict)  # if asked for: each `label`, and `topic`
    zone: tzinfo | None = None  # of the times that name none, if the column's name does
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

    def remove(self, lines: Collection[int], notice: str | None = None) -> None:
        """Take out the posts on these lines, and count them as notices of this kind, if there is one."""
        if lines:
            self.keep_only([line not in lines for line in self.lines], notice)

    def keep_only(self, wanted: list[bool], notice: str | None) -> None:
        if all(wanted):
            return
        mask = from_numpy(np.array(wanted))
        self.posts, self.lines = self.posts.filter(mask), list(compress(self.lines, wanted))
        self.labelling = {role: list(compress(cells, wanted)) for role, cells in self.labelling.items()}
        if self.kept is not None:
            self.kept = (
                list(compress(self.kept, wanted)) if isinstance(self.kept, list) else self.kept.filter(mask)
            )
        if notice:
            self.notices[notice] += wanted.count(False)
