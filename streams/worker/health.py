"""Whether the worker is making progress. Other threads ask, so the answer holds when the event loop hangs."""

import time
from collections.abc import Callable, Mapping

from faust.types import TP

SILENT_SECONDS = 5
STARTING = "starting"


class Health:
    def __init__(self, stall_timeout: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stall_timeout, self._clock = stall_timeout, clock
        self._pulse = self._settled = clock()
        self._contact: float | None = None
        self._activity: str | None = STARTING
        self._behind: dict[TP, tuple[int | None, float]] = {}  # committed offset, and since when

    def pulse(self, activity: str | None, behind: Mapping[TP, int | None]) -> None:
        """Say what keeps the worker from serving, and the committed offset of each partition with lag."""
        self._pulse, self._activity = self._clock(), activity
        # Waiting for Kafka is no excuse at start-up: Faust never retries a first join that was cut off.
        if not activity or (activity != STARTING and not self._reaches_kafka()):
            self._settled = self._pulse
        earlier = self._behind
        self._behind = {
            source: earlier[source]
            if source in earlier and earlier[source][0] == offset
            else (offset, self._pulse)
            for source, offset in behind.items()
        }

    def kafka_answered(self) -> None:
        self._contact = self._clock()

    def why_stalled(self) -> str | None:
        """An idle worker is not stalled, even without Kafka: a restart would not help it."""
        long_ago, patience = self._clock() - self._stall_timeout, f"{self._stall_timeout:g} s"
        if self._pulse < long_ago:
            return f"the event loop has not run for {patience}"
        if any(since < long_ago for _, since in self._behind.values()):
            return f"no progress for {patience} while tweets are waiting"
        if self._settled < long_ago:
            return f"still {self._activity} after {patience}"
        return None

    def why_unready(self) -> str | None:
        if stall := self.why_stalled() or self._activity:
            return stall
        if self._clock() - self._pulse > SILENT_SECONDS:
            return "the event loop is blocked"
        return None if self._reaches_kafka() else "Kafka does not answer"

    def _reaches_kafka(self) -> bool:
        return self._contact is not None and self._clock() - self._contact < SILENT_SECONDS
