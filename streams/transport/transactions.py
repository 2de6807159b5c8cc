"""Exactly once: a worker's output, and the offsets that it came from, in one Kafka transaction."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from aiokafka.client import CoordinationType
from aiokafka.protocol import transaction as protocol
from faust.types import TP

from ..logs import log
from .base import BaseApp
from .client import WatchfulClient
from .codes import TRANSACTION_ENDED
from .epochs import Position
from .group import Member
from .offsets import commit_in_transaction
from .records import RecordBatch
from .requests import by_topic
from .sender import Sender

COMMIT_SECONDS = 0.25
_TIMEOUT_MS = 60_000  # until Kafka aborts the transaction of a dead worker that has no successor


class Transactions:
    """The transactions of one assignment, one after another. Calls must not overlap.

    Once one is in doubt nothing more is written, and `start_over` must bring a new assignment. Its own
    `Transactions` abort what was left open, and it begins at the offsets that did get committed.
    """

    def __init__(
        self, app: BaseApp, client: WatchfulClient, member: Member, start_over: Callable[[], object]
    ) -> None:
        self._app, self._client, self._member, self._start_over = app, client, member, start_over
        self._closed = app.loop.create_future()
        self._committed = app.loop.create_future()
        self._added: set[TP] = set()
        self._written: set[TP] = set()
        self._likely: set[TP] = set()  # written last time: adding them together saves a round trip for each
        self._deliveries: list[asyncio.Future] = []
        self._sender: Sender | None = None

    async def open(self, partitions: list[int]) -> None:
        """Take over the id of each partition. A worker writes under that of its first.

        So whatever an earlier owner left open is aborted now, and holds no reader up until it times out.
        """
        names = [f"{self._member.group}-{partition}" for partition in sorted(partitions)]
        requests = {name: protocol.InitProducerIdRequest(name, _TIMEOUT_MS) for name in names}
        with self._app.waiting_for_kafka():
            first, *_ = await asyncio.gather(*(self._ask(each, name) for name, each in requests.items()))
        if self._closed.done():
            return
        self._name, self._producer = names[0], (first.producer_id, first.producer_epoch)
        self._sender = Sender(self._client, self._producer, self._name)

    def close(self) -> None:
        self._closed.cancel()
        self._committed.cancel()
        if self._sender:
            self._sender.close()

    async def send_batches(self, topic: str, batches: Iterable[RecordBatch]) -> asyncio.Future:
        """Returns a future that is done when they are committed, and cancelled if they never will be."""
        await self._attempt(self._send, topic, list(batches))
        return self._committed

    async def commit(self, offsets: Mapping[TP, Position]) -> bool:
        return await self._attempt(self._commit, offsets)

    async def _attempt(self, step: Callable[..., Any], *arguments: Any) -> bool:
        if self._closed.done():
            return False
        with self._app.waiting_for_kafka():
            task = asyncio.create_task(step(*arguments))
            task.add_done_callback(self._check)
            await asyncio.wait([task, self._closed], return_when=asyncio.FIRST_COMPLETED)
        return not (task.cancel() or task.exception())

    def _check(self, done: asyncio.Future) -> None:
        error = None if done.cancelled() else done.exception()
        if error and not self._closed.done():
            self.close()
            if isinstance(error, TRANSACTION_ENDED):
                log.warning("a transaction was cut short (%r); going back to the last commit", error)
                self._start_over()
            else:
                self._app.fail(f"cannot write to {self._app.connection.topic('labelled')}: {error}")

    async def _send(self, topic: str, batches: list[RecordBatch]) -> None:
        targets = {TP(topic, batch.partition) for batch in batches}
        if not targets <= self._added:
            await self._client.count_partitions(topic)
            wanted = (targets | self._likely) - self._added
            topics = by_topic({each: each.partition for each in wanted})
            await self._ask(
                protocol.AddPartitionsToTxnRequest(self._name, *self._producer, topics), self._name
            )
            self._added |= wanted
        self._written |= targets
        assert self._sender
        delivery = await self._sender.send(topic, batches)
        delivery.add_done_callback(self._check)
        self._deliveries.append(delivery)

    async def _commit(self, offsets: Mapping[TP, Position]) -> None:
        name, producer, member = self._name, self._producer, self._member
        await self._ask(protocol.AddOffsetsToTxnRequest(name, *producer, member.group), name)
        await commit_in_transaction(self._client, member, offsets, name, producer)
        await asyncio.gather(*self._deliveries)
        await self._ask(protocol.EndTxnRequest(name, *producer, True), name)
        self._committed.set_result(None)
        self._committed, self._deliveries = self._app.loop.create_future(), []
        self._likely, self._added, self._written = self._written, set(), set()

    async def _ask(self, request: Any, name: str) -> Any:
        return await self._client.ask_coordinator(request, name, CoordinationType.TRANSACTION)
