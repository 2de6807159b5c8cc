"""Notices when no worker is keeping up, since a page with nothing new would otherwise look calm."""

import threading
from contextlib import suppress

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection
from ..kafka.reader import Offsets, assign, end_offsets

LATE_SECONDS = 10
_PATIENCE_MS = 15_000


class Backlog(threading.Thread):
    """`waiting` counts the raw records that the workers have not committed, once any of them is late.

    It is 0 too while Kafka is away, or will not describe the raw topic and the workers' group.
    """

    def __init__(self, connection: Connection, stopping: threading.Event) -> None:
        super().__init__(daemon=True)
        self._connection, self._stopping = connection, stopping
        self.waiting = 0

    def run(self) -> None:
        while not self._stopping.is_set():
            with suppress(SkipstreamError, OSError):
                self._follow()
            self.waiting = 0
            self._stopping.wait(LATE_SECONDS)

    def _follow(self) -> None:
        earlier: Offsets = {}
        with self._connection.consumer(group_id=self._connection.topic("workers")) as consumer:
            while not self._stopping.wait(LATE_SECONDS if earlier else 0):
                ends = end_offsets(consumer, assign(consumer, self._connection.topic("raw")))
                starts = {each: consumer.beginning_offsets([each], _PATIENCE_MS)[each] for each in ends}
                done = {
                    each: max(consumer.committed(each, False, _PATIENCE_MS) or 0, starts[each])
                    for each in ends
                }
                is_late = any(done[each] < earlier.get(each, 0) for each in ends)
                self.waiting, earlier = is_late * sum(max(0, ends[each] - done[each]) for each in ends), ends
