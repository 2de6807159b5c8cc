"""Fetched records. They stay as Kafka sent them until an agent is ready, and then become batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.payloads import Messages
from .records import CONTROL, TRANSACTIONAL, Spans
from .unpacking import Buffer, Headers, Records, Stretch, read_headers, unpack, whole_batches

# By partition: each transaction's first offset and producer.
Aborted = Mapping[int, Sequence[tuple[int, int]]]


@dataclass(slots=True, eq=False, repr=False)
class Batch:
    """Consecutive records of some partitions, a partition at a time. Transaction markers make no records."""

    topic: str
    spans: dict[int, tuple[int, int]]  # for each partition: where reading began, and where it goes on
    values: Messages
    partitions: np.ndarray
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    headers: Spans

    def last_timestamps(self) -> Iterable[tuple[int, int]]:
        """Of each partition that has records here."""
        lasts = np.append(np.flatnonzero(self.partitions[1:] != self.partitions[:-1]), -1)[: len(self.values)]
        return zip(self.partitions[lasts].tolist(), self.timestamps[lasts].tolist(), strict=True)


class Fetch:
    """What one request brought of one topic: the value of one Faust event."""

    def __init__(self, topic: str, fetched: bytes, stretches: Sequence[Stretch], aborted: Aborted) -> None:
        self.topic, self._fetched, self._stretches, self._aborted = topic, fetched, stretches, aborted
        self.streak = 0  # batches in a row that have ended in one partition
        self._start(stretches)

    def _start(self, stretches: Sequence[Stretch]) -> None:
        batches = read_headers(self._fetched, stretches)
        starts = {stretch.partition: stretch.offset for stretch in stretches}
        ends = dict(zip(batches.partitions.tolist(), batches.next_offsets.tolist(), strict=True))
        self.spans = {number: (starts[number], max(starts[number], end)) for number, end in ends.items()}
        self.epoch_starts = _epoch_starts(batches)
        self._batches = _committed(batches, self._aborted)
        self._parts: Iterator[tuple[Records, bool]] = unpack(self._fetched, self._batches)

    def stored(self) -> Iterator[tuple[int, int, int, Buffer]]:
        """In place of `take`: each producer's batch, after its partition and the offsets that it covers.

        They leave no hole, since an empty one covers the rest of each partition.
        """
        batches, reached = self._batches, {partition: start for partition, (start, _) in self.spans.items()}
        ends, whole = batches.next_offsets.tolist(), whole_batches(self._fetched, batches)
        for partition, end, stored in zip(batches.partitions.tolist(), ends, whole, strict=True):
            if end > reached[partition]:
                yield partition, reached[partition], end, stored
                reached[partition] = end
        yield from ((each, reached[each], end, b"") for each, (_, end) in self.spans.items())

    def take(self) -> Batch:
        """Unpack the next batch, and leave in `spans` what is still to be taken."""
        records, last = next(self._parts)
        if last:
            taken = self.spans
            self.discard()
        else:
            current, middle = int(records.partitions[-1]), int(records.offsets[-1]) + 1
            numbers = list(self.spans)
            taken = {number: self.spans.pop(number) for number in numbers[: numbers.index(current)]}
            self.streak = 1 if taken else self.streak + 1
            start, end = self.spans[current]
            taken[current], self.spans[current] = (start, middle), (middle, end)
        return Batch(self.topic, taken, *records)

    def narrow(self) -> None:
        """Give up every partition but the one that is being read."""
        current, (offset, _) = next(iter(self.spans.items()))
        self._start([each._replace(offset=offset) for each in self._stretches if each.partition == current])

    def discard(self) -> None:
        """Let go of the records, since the event may wait in Faust's queue for long."""
        self.spans, self._fetched = {}, b""
        self._parts = iter(())


def _epoch_starts(batches: Headers) -> dict[int, dict[int, int]]:
    """For each partition, the first offset of each leader epoch."""
    partitions, epochs = batches.partitions, batches.leader_epochs
    is_first = np.ones(len(epochs), bool)
    is_first[1:] = (partitions[1:] != partitions[:-1]) | (epochs[1:] != epochs[:-1])
    starts: dict[int, dict[int, int]] = {}
    for row in np.flatnonzero(is_first).tolist():
        starts.setdefault(partitions.item(row), {})[epochs.item(row)] = batches.base_offsets.item(row)
    return starts


def _committed(batches: Headers, aborted: Aborted) -> Headers:
    """The batches that are neither a transaction's marker nor part of an aborted one."""
    rows = np.flatnonzero(batches.attributes & TRANSACTIONAL)
    if not len(rows):
        return batches
    coming = {partition: sorted(transactions, reverse=True) for partition, transactions in aborted.items()}
    kept, doomed = np.ones(len(batches.sizes), bool), set()
    columns = batches.partitions, batches.base_offsets, batches.producers, batches.attributes & CONTROL
    table = np.column_stack((rows, *(each[rows] for each in columns)))
    for row, partition, offset, producer, is_marker in table.tolist():
        while coming.get(partition) and coming[partition][-1][0] <= offset:
            doomed.add((partition, coming[partition].pop()[1]))
        if is_marker:
            doomed.discard((partition, producer))  # either marker ends the transaction
        kept[row] = not is_marker and (partition, producer) not in doomed
    return batches.take(kept)
