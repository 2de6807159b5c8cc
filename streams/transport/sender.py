"""Writes encoded batches, each once and in order, however often Kafka must be asked.

aiokafka's own sender spends more on each partition of a request than a worker does on its tweets.
"""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Iterable, Mapping

from aiokafka import errors
from aiokafka.protocol.transaction import InitProducerIdRequest

from .client import BACKOFF_SECONDS, WatchfulClient, patiently
from .codes import LOST_SEQUENCE
from .records import TRANSACTIONAL, RecordBatch, halves
from .wire import BatchProduce

Target = tuple[str, int]  # a topic and a partition
Identity = tuple[int, int]  # a producer's id and its epoch
Queue = deque[tuple[RecordBatch, list[int]]]  # each batch, and where to note the offsets that it gets
SEQUENCES = 2**31  # after the largest number, Kafka goes on from 0
_MOST_WAITING = 4  # calls of `send`, behind those that are under way

log = logging.getLogger(__name__)


class Sender:
    """A partition has one batch under way at a time, so its sequence numbers arrive in order."""

    def __init__(
        self, client: WatchfulClient, producer: Identity | None = None, transactional_id: str | None = None
    ) -> None:
        """Outside a transaction, it asks Kafka for a `producer` of its own."""
        self.acknowledged = 0  # records
        self._client, self._producer, self._transactional_id = client, producer, transactional_id
        self._renewed: dict[Target, Identity] = {}  # in place of `producer`, where its sequence was lost
        self._sequences: Counter[Target] = Counter()
        self._waiting: asyncio.Queue[tuple[str, list[RecordBatch], asyncio.Future]]
        self._waiting = asyncio.Queue(_MOST_WAITING)
        self._task: asyncio.Task | None = None

    async def send(self, topic: str, batches: Iterable[RecordBatch]) -> asyncio.Future:
        """Waits while too much is unsent, which slows the input to the output's pace.

        The future is done once every replica has them all, and gives the last offset of each.
        If one fails, so does everything sent after it.
        """
        self._task = self._task or asyncio.create_task(self._keep_sending())
        await self._client.count_partitions(topic)
        delivery = asyncio.get_running_loop().create_future()
        await self._waiting.put((topic, list(batches), delivery))
        return delivery

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _keep_sending(self) -> None:
        failure: Exception | None = None
        while True:
            sends = [await self._waiting.get()]
            sends += (self._waiting.get_nowait() for _ in range(self._waiting.qsize()))
            queues: dict[Target, Queue] = {}
            offsets: dict[asyncio.Future, list[int]] = {delivery: [] for _, _, delivery in sends}
            for topic, batches, delivery in sends:
                for batch in batches:
                    queues.setdefault((topic, batch.partition), deque()).append((batch, offsets[delivery]))
            try:
                if not failure:
                    await self._write(queues)
            except Exception as error:
                failure = error
            for delivery in (delivery for delivery in offsets if not delivery.done()):
                delivery.set_exception(failure) if failure else delivery.set_result(offsets[delivery])

    async def _write(self, queues: dict[Target, Queue]) -> None:
        self._producer = self._producer or await patiently(self._new_producer)
        while queues:
            by_leader: dict[int | None, dict[Target, Queue]] = {}
            for target, queue in queues.items():
                by_leader.setdefault(self._client.leader_of(*target), {})[target] = queue
            first, *others = map(self._request, by_leader, by_leader.values())
            if not (all(await asyncio.gather(first, *others)) if others else await first):
                await asyncio.gather(self._client.force_metadata_update(), asyncio.sleep(BACKOFF_SECONDS))
            queues = {target: queue for target, queue in queues.items() if queue}

    async def _new_producer(self) -> Identity:
        response = await self._client.send(self._client.get_random_node(), InitProducerIdRequest(None, 0))
        if response.error_code:
            raise errors.for_code(response.error_code)
        return response.producer_id, response.producer_epoch

    async def _request(self, leader: int | None, queues: Mapping[Target, Queue]) -> bool:
        """Send the first batch of each queue. Returns False after a fault that calls for a pause."""
        if leader is None:
            return False
        batches = {target: self._encoded(target, queue[0][0]) for target, queue in queues.items()}
        try:
            written = await self._client.send(leader, BatchProduce(self._transactional_id, batches))
        except errors.KafkaError as error:
            _retry_or_raise(error)
            return False
        faults = {}
        for target, (code, offset) in written.answers.items():
            if code and code != errors.DuplicateSequenceNumber.errno:
                faults[target] = errors.for_code(code)(target[0])
                continue
            batch, offsets = queues[target].popleft()
            offsets.append(offset + batch.size - 1)
            self._sequences[target] = (self._sequences[target] + batch.size) % SEQUENCES
            self.acknowledged += batch.size
        return all([await self._mend(target, queues[target], fault) for target, fault in faults.items()])

    async def _mend(self, target: Target, queue: Queue, fault: errors.KafkaError) -> bool:
        """Returns whether the queue can be sent again at once."""
        batch, offsets = queue[0]
        if isinstance(fault, errors.MessageSizeTooLargeError) and batch.size > 1:
            log.warning("halving a batch that is over the max.message.bytes of %s", target[0])
            queue.popleft()
            queue.extendleft((half, offsets) for half in reversed(list(halves(batch))))
            return True
        if isinstance(fault, LOST_SEQUENCE) and not self._transactional_id:
            log.error(
                "%s, partition %d, no longer knows the last batch that it acknowledged, as after an unclean "
                "leader election: writing on as a new producer (%s)",
                *target,
                type(fault).__name__,
            )
            self._renewed[target], self._sequences[target] = await patiently(self._new_producer), 0
        else:
            _retry_or_raise(fault)
        return False

    def _encoded(self, target: Target, batch: RecordBatch) -> tuple[bytes, bytes | memoryview]:
        producer = self._renewed.get(target, self._producer)
        assert producer
        if self._transactional_id:
            batch = batch._replace(attributes=batch.attributes | TRANSACTIONAL)
        return batch.header(*producer, self._sequences[target]), batch.records


def _retry_or_raise(fault: errors.KafkaError) -> None:
    if not fault.retriable:
        raise fault
    log.warning("writing again after %r", fault)
