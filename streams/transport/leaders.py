"""One fetch from the broker that leads some partitions, and what to do about each answer."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from aiokafka import TopicPartition, errors
from aiokafka.protocol.offset import OffsetRequest, OffsetResetStrategy
from kafka.protocol.consumer import OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse

from .client import FETCHES, WatchfulClient
from .epochs import NO_EPOCH, History, Leader, Position
from .fetch import Fetch
from .requests import Request
from .unpacking import Stretch
from .wire import Fetched, batch_fetch

Offsets = Mapping[TopicPartition, int]
DOUBT_SECONDS = 30  # for this long, a leader older than the records read is taken for stale metadata

log = logging.getLogger(__name__)


class LeaderFetch:
    """After `run`, the results lack the partitions that a passing fault touched.

    No record is fetched from a new leader until its log is known to hold those that were read before.
    """

    def __init__(
        self, client: WatchfulClient, node: int, asked: Offsets, histories: Mapping[TopicPartition, History]
    ) -> None:
        self.asked = asked
        self.fetches: list[Fetch] = []
        self.ends: dict[TopicPartition, int] = {}  # how far each partition can be read
        self.moves: dict[TopicPartition, Position] = {}  # where to go on, if not at the offset asked for
        self._client, self._node = client, node
        self._histories = {source: histories[source] for source in asked}
        self._leaders: dict[TopicPartition, Leader] = {source: client.leaders[source] for source in asked}

    async def run(self, wait_ms: int, is_current: Callable[[TopicPartition, int], bool]) -> None:
        """`is_current` says whether an offset is still wanted once the broker has answered."""
        leaders, histories = self._leaders, self._histories
        if changed := [source for source in leaders if histories[source].leader != leaders[source]]:
            await asyncio.gather(*map(self._validate, changed))
        valid = {
            source: (offset, leaders[source].epoch)
            for source, offset in self.asked.items()
            if histories[source].leader == leaders[source]
        }
        if valid:
            with self._passing_faults():
                fetched = await self._client.send(self._node, batch_fetch(valid, wait_ms), group=FETCHES)
                for answer in (answer for answer in fetched.answers if answer.error):
                    await self._mend(TopicPartition(*answer[:2]), errors.for_code(answer.error))
                self._keep(fetched, is_current)

    def _keep(self, fetched: Fetched, is_current: Callable[[TopicPartition, int], bool]) -> None:
        topics: dict[str, tuple[list[Stretch], dict[int, list[tuple[int, int]]]]] = {}
        for topic, partition, code, readable_end, aborted, start, end in fetched.answers:
            if code:
                continue
            self.ends[source := TopicPartition(topic, partition)] = readable_end
            if start < end and is_current(source, self.asked[source]):
                stretches, transactions = topics.setdefault(topic, ([], {}))
                stretches.append(Stretch(partition, self.asked[source], start, end))
                transactions[partition] = aborted
        for topic, parts in topics.items():
            if (fetch := Fetch(topic, fetched.response, *parts)).spans:  # else only a large batch's start
                self.fetches.append(fetch)
            for partition, starts in fetch.epoch_starts.items():
                source = TopicPartition(topic, partition)
                self._histories[source].note(self.asked[source], starts)

    async def _validate(self, source: TopicPartition) -> None:
        history, leader = self._histories[source], self._leaders[source]
        position = shared = history.position(self.asked[source])
        with self._passing_faults():
            if history.leader and history.leader.topic_id != leader.topic_id:  # the topic was made again
                shared = await self._earliest(source)
            elif position.epoch > leader.epoch > NO_EPOCH:
                history.doubted_since = min(history.doubted_since, time.monotonic())
                if time.monotonic() < history.doubted_since + DOUBT_SECONDS:
                    raise errors.StaleMetadata(f"the leader of {source.topic} is older than its records")
                shared = await self._earliest(source)
            elif position.epoch < leader.epoch and (end := await self._shared_end(source)):
                shared = end if end.offset < position.offset else position
            if shared is position:
                history.leader = leader
            else:
                self.moves[source] = shared

    async def _mend(self, source: TopicPartition, fault: type[errors.KafkaError]) -> None:
        with self._passing_faults():
            if fault is not errors.OffsetOutOfRangeError:
                raise fault(f"{source.topic}, partition {source.partition}")
            first = await self._earliest(source)
            # With no epoch to go by, a log that has lost its end is read again, so that nothing is missed.
            if first.offset > self.asked[source] or not (end := await self._shared_end(source)):
                self.moves[source] = first
            elif end.offset < self.asked[source]:
                self.moves[source] = end

    async def _shared_end(self, source: TopicPartition) -> Position | None:
        """How far the leader's log has the epochs that were read. None if that cannot be known."""
        history, kind = self._histories[source], OffsetForLeaderEpochRequest.OffsetForLeaderTopic
        if (epoch := history.position(self.asked[source]).epoch) == NO_EPOCH:
            return None
        row = kind.OffsetForLeaderPartition(
            partition=source.partition, current_leader_epoch=self._leaders[source].epoch, leader_epoch=epoch
        )
        message = OffsetForLeaderEpochRequest(
            replica_id=-1, topics=[kind(topic=source.topic, partitions=[row])]
        )
        try:
            request = Request(message, OffsetForLeaderEpochResponse, 3, 3)
            (answer,) = (await self._client.send(self._node, request, group=FETCHES)).topics[0].partitions
        except errors.IncompatibleBrokerVersion:  # older than Kafka 2.3
            return None
        if answer.error_code:
            raise errors.for_code(answer.error_code)(source.topic)
        if answer.end_offset < 0:  # the leader has never had such an epoch
            return await self._earliest(source)
        return history.shared_end(Position(answer.end_offset, answer.leader_epoch))

    async def _earliest(self, source: TopicPartition) -> Position:
        request = OffsetRequest(-1, 0, [(source.topic, [(source.partition, OffsetResetStrategy.EARLIEST)])])
        response = await self._client.send(self._node, request, group=FETCHES)
        ((_, ((_, code, _, offset, *_),)),) = response.topics
        if code:
            raise errors.for_code(code)(source.topic)
        return Position(offset)

    @contextmanager
    def _passing_faults(self) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            if not (error.retriable or isinstance(error, errors.UnknownError)):
                raise
            log.warning("cannot fetch from broker %d: %r", self._node, error)
            self._client.force_metadata_update()
