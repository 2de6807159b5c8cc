"""Faust's producer, in place of aiokafka's: it takes encoded batches, and lets no failed delivery pass."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import Any

from aiokafka.errors import BrokerResponseError
from faust.transport.producer import Producer

from .base import BaseApp
from .client import WatchfulClient
from .partitioning import keyed_batches
from .records import FRAMING_BYTES, RecordBatch, Spans
from .sender import Sender

KeyAndValue = tuple[bytes | None, bytes | None]
_BATCH_BYTES = 256 << 10


class CheckedProducer(Producer):
    """Idempotent, acknowledged by every replica, and fatal to the worker when a delivery fails."""

    app: BaseApp

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.client = WatchfulClient(self.app.connection, self.app.links, loop=self.loop)
        self._sender = Sender(self.client)
        self._unsettled: set[asyncio.Future] = set()
        self._gathered: dict[str, tuple[list[KeyAndValue], asyncio.Future]] = {}  # by topic
        self._in_order = asyncio.Lock()

    async def on_start(self) -> None:
        await super().on_start()
        await self.client.bootstrap()

    async def send_batches(self, topic: str, batches: Iterable[RecordBatch]) -> asyncio.Future:
        """The future is done once all are delivered."""
        try:
            with self.app.waiting_for_kafka():
                return self._track(topic, await self._sender.send(topic, batches))
        except Exception as error:
            self.app.fail(f"cannot write to {topic}: {error}")
            raise

    def write(self, topic: str, records: Sequence[KeyAndValue]) -> asyncio.Future:
        """Records that are written together share their batches. The future is as `Sender.send`'s."""
        if topic not in self._gathered:
            self._gathered[topic] = [], self._track(topic, asyncio.create_task(self._send_gathered(topic)))
        gathered, delivery = self._gathered[topic]
        gathered += records
        return delivery

    async def flush(self) -> None:
        """Return once everything sent so far has been delivered, or has failed the worker."""
        if self._unsettled:
            await asyncio.wait(self._unsettled)

    async def _send_gathered(self, topic: str) -> list[int]:
        async with self._in_order:
            width = await self.client.count_partitions(topic)
            records, _ = self._gathered.pop(topic)
            keys, values = map(Spans.with_nulls, zip(*records, strict=True))
            largest = max(len(key or b"") + len(value or b"") for key, value in records) + FRAMING_BYTES + 1
            batches = keyed_batches(keys, values, width, max_bytes=max(_BATCH_BYTES, largest))
            delivery = await self._sender.send(topic, batches)
        return await delivery

    def _track(self, topic: str, delivery: asyncio.Future) -> asyncio.Future:
        def settle(_: object) -> None:
            if error := "cancelled" if delivery.cancelled() else delivery.exception():
                # A refusal fails all that was sent after it, and names the topic that it came from.
                refused = error.args[0] if isinstance(error, BrokerResponseError) and error.args else topic
                self.app.fail(f"cannot write to {refused}: {error}")
            self._unsettled.discard(delivery)
            del self.app.awaited[delivery]

        self._unsettled.add(delivery)
        self.app.awaited[delivery] = time.monotonic()
        delivery.add_done_callback(settle)
        return delivery
