"""Which records have been fetched, and how far they have been handled without a hole."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from faust.types import TP


@dataclass(slots=True, eq=False, repr=False)
class Batch:
    """Consecutive records of one partition. It has none when only transaction markers were read."""

    source: TP
    values: list[bytes | None]
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    end: int  # where reading goes on

    @property
    def partition(self) -> int:
        return self.source.partition


class Ledger:
    """A batch is handled only if it is the oldest of its partition.

    So whatever drops a batch on its way to an agent stalls the partition, and can never lose a record.
    """

    def __init__(self) -> None:
        self.waiting: dict[TP, deque[Batch]] = {}  # for each open partition
        self.handled: dict[TP, int] = {}
        self.handled_time: dict[TP, float] = {}  # the timestamp of the last record, in seconds

    def open(self, source: TP, offset: int) -> None:
        """Start a partition afresh: its next batch begins at `offset`."""
        self.waiting[source] = deque()
        self.handled[source] = offset

    def close(self) -> None:
        """Give up the batches that no agent has begun. What was handled can still be committed."""
        self.waiting = {}

    def backlog(self) -> int:
        return sum(map(len, list(self.waiting.values())))

    def is_next(self, batch: Batch) -> bool:
        waiting = self.waiting.get(batch.source)
        return bool(waiting and waiting[0] is batch)

    def finish(self, batch: Batch) -> None:
        if self.is_next(batch):  # unless the ledger was closed meanwhile
            self.waiting[batch.source].popleft()
        self.handled[batch.source] = batch.end
        if batch.values:
            self.handled_time[batch.source] = int(batch.timestamps[-1]) / 1000
