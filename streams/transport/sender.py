"""Writes encoded batches, each once and in order, however often Kafka must be asked.

aiokafka's own sender spends more on each partition of a request than a worker does on its tweets.
"""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from itertools import chain

from aiokafka import errors

from .client import BACKOFF_SECONDS, WatchfulClient, patiently
from .records import TRANSACTIONAL, RecordBatch
from .unpacking import Buffer
from .wire import BatchProduce

Target = tuple[str, int]  # a topic and a partition
Encoded = tuple[bytes, Buffer]  # a batch's header and its records
SEQUENCES = 2**31  # after the largest number, Kafka goes on from 0
_MOST_WAITING = 4  # calls of `send`, behind those that are under way

log = logging.getLogger(__name__)


class Sender:
    """A partition has one batch under way at a time, so its sequence numbers arrive in order."""

    def __init__(
        self, client: WatchfulClient, producer: tuple[int, int], transactional_id: str | None = None
    ) -> None:
        """`producer` is its id and its epoch."""
        self._client, self._producer, self._transactional_id = client, producer, transactional_id
        self._sequences: Counter[Target] = Counter()
        self._waiting: asyncio.Queue[tuple[str, list[RecordBatch], asyncio.Future]] = asyncio.Queue(
            _MOST_WAITING
        )
        self._task = asyncio.create_task(self._keep_sending())

    async def send(self, topic: str, batches: Iterable[RecordBatch]) -> asyncio.Future:
        """Waits while too much is unsent, which slows the input to the output's pace.

        The future is done once every replica has them all. If one fails, so does everything sent after it.
        """
        await patiently(lambda: self._client._wait_on_metadata(topic))
        delivery = asyncio.get_running_loop().create_future()
        await self._waiting.put((topic, list(batches), delivery))
        return delivery

    def close(self) -> None:
        self._task.cancel()

    async def _keep_sending(self) -> None:
        failure: Exception | None = None
        while True:
            sends = [
                await self._waiting.get(),
                *(self._waiting.get_nowait() for _ in range(self._waiting.qsize())),
            ]
            try:
                if not failure:
                    await self._write(self._numbered((topic, batches) for topic, batches, _ in sends))
            except Exception as error:
                failure = error
            for delivery in (delivery for _, _, delivery in sends if not delivery.done()):
                delivery.set_exception(failure) if failure else delivery.set_result(None)

    def _numbered(self, sends: Iterable[tuple[str, list[RecordBatch]]]) -> dict[Target, deque[Encoded]]:
        queues: dict[Target, deque[Encoded]] = {}
        for topic, batches in sends:
            for batch in batches:
                if self._transactional_id:
                    batch = batch._replace(attributes=batch.attributes | TRANSACTIONAL)
                sequence = self._sequences[target := (topic, batch.partition)]
                self._sequences[target] = (sequence + batch.size) % SEQUENCES
                queues.setdefault(target, deque()).append(
                    (batch.header(*self._producer, sequence), batch.records)
                )
        return queues

    async def _write(self, queues: dict[Target, deque[Encoded]]) -> None:
        while queues:
            by_leader: dict[int | None, dict[Target, Encoded]] = {}
            for target, queue in queues.items():
                by_leader.setdefault(self._client.leader_of(*target), {})[target] = queue[0]
            first, *others = map(self._request, by_leader, by_leader.values())
            failed = set(chain(*await asyncio.gather(first, *others)) if others else await first)
            for target in queues.keys() - failed:
                queues[target].popleft()
                if not queues[target]:
                    del queues[target]
            if failed:
                await asyncio.gather(self._client.force_metadata_update(), asyncio.sleep(BACKOFF_SECONDS))

    async def _request(self, leader: int | None, batches: Mapping[Target, Encoded]) -> Iterable[Target]:
        """Returns those to send again."""
        if leader is None:
            return batches
        try:
            codes = await self._client.send(leader, BatchProduce(self._transactional_id, batches))
            faults = {target: errors.for_code(code)(target[0]) for target, code in codes.items()}
        except errors.KafkaError as error:
            faults = dict.fromkeys(batches, error)
        faults = {
            target: fault
            for target, fault in faults.items()
            if not isinstance(fault, errors.DuplicateSequenceNumber)
        }
        for fault in faults.values():
            if not fault.retriable:
                raise fault
        if faults:
            log.warning("writing to broker %d again after %r", leader, next(iter(faults.values())))
        return faults
