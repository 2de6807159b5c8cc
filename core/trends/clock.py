"""How far a raw partition has come in time, by the timestamps of its records."""

from collections import deque
from math import inf

import numpy as np

_REMEMBERED, _AGREEING = 7, 5  # timestamps, of which a batch gives three at most
_LEAST_QUIET_SECONDS = 2


class Clock:
    """Its watermarks say that the partition has nothing more to give to windows that end by then.

    A timestamp is whatever a producer wrote, so no single record or batch is believed, unless it is of the
    present moment and the partition has no backlog.
    """

    def __init__(self, now: float) -> None:
        self._recent: deque[float] = deque(maxlen=_REMEMBERED)
        self._last_tweet, self._caught_up = now, -inf

    def after_tweets(self, timestamps: np.ndarray, grace: int, now: float) -> float | None:
        """`timestamps` are in milliseconds."""
        last = len(timestamps) - 1
        self._recent.extend(int(timestamps[row]) / 1000 for row in sorted({0, last // 2, last}))
        self._last_tweet = now
        if abs(self._recent[-1] - now) <= grace and now - self._caught_up <= _LEAST_QUIET_SECONDS:
            return min(self._recent[-1], now) - grace
        if len(self._recent) < _AGREEING:
            return None
        return min(sorted(self._recent)[-_AGREEING], now) - grace

    def when_idle(self, caught_up: float, grace: int) -> float | None:
        """All that was written before `caught_up` is handled. A pause between two batches is not idleness."""
        self._caught_up = caught_up
        since = caught_up - max(_LEAST_QUIET_SECONDS, grace)
        if since < self._last_tweet:
            return None
        self._recent.clear()
        return since
