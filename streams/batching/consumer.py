"""A consumer that hands agents whole fetches, and commits only what they handled and Kafka acknowledged."""

import asyncio
import copy
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CorruptRecordException, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from .fetch import Fetch
from .ledger import Ledger

if TYPE_CHECKING:
    from .app import BatchApp

READ_AHEAD = 8  # fetches, each of up to 1 MB
MAX_UNCOMMITTED = 50_000  # records; a crash repeats no more than these and one batch
# A fetch waits this long for this much, so that a trickle is not handled one record at a time.
FETCH_WAIT_MS, FETCH_MIN_BYTES = 10, 256 << 10


class _WholeFetch(PartitionRecords):
    """Yields one `Fetch` where aiokafka builds a tuple for each record. Aborted records are left out."""

    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[Fetch]:
        start, packed = self.next_fetch_offset, deque[Any]()
        while self._records.has_next():
            batch = self._records.next_batch()
            if not batch.validate_crc():
                raise CorruptRecordException(f"bad checksum in {self._tp} at offset {batch.base_offset}")
            self.next_fetch_offset = max(start, batch.next_offset)
            if batch.is_transactional:
                self._consume_aborted_up_to(batch.base_offset)
                if batch.is_control_batch:
                    self._aborted_producers.discard(batch.producer_id)  # either marker ends the transaction
                if batch.is_control_batch or batch.producer_id in self._aborted_producers:
                    continue
            packed.append(batch)
        yield Fetch(TP(*self._tp), start, self.next_fetch_offset, packed)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    """The ledger opens and fills on this thread, in the same steps that move the fetch positions."""

    app: "BatchApp"
    consumer: "BatchConsumer"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        def unpacker(source: TP, *fetched: Any) -> PartitionRecords:
            kind = _WholeFetch if source.topic in self.app.batch_topics else PartitionRecords
            return kind(source, *fetched)

        fetcher.PartitionRecords = unpacker
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms, consumer._fetch_min_bytes = FETCH_WAIT_MS, FETCH_MIN_BYTES
        consumer._isolation_level = "read_committed"
        return consumer

    def __contains__(self, source: TP) -> bool:
        """Whether to fetch from a partition. Faust passes a set, and aiokafka takes an empty one for all."""
        if source.topic in self.app.batch_topics:
            return source in self.consumer.ledger.waiting
        return self.consumer.flow_active and source in self.consumer._active_partitions

    async def fetch(self) -> Mapping[TP, list[Any]]:
        consumer = self._ensure_consumer()
        consumer._coordinator.check_errors()  # Faust skips this, and would hang after a group error
        with consumer._subscription.fetch_context():
            fetched = await consumer._fetcher.fetched_records(self, 0.05, READ_AHEAD)
        waiting = self.consumer.ledger.waiting
        for source in fetched.keys() & waiting.keys():
            waiting[source].extend(fetched[source])
        return fetched

    async def rewind(self) -> None:
        """Open the assigned partitions at their committed offsets, or else at their first records."""
        consumer = self._ensure_consumer()
        subscription, assignment = consumer._subscription, consumer._subscription.subscription.assignment
        sources = [source for source in assignment.tps if source.topic in self.app.batch_topics]
        committed = await consumer._coordinator.fetch_committed_offsets(sources)
        earliest = await consumer.beginning_offsets(sources) if sources else {}
        if assignment.active and not subscription.reassignment_in_progress:
            ledger = self.consumer.ledger
            for source, first in earliest.items():
                ledger.open(TP(*source), committed[source].offset if source in committed else first)
                ledger.skip_to(TP(*source), first)
                consumer.seek(source, ledger.handled[source])

    async def high_watermarks(self, sources: list[TP]) -> dict[TP, int]:
        uncommitted = copy.copy(self._ensure_consumer()._fetcher)
        uncommitted._isolation_level = fetcher.READ_UNCOMMITTED
        return await uncommitted.end_offsets(sources, 40_000)

    async def commit_assigned(self, offsets: Mapping[TP, int]) -> None:
        consumer = self._ensure_consumer()
        assigned = consumer.assignment()
        await consumer.commit({TopicPartition(*tp): end for tp, end in offsets.items() if tp in assigned})


class BatchConsumer(driver.Consumer):
    app: "BatchApp"
    _thread: _ConsumerThread

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        self.ledger = Ledger()
        self.committed: dict[TP, int] = {}
        self.handling = asyncio.Lock()  # held by an agent from taking a batch until it has finished it
        self.room = asyncio.Event()
        self._committing = asyncio.Lock()
        super().__init__(*arguments, **settings)

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, service: Any) -> None:
        """Wait before a fetch, never after: a record held over a rebalance would arrive out of order."""
        while not (self.should_stop or service.should_stop):
            while self.app.tables.changelog_queue.qsize() > READ_AHEAD:
                await asyncio.sleep(0)
            if self.ledger.backlog() >= READ_AHEAD:
                self.room.clear()
                await self.room.wait()
                continue
            for source, records in (await self._thread.call_thread(self._thread.fetch)).items():
                for record in records:
                    if self.flow_active and source in self._thread:
                        await self.callback(self._to_message(TP(*source), record))

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        if not isinstance(record, Fetch):
            return super()._to_message(tp, record)
        message = ConsumerMessage(*tp, record.end - 1, 0, 0, None, None, cast(bytes, record), None, 0, 0, tp)
        message.generation_id = self.app.consumer_generation_id
        return message

    def ack(self, message: Any) -> bool:
        """Faust acknowledges an event even when its agent raised. Only the ledger counts."""
        return False

    def track_message(self, message: Any) -> None:
        pass

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would log a stall by acknowledgements that it no longer sees. The watchdog acts on one."""

    async def perform_seek(self) -> None:
        if self.app.is_prepared() and not self.app.ending.is_set():
            await self._thread.call_thread(self._thread.rewind)
            self.room.set()

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.ledger, self.committed = Ledger(), {}
        self.room.set()
        self._paused_partitions.update(assigned)  # until table recovery has sought them
        await super().on_partitions_assigned(assigned, generation_id)

    async def wait_empty(self) -> None:
        """Before partitions are given up: finish the batch in hand, and commit."""
        self.ledger.close()
        async with self.handling:
            await self.commit()

    async def pace(self) -> None:
        """Between two batches: let other tasks run, and get no further ahead of the commits than allowed."""
        await asyncio.sleep(0)
        while self.ledger.waiting and self._uncommitted() >= MAX_UNCOMMITTED:
            if not await self.commit():
                await asyncio.sleep(0.1)

    def _uncommitted(self) -> int:
        return sum(end - self.committed.get(source, 0) for source, end in self.ledger.handled.copy().items())

    async def drain(self) -> None:
        """Take no more batches, and commit those that were handled."""
        await self.wait_empty()
        while self.committed != self.ledger.handled and not (self.app.rebalancing or self.app.failure):
            await asyncio.sleep(0.1)
            await self.commit()

    async def ends(self, sources: list[TP]) -> tuple[Mapping[TP, int], Mapping[TP, int]]:
        """How far each partition has been written, and how far it can be read: up to an open transaction."""
        written = self._thread.call_thread(self._thread.high_watermarks, sources)
        return await written, await self.highwaters(*sources)

    async def leave(self) -> None:
        """Leave the group, so that it need not wait for this worker's session to time out."""
        await self._thread.call_thread(self._thread._ensure_consumer()._coordinator.close)

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        async with self._committing:
            ledger, offsets = self.ledger, self.ledger.handled.copy()
            for checkpoint in self.app.before_commit:
                await checkpoint()
            await self.app.producer.flush()
            if self.app.failure or ledger is not self.ledger or offsets == self.committed:
                return False
            with suppress(KafkaError):  # as in a rebalance. If it lasts, the watchdog sees no progress
                await self._thread.call_thread(self._thread.commit_assigned, offsets)
                if ledger is self.ledger:
                    self.committed = offsets
            return offsets == self.committed
