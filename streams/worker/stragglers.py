"""Tells the operator about tweets with old timestamps."""

import time
from datetime import UTC, datetime
from math import inf

from ...core.trends.tracker import Stragglers
from ..logs import log

_EVERY_SECONDS = 10


class StragglerLog:
    def __init__(self) -> None:
        self._untold, self._told_at = Stragglers(), -inf

    def note(self, stragglers: Stragglers) -> None:
        """Call it regularly. The first are logged at once, and the rest are gathered."""
        self._untold = late, held, oldest = self._untold.plus(stragglers)
        if not (late or held) or time.monotonic() < self._told_at + _EVERY_SECONDS:
            return
        self._untold, self._told_at = Stragglers(), time.monotonic()
        since = f"{datetime.fromtimestamp(oldest, UTC):%Y-%m-%d %H:%M} UTC"
        if held:
            log.info("%d tweets have old timestamps, back to %s, and count in their own windows", held, since)
        if late:
            log.warning(
                "%d tweets are late, and in no trend: their timestamps, back to %s, are in windows that "
                "ended over an hour ago. Mend the producer's clock, or set the raw topic's "
                "message.timestamp.type=LogAppendTime",
                late,
                since,
            )
