"""The messages between a feed's socket and Kafka."""

import asyncio
from collections.abc import Callable

from .feed import Message

MAX_BYTES = 4 << 20
_OVERHEAD_BYTES = 200  # what Python's objects add to each message


class Backlog:
    """Collects messages while the previous ones are being written, so batches grow with the load."""

    def __init__(self, write: Callable[[list[Message]], None]) -> None:
        self._write = write
        self._messages: list[Message] = []
        self._bytes = 0
        self._writing: asyncio.Task[None] | None = None

    def add(self, messages: list[Message]) -> bool:
        """Returns whether the backlog is full, so that the caller must `drain` before it reads on."""
        for message in messages:
            self._messages.append(message)
            self._bytes += len(message.value) + _OVERHEAD_BYTES
        if self._writing is None or self._writing.done():
            if self._writing:
                self._writing.result()
            self._writing = asyncio.create_task(self._write_all())
        return self._bytes > MAX_BYTES

    async def drain(self) -> None:
        """Wait until Kafka has everything, or raise what stopped it."""
        if self._writing:
            await asyncio.shield(self._writing)

    async def _write_all(self) -> None:
        while self._messages:
            messages, self._messages, self._bytes = self._messages, [], 0
            await asyncio.to_thread(self._write, messages)
