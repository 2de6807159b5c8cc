"""Which records have been fetched, and how far they have been handled without a hole."""

import asyncio

from faust.types import TP
from prometheus_client import Counter

from ..logs import log
from .epochs import History, Position
from .fetch import Batch, Fetch

READ_AHEAD = 2  # fetches
LONG_FETCH = 6  # batches of one partition, after which a fetch takes turns with others
EXPIRED = Counter(
    "skipstream_messages_expired_total", "Records that retention deleted before they were read."
)
TRUNCATED = Counter("skipstream_messages_truncated_total", "Records that Kafka lost after they were read.")


class Ledger:
    """The ledger of one assignment. Agents take fetches from here, in order, not from Faust's queues.

    So whatever drops an event on its way to an agent can delay a record, and never lose one.
    """

    def __init__(self) -> None:
        self.positions: dict[TP, int] = {}  # where to fetch from, the partition that has waited longest first
        self.handled: dict[TP, int] = {}
        self.histories: dict[TP, History] = {}
        self.handled_time: dict[TP, float] = {}  # the timestamp of the last record, in seconds
        self.closed = False
        self.is_void = False  # the group has dropped this worker, so nothing more may be committed
        self._waiting: list[Fetch] = []
        self._long: dict[Fetch, TP] = {}
        self._changed = asyncio.Event()

    def open(self, source: TP, start: Position) -> None:
        """Start a partition afresh: its next fetch begins here."""
        self.positions[source] = self.handled[source] = start.offset
        self.histories[source] = History(start)

    def progress(self) -> dict[TP, Position]:
        """What may be committed, once its output is safe."""
        return {source: self.histories[source].position(end) for source, end in self.handled.items()}

    def move(self, source: TP, position: Position) -> None:
        """Go on from elsewhere, since Kafka's log is not as it was."""
        self.skip_to(source, position.offset)
        if (lost := self.handled[source] - position.offset) > 0:
            log.error(
                f"Kafka has lost {lost} records of {source.topic}, partition {source.partition}, after they "
                f"were read, as in an unclean leader election: going on from offset {position.offset}"
            )
            TRUNCATED.inc(lost)
        self.open(source, position)

    def skip_to(self, source: TP, offset: int) -> None:
        """Note the first offset that Kafka still has. Anything unhandled before it is gone for good."""
        if (missed := offset - self.handled[source]) > 0:
            log.error("retention deleted %d unread records of %s, partition %d", missed, *source)
            EXPIRED.inc(missed)
            self.open(source, Position(offset))

    def close(self) -> None:
        """Give up the records that no agent has begun. What was handled can still be committed."""
        for fetch in self._waiting:
            fetch.discard()
        self.closed, self.positions, self._waiting, self._long = True, {}, [], {}
        self._changed.set()

    async def wanted(self) -> dict[TP, int]:
        """Once there is room for another fetch: the positions of the partitions that no long one holds up."""
        while len(self._waiting) - len(self._long) >= READ_AHEAD:
            self._changed.clear()
            await self._changed.wait()
        positions = self.positions.copy()
        for source in self._long.values():
            del positions[source]
        return positions

    def is_current(self, source: TP, offset: int) -> bool:
        """Whether records from this offset on are what the partition needs next."""
        return self.positions.get(source) == offset and source not in self._long.values()

    def add(self, fetch: Fetch) -> None:
        self._waiting.append(fetch)
        for partition, (_, end) in fetch.spans.items():
            del self.positions[source := TP(fetch.topic, partition)]
            self.positions[source] = end

    def next_of(self, topic: str) -> Fetch | None:
        return next((fetch for fetch in self._waiting if fetch.topic == topic), None)

    def finish(self, fetch: Fetch, batch: Batch) -> None:
        sources = {partition: TP(batch.topic, partition) for partition in batch.spans}
        for partition, (_, end) in batch.spans.items():
            self.handled[sources[partition]] = end
        for partition, milliseconds in batch.last_timestamps():
            self.handled_time[sources[partition]] = milliseconds / 1000
        if self.closed:
            return
        if not fetch.spans:
            self._waiting.remove(fetch)
            self._long.pop(fetch, None)
        elif fetch.streak >= LONG_FETCH:
            self._send_to_back(fetch)
        self._changed.set()

    def _send_to_back(self, fetch: Fetch) -> None:
        """A fetch that decompresses into gigabytes must not stop the rest, so they are fetched again."""
        if fetch not in self._long:
            fetch.narrow()
            ((partition, (_, end)),) = fetch.spans.items()
            self._long[fetch] = TP(fetch.topic, partition)
            others = [each for each in self._waiting if each.topic == fetch.topic and each not in self._long]
            for other in others:
                other.discard()
                self._waiting.remove(other)
            for source in self.positions.keys() - self._long.values():
                if source.topic == fetch.topic:
                    self.positions[source] = self.handled[source]
            self.positions[self._long[fetch]] = end
        self._waiting.remove(fetch)
        self._waiting.append(fetch)
