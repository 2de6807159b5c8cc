"""A consumer that hands agents whole fetches, and commits only what they handled and Kafka acknowledged."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from itertools import islice
from typing import Any, cast

from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from .base import BaseApp
from .client import patiently
from .codes import REFUSALS
from .epochs import Position
from .fetch import Fetch
from .fetcher import Fetcher
from .ledger import Ledger
from .offsets import commit_offsets, fetch_offsets
from .producer import CheckedProducer
from .records import RecordBatch
from .thread import ConsumerThread
from .transactions import Transactions

MAX_UNCOMMITTED = 50_000  # records; a crash repeats no more than these and one batch
_QUEUED_CHANGES = 8
_QUOTA_SECONDS = 10  # the quota is assumed to hold for this long after a throttle


class BatchConsumer(driver.Consumer):
    app: BaseApp
    _thread: ConsumerThread

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        self.ledger = Ledger()
        self._stored: dict[TP, Position] = {}
        self.transaction: Transactions | None = None  # exactly once, while it has raw partitions
        self.handling = asyncio.Lock()  # held by an agent from taking a batch until it has finished it
        self._fetcher: Fetcher | None = None
        self._committing = asyncio.Lock()
        super().__init__(*arguments, **settings)

    @property
    def committed(self) -> dict[TP, int]:
        return {source: position.offset for source, position in self._stored.items()}

    def has_committed_all(self) -> bool:
        return self._stored == self.ledger.progress()

    @property
    def _producer(self) -> CheckedProducer:
        return cast(CheckedProducer, self.app.producer)

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, service: Any) -> None:
        """Read the changelogs. Wait only before a fetch: one held over a rebalance would be out of order."""
        while not (self.should_stop or service.should_stop):
            while self.app.tables.changelog_queue.qsize() > _QUEUED_CHANGES:
                await asyncio.sleep(0)
            for source, records in (await self._thread.call_thread(self._thread.changelog_records)).items():
                for record in records:
                    if source in self._thread:
                        await self.callback(self._to_message(TP(*source), record))

    def resume_flow(self) -> None:
        super().resume_flow()
        self._thread.look_again()

    async def _announce(self, fetch: Fetch) -> None:
        """Wake the topic's agent, with an event of the fetch's first partition."""
        for partition, (_, end) in islice(fetch.spans.items(), 1):
            source, value = TP(fetch.topic, partition), cast(bytes, fetch)
            message = ConsumerMessage(*source, end - 1, 0, 0, None, None, value, None, 0, 0, source)
            message.generation_id = self.app.consumer_generation_id
            await self.callback(message)

    def ack(self, message: Any) -> bool:
        """Faust acknowledges an event even when its agent raised. Only the ledger counts."""
        return False

    def track_message(self, message: Any) -> None:
        pass

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would log a stall by acknowledgements that it no longer sees. The watchdog acts on one."""

    async def perform_seek(self) -> None:
        app, ledger, member = self.app, self.ledger, self._thread.member
        if not app.is_prepared() or app.ending.is_set() or ledger.handled:
            return
        if not (sources := [source for source in self.assignment() if source.topic in app.batch_topics]):
            return
        client, thread = self._producer.client, self._thread
        raw = [source.partition for source in sources if source.topic == app.connection.topic("raw")]
        if app.exactly_once and raw:
            if self.transaction:  # left by a recovery that was cut short
                self.transaction.close()
            self.transaction = Transactions(app, client, member, self._start_over)
            await self.transaction.open(raw)
        with app.waiting_for_kafka():
            committed = await patiently(lambda: fetch_offsets(client, member, sources, app.exactly_once))
            starts = await patiently(lambda: thread.call_thread(thread.starts, member, sources, committed))
        if starts and not (ledger.closed or ledger.handled):
            for source, (start, first) in starts.items():
                ledger.open(source, start)
                ledger.skip_to(source, first)
            self._member, self._fetcher = member, Fetcher(app, client, ledger, self._announce)

    def _stop_fetching(self) -> None:
        self.ledger.close()
        if self._fetcher:
            self._fetcher.close()
            self._fetcher = None

    def _start_over(self) -> None:
        self._stop_fetching()
        self._thread.rejoin()

    async def still_has_partitions(self) -> bool:
        """Ask before a write that could undo another worker's. After a no, nothing more is committed."""
        with self.app.waiting_for_kafka():
            if not self.ledger.is_void and await self._thread.is_member():
                return True
        self.ledger.is_void = True
        self._start_over()
        return False

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        if self.transaction:
            self.transaction.close()
        self._stop_fetching()
        self.ledger, self._stored, self.transaction = Ledger(), {}, None
        self._paused_partitions.update(assigned)  # until table recovery has sought them
        await super().on_partitions_assigned(assigned, generation_id)

    async def wait_empty(self) -> None:
        """Before partitions are given up: finish the batch in hand, and commit."""
        self._stop_fetching()
        async with self.handling:
            pass
        await self.commit()

    async def pace(self) -> None:
        """Between two batches: let other tasks run, and get no further ahead of the commits than allowed."""
        await asyncio.sleep(0)
        # Under a quota, the output of many batches would outlast a transaction's timeout, or a shutdown's.
        is_throttled = time.monotonic() < self.app.links.throttled_until + _QUOTA_SECONDS
        while not self.ledger.closed and self._uncommitted() >= (1 if is_throttled else MAX_UNCOMMITTED):
            if not await self.commit():
                await asyncio.sleep(0.1)

    def _uncommitted(self) -> int:
        return sum(self.ledger.handled.values()) - sum(offset for offset, _ in self._stored.values())

    async def drain(self) -> None:
        """Take no more batches, and commit those that were handled."""
        await self.wait_empty()
        while not (self.has_committed_all() or self.app.rebalancing or self.app.failure):
            await asyncio.sleep(0.1)
            await self.commit()

    async def ends(self) -> tuple[Mapping[TP, int], Mapping[TP, int]]:
        """How far each assigned partition is written, and how far readable: up to an open transaction."""
        return await self._thread.call_thread(self._thread.ends, self.committed)

    async def send_batches(self, topic: str, batches: Iterable[RecordBatch]) -> asyncio.Future:
        """Write what the batch in hand gave rise to. The future is done once readers can see it."""
        return await (self.transaction or self._producer).send_batches(topic, batches)

    async def leave(self) -> None:
        """Leave the group, so that it need not wait for this worker's session to time out."""
        await self._thread.call_thread(self._thread._ensure_consumer()._coordinator.close)

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        # A transaction must hold the output of whole batches, and of exactly those whose offsets it has.
        async with self._committing, self.handling if self.app.exactly_once else nullcontext():
            ledger, offsets = self.ledger, self.ledger.progress()
            for checkpoint in self.app.before_commit:
                await checkpoint()
            await self.app.producer.flush()
            if self.app.failure or ledger.is_void or ledger is not self.ledger or offsets == self._stored:
                return False
            if await self._store(offsets) and ledger is self.ledger:
                self._stored = offsets
            return offsets == self._stored

    async def _store(self, offsets: Mapping[TP, Position]) -> bool:
        if self.transaction:
            return await self.transaction.commit(offsets)
        try:
            with self.app.waiting_for_kafka():
                await commit_offsets(self._producer.client, self._member, offsets)
        except KafkaError as error:  # as in a rebalance; if it lasts, the watchdog sees no progress
            if isinstance(error, REFUSALS):
                self.app.fail(f"Kafka refuses the offsets of the group {self._member.group}: {error}")
            return False
        return True
