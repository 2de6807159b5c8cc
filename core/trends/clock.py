"""How far each raw partition has come in time, by the timestamps of its records."""

from collections import deque
from dataclasses import dataclass, field
from math import inf

import numpy as np

_REMEMBERED, _AGREEING = 7, 5  # timestamps, of which a batch gives three at most
_LEAST_QUIET_SECONDS = 2
_OUTAGE_SECONDS, _RECONNECT_SECONDS = 5, 20


@dataclass
class _Partition:
    last_tweet: float
    caught_up: float = -inf
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))


class Clock:
    """Its watermarks say that a partition has nothing more to give to windows that end by then.

    A timestamp is whatever a producer wrote, so no single record or batch is believed, unless it is of the
    present moment and the partition has no backlog. After an outage there are no watermarks for a while,
    because producers are about to deliver what they held back.
    """

    def __init__(self) -> None:
        self._partitions: dict[int, _Partition] = {}
        self._waiting_until = -inf

    def after_tweets(self, partition: int, timestamps: np.ndarray, grace: int, now: float) -> float | None:
        """`timestamps` are in milliseconds."""
        known, last = self._heard_from(partition, now), len(timestamps) - 1
        known.last_tweet, recent = now, known.recent
        recent.extend(int(timestamps[row]) / 1000 for row in sorted({0, last // 2, last}))
        if now < self._waiting_until:
            return None
        if abs(recent[-1] - now) <= grace and now - known.caught_up <= _LEAST_QUIET_SECONDS:
            return min(recent[-1], now) - grace
        return min(sorted(recent)[-_AGREEING], now) - grace if len(recent) >= _AGREEING else None

    def when_idle(self, partition: int, caught_up: float, grace: int) -> float | None:
        """All that was written before `caught_up` is handled. A pause between two batches is not idleness."""
        known = self._heard_from(partition, caught_up)
        known.caught_up, since = caught_up, caught_up - max(_LEAST_QUIET_SECONDS, grace)
        if since < known.last_tweet or caught_up < self._waiting_until:
            return None
        known.recent.clear()
        return since

    def _heard_from(self, partition: int, now: float) -> _Partition:
        if partition not in self._partitions:
            self._partitions[partition] = _Partition(now)
        known = self._partitions[partition]
        if (away := now - max(known.last_tweet, known.caught_up)) > _OUTAGE_SECONDS:
            self._waiting_until = max(self._waiting_until, now + min(away, _RECONNECT_SECONDS))
            known.recent.clear()
        return known
