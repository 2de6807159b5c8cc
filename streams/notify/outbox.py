"""The alerts that one destination is still owed, and when to try it next."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from ...core.trends.events import Alert
from ..logs import log
from .destination import Destination
from .message import Message

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2, 300


class Outbox:
    """It sends on a thread of its own, so a slow or dead destination holds up no other."""

    def __init__(self, destination: Destination, gather_seconds: float) -> None:
        self.destination = destination
        self.settled: set[bytes] = set()  # the keys of alerts that were sent, or came before the first start
        self.unsaved: list[bytes] = []  # those of them that Kafka has not been told of
        self._gather_seconds = gather_seconds
        self._waiting: dict[bytes, Alert] = {}
        self._thread = ThreadPoolExecutor(1)
        self._sending: tuple[list[bytes], Future[bool]] | None = None
        self._due: float | None = None
        self._failures = 0

    @property
    def is_sending(self) -> bool:
        return self._sending is not None

    @property
    def waiting(self) -> list[Alert]:
        return list(self._waiting.values())

    def offer(self, key: bytes, alert: Alert) -> None:
        """An alert can come again, after a worker's crash or without a deleted example."""
        if key not in self.settled:
            self._waiting[key] = alert

    def settle(self, keys: list[bytes]) -> None:
        self.settled.update(keys)
        self.unsaved += keys
        for key in keys:
            self._waiting.pop(key, None)

    def send_if_due(self, now: float, compose: Callable[[list[Alert]], Message]) -> None:
        if self._sending or not self._waiting:
            return
        if self._due is None:
            self._due = now + self._gather_seconds
        if now >= self._due:
            message = compose(self.waiting)
            self._sending = list(self._waiting), self._thread.submit(self.destination.send, message)

    def collect(self, now: float) -> None:
        """Take note of a send that has ended."""
        if not self._sending or not self._sending[1].done():
            return
        (keys, delivery), self._sending, name = self._sending, None, self.destination.name
        if delivery.result():
            log.info("sent %d alert%s to %s", len(keys), "s" * (len(keys) > 1), name)
            self.settle(keys)
            self._due, self._failures = None, 0
        else:
            delay = min(_FIRST_RETRY_SECONDS << min(self._failures, 16), _LONGEST_RETRY_SECONDS)
            log.warning("%s did not take the message; trying again in %d s", name, delay)
            self._due, self._failures = now + delay, self._failures + 1
