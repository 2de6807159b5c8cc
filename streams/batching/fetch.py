"""Fetched records. They stay as Kafka sent them until an agent is ready, and then become batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.memory_records import MemoryRecords
from faust.types import TP

from ..kafka.records import CONTROL, TRANSACTIONAL, Spans
from ..kafka.unpacking import Packed, split_batches, unpack


@dataclass(slots=True, eq=False, repr=False)
class Batch:
    """Consecutive records of one partition. It has none when only transaction markers were read."""

    source: TP
    end: int  # where reading goes on
    values: list[bytes | None]
    sizes: np.ndarray  # of the values as they were written: a huge one is cut
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    headers: Spans

    @property
    def partition(self) -> int:
        return self.source.partition


class Fetch:
    """What one request brought for one partition: the value of one Faust event."""

    def __init__(self, source: TP, start: int, end: int, packed: Packed) -> None:
        """The producer's first batch may begin before `start`."""
        self.source, self.start, self.end = source, start, end
        self.taken = 0  # batches
        self._parts = unpack(packed, start)

    def take(self) -> Batch:
        """Unpack the next batch. The last one ends at `end`."""
        records, last = next(self._parts)
        self.start = self.end if last else int(records.offsets[-1]) + 1
        self.taken += 1
        if self.start == self.end:
            self._parts.close()  # the event may wait in Faust's queue for long
        return Batch(self.source, self.start, *records)


class FetchedBytes(MemoryRecords):
    """Keeps the bytes within reach."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.data = data


class WholeFetch(PartitionRecords):
    """Yields one `Fetch` where aiokafka builds a tuple for each record. Aborted records are left out."""

    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[Fetch]:
        start, packed = self.next_fetch_offset, split_batches(self._records.data)
        self.next_fetch_offset = max([start, *packed.next_offsets[-1:].tolist()])
        if len(transactional := np.flatnonzero(packed.attributes & TRANSACTIONAL)):
            kept = np.ones(len(packed.sizes), bool)
            for row in transactional:
                self._consume_aborted_up_to(packed.base_offsets[row])
                producer, is_marker = int(packed.producers[row]), packed.attributes[row] & CONTROL
                if is_marker:
                    self._aborted_producers.discard(producer)  # either marker ends the transaction
                kept[row] = not is_marker and producer not in self._aborted_producers
            packed = packed.take(kept)
        yield Fetch(TP(*self._tp), start, self.next_fetch_offset, packed)
