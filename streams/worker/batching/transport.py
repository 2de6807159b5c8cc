"""Every override of a private part of Faust or aiokafka. tests/streams/worker/test_transport.py guards them.

Stock Faust spends 200 µs on a message, and commits it even if its agent or its output failed.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CorruptRecordException, KafkaError, KafkaTimeoutError
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage
from mode.utils.queues import FlowControlEvent

from ...kafka.records import RecordBatch
from .fetch import Fetch
from .ledger import Ledger

if TYPE_CHECKING:
    from ..app import WorkerApp

READ_AHEAD = 8  # fetches, each of up to 1 MB
# A fetch waits this long for this much, so that a trickle is not handled one record at a time.
FETCH_WAIT_MS, FETCH_MIN_BYTES = 10, 256 << 10


class _WholeFetch(PartitionRecords):
    """Yields one `Fetch` where aiokafka builds a tuple for each record. Aborted records are left out."""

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

    app: "WorkerApp"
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

    async def commit_assigned(self, offsets: Mapping[TP, int]) -> None:
        consumer = self._ensure_consumer()
        assigned = consumer.assignment()
        await consumer.commit({TopicPartition(*tp): end for tp, end in offsets.items() if tp in assigned})


class BatchConsumer(driver.Consumer):
    app: "WorkerApp"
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
        message = ConsumerMessage(*tp, record.end - 1, 0, 0, None, None, record, None, 0, 0, tp)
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
        if self.app.models and not self.app.ending.is_set():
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

    async def drain(self) -> None:
        """Take no more batches, and commit those that were handled."""
        await self.wait_empty()
        while self.committed != self.ledger.handled and not (self.app.rebalancing or self.app.failure):
            await asyncio.sleep(0.1)
            await self.commit()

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


class _Sealed:
    """A finished batch, in the shape of aiokafka's BatchBuilder."""

    def __init__(self, batch: RecordBatch) -> None:
        self._batch = batch

    def _set_producer_state(self, *state: int) -> None:
        self._state = state

    def _build(self) -> bytes:
        return self._batch.to_bytes(*self._state)

    def append(self, **record: Any) -> None:
        """There is no room."""

    def closed(self) -> bool:
        return True

    def record_count(self) -> int:
        return self._batch.size


class CheckedProducer(driver.Producer):
    """Idempotent, acknowledged by every replica, and fatal to the worker when a delivery fails."""

    app: "WorkerApp"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._unsettled: set[asyncio.Future] = set()

    def _settings_extra(self) -> Mapping[str, Any]:
        return {"acks": "all", "enable_idempotence": True}

    async def send(self, topic: str, *record: Any, **options: Any) -> asyncio.Future:
        return await self._enqueue(
            topic, lambda: super(CheckedProducer, self).send(topic, *record, **options)
        )

    async def send_batch(self, topic: str, partition: int, batch: RecordBatch) -> asyncio.Future:
        """Waits while the partition has an unsent batch, which slows the input to the output's pace."""
        send = self._ensure_producer().send_batch
        return await self._enqueue(topic, lambda: send(_Sealed(batch), topic, partition=partition))

    async def _enqueue(self, topic: str, send: Callable[[], Awaitable[asyncio.Future]]) -> asyncio.Future:
        def settle(error: object) -> None:
            if error:
                self.app.fail(f"cannot write to {topic}: {error}")
            self._unsettled.discard(settled)
            settled.set_result(None)

        settled = self.loop.create_future()
        self._unsettled.add(settled)
        while True:
            try:
                delivery = await send()
            except BaseException as error:
                if isinstance(error.__cause__ or error, KafkaTimeoutError):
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


class _Transport(driver.Transport):
    Consumer = BatchConsumer
    Producer = CheckedProducer


class _KeepingFlowControl(FlowControlEvent):
    def clear(self) -> None:
        """Recovery resumes the flow several times, and each would drop changelog records on their way."""
        if not self.is_active():
            super().clear()


class _PromptTables(TableManager):
    async def on_start(self) -> None:
        """Faust first sleeps a second, for tables that are defined late. Ours never are."""
        await self._update_channels()
        await self.recovery.start()


class BatchApp(faust.App):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, TableManager=_PromptTables, **settings)
        self.flow_control = _KeepingFlowControl()

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self)

    _new_producer_transport = _new_transport


class NamedChangelog(faust.GlobalTable):
    def _changelog_topic_name(self) -> str:
        """The assignor asks for this, and Faust's answer ignores a changelog topic that was passed in."""
        return self.changelog_topic_name
