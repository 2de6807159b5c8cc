"""Which records have been fetched, and how far they have been handled without a hole."""

from collections import deque
from contextlib import suppress

from faust.types import TP
from prometheus_client import Counter

from ..logs import log
from .fetch import Batch, Fetch

READ_AHEAD = 8  # fetches, each of up to 1 MB
LONG_FETCH = 16  # batches, after which a fetch takes turns with those of other partitions
EXPIRED = Counter(
    "skipstream_messages_expired_total", "Records that retention deleted before they were read."
)


class Ledger:
    """A fetch is handled only while it is the oldest of its partition.

    So whatever drops one on its way to an agent stalls the partition, and can never lose a record.
    """

    def __init__(self) -> None:
        self.waiting: dict[TP, deque[Fetch]] = {}  # for each open partition
        self.handled: dict[TP, int] = {}
        self.handled_time: dict[TP, float] = {}  # the timestamp of the last record, in seconds

    def open(self, source: TP, offset: int) -> None:
        """Start a partition afresh: its next fetch begins at `offset`."""
        self.waiting[source] = deque()
        self.handled[source] = offset

    def skip_to(self, source: TP, offset: int) -> None:
        """Note the first offset that Kafka still has. Anything unhandled before it is gone for good."""
        if (missed := offset - self.handled[source]) > 0:
            log.error("retention deleted %d unread records of %s, partition %d", missed, *source)
            EXPIRED.inc(missed)
            self.handled[source] = offset

    def close(self) -> None:
        """Give up the records that no agent has begun. What was handled can still be committed."""
        self.waiting = {}

    def wants(self, source: TP) -> bool:
        """Whether the partition is open, and not held up by a long fetch."""
        waiting = self.waiting.get(source)
        return waiting is not None and not _is_held_up(waiting)

    def backlog(self) -> int:
        return sum(len(waiting) for waiting in list(self.waiting.values()) if not _is_held_up(waiting))

    def turn(self, fetch: Fetch) -> list[Fetch]:
        """Those to take a batch from now. A fetch that decompresses into gigabytes must not stop the rest."""
        if fetch.taken < LONG_FETCH:
            return [fetch]
        oldest = [waiting[0] for waiting in list(self.waiting.values()) if waiting]
        return [each for each in oldest if each.source.topic == fetch.source.topic]

    def is_next(self, fetch: Fetch) -> bool:
        waiting = self.waiting.get(fetch.source)
        return bool(waiting and waiting[0] is fetch)

    def finish(self, fetch: Fetch, batch: Batch) -> None:
        if batch.end == fetch.end and self.is_next(fetch):
            self.waiting[fetch.source].popleft()
        self.handled[batch.source] = batch.end
        if batch.values:
            self.handled_time[batch.source] = int(batch.timestamps[-1]) / 1000


def _is_held_up(waiting: deque[Fetch]) -> bool:
    with suppress(IndexError):  # the other thread may empty it at any moment
        return waiting[0].taken >= LONG_FETCH
    return False
