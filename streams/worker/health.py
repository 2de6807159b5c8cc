"""Whether the worker is making progress. Other threads ask, so the answer holds when the event loop hangs."""

import time
from collections.abc import Callable, Mapping

from faust.types import TP

WAITING_SECONDS = 3  # without an answer from Kafka, after which a lack of progress is not a stall
SILENT_SECONDS = 5  # without one, after which the worker is not ready
STARTING = "starting"


class Health:
    def __init__(self, stall_timeout: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.refusal: str | None = None  # why Kafka does not let the worker sign in
        self._stall_timeout, self._clock = stall_timeout, clock
        self._pulse = self._settled = clock()
        self._contact: float | None = None
        self._activity: str | None = STARTING
        self._behind: dict[tuple[TP, int | None], float] = {}  # since when each has been at its offset

    def pulse(
        self,
        activity: str | None,
        behind: Mapping[TP, int | None],
        contact: float | None,
        is_throttled: bool = False,
    ) -> None:
        """Say what keeps the worker from serving, and the committed offset of each partition with lag.

        `contact` is the last moment at which Kafka owed it no answer. Time without Kafka is no stall, and
        nor is time for which a quota holds the worker back.
        """
        self._pulse, self._activity, self._contact = self._clock(), activity, contact
        if excused := is_throttled or not self._reaches_kafka(WAITING_SECONDS):
            behind = {}
        if excused or not activity:
            self._settled = self._pulse
        self._behind = {place: self._behind.get(place, self._pulse) for place in behind.items()}

    def why_stalled(self) -> str | None:
        """A worker that waits for Kafka is not stalled: a restart would not help it."""
        long_ago, patience = self._clock() - self._stall_timeout, f"{self._stall_timeout:g} s"
        if self._pulse < long_ago:
            return f"the event loop has not run for {patience}"
        if any(since < long_ago for since in self._behind.values()):
            return f"no progress for {patience} while tweets are waiting"
        if self._settled < long_ago:
            return f"still {self._activity} after {patience}"
        return None

    def why_unready(self) -> str | None:
        if cause := self.why_stalled() or self.refusal or self._activity:
            return cause
        if self._clock() - self._pulse > SILENT_SECONDS:
            return "the event loop is blocked"
        return None if self._reaches_kafka(SILENT_SECONDS) else "Kafka does not answer"

    def _reaches_kafka(self, within: float) -> bool:
        return self._contact is not None and self._clock() - self._contact < within
