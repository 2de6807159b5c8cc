"""Which records have been fetched, and how far they have been handled without a hole."""

from collections import deque

from faust.types import TP
from prometheus_client import Counter

from ..logs import log
from .fetch import Batch, Fetch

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

    def backlog(self) -> int:
        return sum(map(len, list(self.waiting.values())))

    def is_next(self, fetch: Fetch) -> bool:
        waiting = self.waiting.get(fetch.source)
        return bool(waiting and waiting[0] is fetch)

    def finish(self, fetch: Fetch, batch: Batch) -> None:
        if batch.end == fetch.end and self.is_next(fetch):
            self.waiting[fetch.source].popleft()
        self.handled[batch.source] = batch.end
        if batch.values:
            self.handled_time[batch.source] = int(batch.timestamps[-1]) / 1000
