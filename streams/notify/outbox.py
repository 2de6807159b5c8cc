"""The alerts that one destination is still owed, and when to try it next."""

import threading
from collections.abc import Collection
from concurrent.futures import Future

import msgspec

from ...core.trends.events import Alert
from ..kafka.deletions import Deletions
from ..logs import log
from .destination import Destination, Outcome
from .message import Composer, Message

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2, 300
_LONGEST_RETRY_AFTER_SECONDS = 6 * 3600


class Outbox:
    """It sends on a thread of its own, so a slow or dead URL holds up no other."""

    def __init__(self, destination: Destination, dashboard: str, gather_seconds: float) -> None:
        self.destination = destination
        self.waiting: dict[bytes, Alert] = {}
        self.settled: set[bytes] = set()  # the keys of alerts that were sent, or came before the first start
        self.unsaved: set[bytes] = set()  # those of them that Kafka has not been told of
        self._composer = Composer(dashboard, destination.fits, destination.needs_markdown)
        self._gather_seconds = gather_seconds
        self._sending: tuple[list[bytes], Future[Outcome]] | None = None
        self._due: float | None = None
        self._has_overflow = False  # whether the last message left out alerts, which need not gather again
        self._failures = 0

    @property
    def is_sending(self) -> bool:
        return self._sending is not None

    def is_due(self, now: float) -> bool:
        return not self._sending and self._due is not None and now >= self._due

    def offer(self, alerts: dict[bytes, Alert], now: float) -> None:
        """An alert can come again: revised, after a worker's crash, or without a deleted example."""
        self.waiting |= {key: alert for key, alert in alerts.items() if key not in self.settled}
        if self.waiting and self._due is None:
            self._due = now + self._gather_seconds

    def settle(self, keys: Collection[bytes]) -> None:
        self.settled.update(keys)
        self.unsaved.update(keys)
        for key in keys:
            self.waiting.pop(key, None)

    def erase(self, deleted: Deletions) -> None:
        """Take the deleted posts out of the waiting alerts."""
        for key, alert in self.waiting.items():
            self.waiting[key] = msgspec.structs.replace(alert, examples=deleted.remaining(alert.examples))

    def send(self) -> None:
        """Start to send as many of the waiting alerts as one message holds."""
        while self.waiting:
            if composed := self._composer.compose(list(self.waiting.values())):
                message, count = composed
                self._sending = list(self.waiting)[:count], _in_background(self.destination, message)
                self._has_overflow = count < len(self.waiting)
                return
            # It is not settled, so a restart with a shorter address sends it.
            alert, name = self.waiting.pop(next(iter(self.waiting))), self.destination.name
            log.error("%s has no room for the link of %r: shorten --dashboard-url", name, alert.key)
        self._due = None

    def collect(self, now: float) -> None:
        """Take note of a send that has ended."""
        if not self._sending or not self._sending[1].done():
            return
        (keys, delivery), self._sending, name = self._sending, None, self.destination.name
        outcome = delivery.result()
        if outcome.taken:
            log.info("sent %d alert%s to %s", len(keys), "s" * (len(keys) > 1), name)
            self.settle(keys)
            self._due, self._failures = now if self._has_overflow else None, 0
        else:
            backoff = min(_FIRST_RETRY_SECONDS << min(self._failures, 16), _LONGEST_RETRY_SECONDS)
            delay = max(backoff, min(outcome.retry_after, _LONGEST_RETRY_AFTER_SECONDS))
            log.warning("%s did not take the message; trying again in %d s", name, delay)
            self._due, self._failures = now + delay, self._failures + 1


def _in_background(destination: Destination, message: Message) -> Future[Outcome]:
    """On a daemon thread, because an executor's would keep the process until a silent service timed out."""
    delivery: Future[Outcome] = Future()
    threading.Thread(target=lambda: delivery.set_result(destination.send(message)), daemon=True).start()
    return delivery
