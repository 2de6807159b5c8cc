"""Fetched records. They stay as Kafka sent them until an agent is ready, and then become batches."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from faust.types import TP

# Large enough to spread a batch's fixed costs, and small enough to stay in the processor's cache.
BATCH_RECORDS, BATCH_BYTES = 3000, 2 << 20
_STEP = 250  # records between two looks at the size

_offset, _timestamp, _value = map(attrgetter, ("offset", "timestamp", "value"))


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


@dataclass(slots=True, eq=False, repr=False)
class Fetch:
    """What one request brought for one partition: the value of one Faust event."""

    source: TP
    start: int  # the producer's first batch may begin before this offset
    end: int
    packed: deque[Any]  # aiokafka's record batches, still compressed

    def batches(self) -> Iterator[Batch]:
        """Unpack the records. This can be done once."""
        unpacked = itertools.chain.from_iterable(self.packed.popleft() for _ in range(len(self.packed)))
        records = itertools.dropwhile(lambda record: record.offset < self.start, unpacked)
        while True:
            taken: list[Any] = []
            values: list[bytes | None] = []
            size = 0
            while len(taken) < BATCH_RECORDS and size < BATCH_BYTES:
                step = list(itertools.islice(records, _STEP))
                taken += step
                values += map(_value, step)
                if len(step) < _STEP:
                    yield self._batch(taken, values, self.end)
                    return
                size += sum(map(len, filter(None, values[-_STEP:])))
            yield self._batch(taken, values, taken[-1].offset + 1)

    def _batch(self, records: list[Any], values: list[bytes | None], end: int) -> Batch:
        if records and records[0].offset + len(records) == end:
            offsets = np.arange(end - len(records), end)
        else:  # transactions and compaction leave gaps
            offsets = np.fromiter(map(_offset, records), np.int64, len(records))
        timestamps = np.fromiter(map(_timestamp, records), np.int64, len(records))
        records.clear()
        return Batch(self.source, values, offsets, timestamps, end)
