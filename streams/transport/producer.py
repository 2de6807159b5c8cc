"""A producer that takes encoded batches, and never lets a failed delivery pass."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaTimeoutError, UnknownTopicOrPartitionError
from aiokafka.producer import producer as producer_module
from aiokafka.producer.transaction_manager import TransactionManager
from faust.transport.drivers import aiokafka as driver

from .client import WatchfulClient
from .records import RecordBatch
from .sender import SEQUENCES, Sender

if TYPE_CHECKING:
    from .app import BatchApp

FOREVER = 10.0**9  # seconds


class Sequences(TransactionManager):
    def increment_sequence_number(self, tp: TopicPartition, increment: int) -> None:
        """Kafka goes on from 0 after the largest number, where aiokafka goes on from the smallest."""
        self._sequence_numbers[tp] = (self._sequence_numbers[tp] + increment) % SEQUENCES


class CheckedProducer(driver.Producer):
    """Idempotent, acknowledged by every replica, and fatal to the worker when a delivery fails."""

    app: "BatchApp"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._unsettled: set[asyncio.Future] = set()

    def _new_producer(self, transactional_id: str | None = None) -> AIOKafkaProducer:
        producer_module.AIOKafkaClient, producer_module.TransactionManager = WatchfulClient, Sequences
        producer = super()._new_producer(transactional_id)
        producer._message_accumulator._batch_ttl = FOREVER  # or it fails batches that wait for a leader
        return producer

    @property
    def client(self) -> WatchfulClient:
        return self._ensure_producer().client

    def lacks_a_topic(self) -> bool:
        return self._producer is not None and self.client.lacks_a_topic()

    def _settings_extra(self) -> Mapping[str, Any]:
        return {"acks": "all", "enable_idempotence": True}

    async def send(self, topic: str, *record: Any, **options: Any) -> asyncio.Future:
        return await self._enqueue(
            topic, lambda: super(CheckedProducer, self).send(topic, *record, **options)
        )

    async def send_batches(self, topic: str, batches: Iterable[RecordBatch]) -> asyncio.Future:
        """The future is done once all are delivered."""
        return await self._enqueue(topic, lambda: self._sender.send(topic, batches))

    @cached_property
    def _sender(self) -> Sender:
        """It shares the producer's id, so no topic may get both single records and batches."""
        identity = self._ensure_producer()._txn_manager
        return Sender(self.client, (identity.producer_id, identity.producer_epoch))

    async def _enqueue(self, topic: str, send: Callable[[], Awaitable[Any]]) -> asyncio.Future:
        def settle(error: object) -> None:
            if error:
                self.app.fail(f"cannot write to {topic}: {error}")
            self._unsettled.discard(settled)
            del self.app.awaited[settled]
            settled.set_result(None)

        settled = self.loop.create_future()
        self._unsettled.add(settled)
        self.app.awaited[settled] = time.monotonic()
        while True:
            try:
                delivery = await send()
            except BaseException as error:
                if isinstance(error.__cause__ or error, KafkaTimeoutError | UnknownTopicOrPartitionError):
                    continue  # nothing was queued
                settle(repr(error))
                raise
            delivery.add_done_callback(
                lambda done: settle("cancelled" if done.cancelled() else done.exception())
            )
            return delivery

    async def flush(self) -> None:
        """Return once everything sent so far has been delivered, or has failed the worker."""
        while self.buffer.size:  # table changes; Faust's own flush gives up on them after 0.1 s
            await self.buffer.flush()
        if self._unsettled:
            await asyncio.wait(self._unsettled)
