"""aiokafka's client, made to carry on around a broker that has died or frozen.

The stock one waits out the request timeout on a frozen broker, and holds every other connection up meanwhile.
"""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient, ConnectionGroup, CoordinationType
from aiokafka.cluster import ClusterMetadata
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.metadata import MetadataResponse_v1
from aiokafka.protocol.transaction import EndTxnRequest
from kafka.protocol.metadata import MetadataRequest, MetadataResponse

from ..kafka.connection import Connection
from .codes import REFUSALS
from .epochs import Leader
from .link import Link, LinkStatus
from .requests import Request
from .wire import Frames

CLIENT_ID, METADATA_AGE_MS = "skipstream", 30_000
BACKOFF_SECONDS = 0.1
_SUSPECT_SECONDS = 1  # if a broker is silent for this long, the others are asked about it
_HEDGE_SECONDS = 0.25  # each broker gets this long to answer before the next is asked too
_METADATA_SECONDS = 10
_MARKER_SECONDS = 0.005  # a transaction must wait for the last one's markers
# These have connections of their own, since a broker answers each connection's requests in turn.
FETCHES, _CHANGELOGS, _METADATA, _HEARTBEATS = "fetches", "changelogs", "metadata", "heartbeats"
_OWN_CONNECTIONS = {HeartbeatRequest: _HEARTBEATS, FetchRequest: _CHANGELOGS}

Address = tuple[str, int]
Result = TypeVar("Result")
log = logging.getLogger(__name__)


async def patiently(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Try for as long as it takes, unless Kafka refuses or the partitions have gone to another worker."""
    while True:
        try:
            return await attempt()
        except (*REFUSALS, errors.IllegalStateError):
            raise
        except (errors.KafkaError, TimeoutError):
            await asyncio.sleep(BACKOFF_SECONDS)


class WatchfulClient(AIOKafkaClient):
    """Gives up on a broker as soon as the cluster has. Its requests then fail, and are tried elsewhere."""

    def __init__(self, connection: Connection, status: LinkStatus | None = None, **settings: Any) -> None:
        defaults = {"bootstrap_servers": connection.servers, "metadata_max_age_ms": METADATA_AGE_MS}
        super().__init__(**defaults | {"client_id": CLIENT_ID} | settings)
        self.status = status or LinkStatus()
        self.leaders: dict[tuple[str, int], Leader] = {}  # the newest known, for each partition
        own = {"client_id": self._client_id, "request_timeout_ms": self._request_timeout_ms}
        self._link_settings = connection.client_settings() | own
        del self._link_settings["bootstrap_servers"]
        self._coordinators: dict[tuple[int, str], int] = {}
        self._opening: dict[tuple, asyncio.Task] = {}
        self._known: dict[int, Address] = {}  # every broker seen: after an outage, any may be back first

    async def bootstrap(self) -> None:
        while not await self._update(self.cluster, []):
            pass
        self.watch()

    def watch(self) -> None:
        """Begin to follow the cluster, without waiting for its first answer."""
        self._sync_task = asyncio.ensure_future(asyncio.gather(self._md_synchronizer(), self._watch()))

    async def send(self, node_id: int, request: Any, *, group: Any = ConnectionGroup.DEFAULT) -> Any:
        """Nothing must queue behind a fetch, nor a heartbeat behind a commit that awaits a frozen replica."""
        return await super().send(node_id, request, group=_OWN_CONNECTIONS.get(type(request), group))

    async def coordinator_lookup(self, coordinator_type: int, coordinator_key: str) -> int:
        """Treat a broker that hung up like one that cannot be reached, so that the look-up is retried."""
        try:
            return await super().coordinator_lookup(coordinator_type, coordinator_key)
        except errors.KafkaConnectionError as error:
            raise errors.NodeNotReadyError from error

    async def ask_coordinator(self, request: Any, key: str, kind: int = CoordinationType.GROUP) -> Any:
        """Ask the coordinator of a group or a transactional id, wherever it is, until it answers."""
        while True:
            if (node := self._coordinators.get((kind, key))) is None:
                node = await patiently(lambda: self.coordinator_lookup(kind, key))
                self._coordinators[kind, key] = node
            try:
                response = await self.send(node, request, group=ConnectionGroup.COORDINATION)
            except (errors.KafkaConnectionError, errors.RequestTimedOutError) as error:
                if isinstance(request, EndTxnRequest):
                    # It may still arrive, and end the next transaction midway. A new epoch rules that out.
                    raise errors.InvalidTxnState("its commit got no answer") from error
            except errors.NodeNotReadyError:
                pass
            else:
                fault = errors.for_code(_error_code(response))
                if fault is errors.NoError:
                    return response
                if fault is errors.ConcurrentTransactions:
                    await asyncio.sleep(_MARKER_SECONDS)
                    continue
                if not fault.retriable:
                    raise fault(key)
            self._coordinators.pop((kind, key), None)
            await asyncio.sleep(BACKOFF_SECONDS)

    async def count_partitions(self, topic: str) -> int:
        """Waits until Kafka knows the topic, and follows its leaders from then on."""
        return len(await patiently(lambda: self._wait_on_metadata(topic)))

    async def _wait_on_metadata(self, topic: str) -> set[int]:
        """aiokafka does not follow a topic that it happens to know, and forgets it at the next update."""
        self.add_topic(topic)
        return await super()._wait_on_metadata(topic)

    def leader_of(self, topic: str, partition: int) -> int | None:
        leader = self.cluster.leader_for_partition(TopicPartition(topic, partition))
        return None if leader == -1 else leader

    def lacks_a_topic(self) -> bool:
        """Whether the cluster has denied knowing a topic that is in use."""
        return any(self.cluster.partitions_for_topic(topic) is None for topic in self._topics)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_SUSPECT_SECONDS)
            long_ago = time.monotonic() - _SUSPECT_SECONDS
            links = self._conns.items()
            silent = [key for key, link in links if link._requests and link._last_action < long_ago]
            if any(group != _METADATA for _, group in [*silent, *self._opening]):
                await self.force_metadata_update()

    async def _get_conn(
        self, node_id: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False
    ) -> Link | None:
        broker = self.cluster.broker_metadata(node_id)
        if not (link := broker and await self._link((node_id, group), (broker.host, broker.port))):
            self.force_metadata_update()
        return link

    async def _link(self, key: tuple, address: Address) -> Link | None:
        if not self._open_link(key):
            if key not in self._opening:
                self._hang_up(key)
                self._opening[key] = asyncio.create_task(self._open(key, address))
                self._opening[key].add_done_callback(lambda _: self._opening.pop(key))
            await asyncio.wait([self._opening[key]])
        return self._open_link(key)

    def _open_link(self, key: tuple) -> Link | None:
        return link if (link := self._conns.get(key)) and link.is_open() else None

    async def _open(self, key: tuple, address: Address) -> None:
        try:
            link = Link(*address, self.status, on_close=self._on_connection_closed, **self._link_settings)
            await link.connect()
            self._conns[key] = link
            if key[1] == FETCHES:
                Frames(link)
        except (OSError, RuntimeError, ValueError) as error:  # Kafka's errors are of the second kind
            if not self.status.refusal:
                log.warning("cannot reach the broker at %s:%d: %r", *address, error)

    def _hang_up(self, key: tuple) -> None:
        if key in self._opening:
            self._opening[key].cancel()
        if key in self._conns:
            self._conns[key].close()

    async def _metadata_update(self, cluster_metadata: ClusterMetadata, topics: Collection[str]) -> bool:
        await asyncio.sleep(BACKOFF_SECONDS / 5)  # callers ask in a loop while a partition has no leader
        return await self._update(cluster_metadata, list(topics) or None)

    async def _update(self, cluster: ClusterMetadata, topics: list[str] | None) -> bool:
        wanted = topics and [MetadataRequest.MetadataRequestTopic(name=topic) for topic in topics]
        message = MetadataRequest(topics=wanted, allow_auto_topic_creation=False)
        metadata = await self._ask_anyone(Request(message, MetadataResponse, 4, 12))
        if metadata is None:
            for key in [key for key in self._conns if key[1] == _METADATA]:
                self._hang_up(key)
            await asyncio.sleep(BACKOFF_SECONDS * 2)
            return False
        cluster.update_metadata(self._for_aiokafka(metadata))
        serving = {broker.nodeId: (broker.host, broker.port) for broker in cluster.brokers()}
        self._known |= serving
        for node, group in [*self._conns, *self._opening]:
            if group != _METADATA and node not in serving:
                self._hang_up((node, group))
        return True

    def _for_aiokafka(self, metadata: Any) -> MetadataResponse_v1:
        """Its own requests are too old to bring epochs and topic ids, so those are kept in `leaders`."""
        brokers = [(each.node_id, each.host, each.port, each.rack) for each in metadata.brokers]
        topics = []
        for topic in metadata.topics:
            partitions = [self._partition(topic, row) for row in topic.partitions]
            topics.append((topic.error_code, topic.name, topic.is_internal, partitions))
        return MetadataResponse_v1(brokers, metadata.controller_id, topics)

    def _partition(self, topic: Any, row: Any) -> tuple:
        """A broker that is cut off from the others may name a leader that has been replaced."""
        source = topic.name, row.partition_index
        leader = Leader(row.leader_id, row.leader_epoch, topic.topic_id)
        known = self.leaders.get(source, leader)
        is_stale = leader.topic_id and leader.topic_id == known.topic_id and leader.epoch < known.epoch
        self.leaders[source] = leader = known if is_stale else leader
        return row.error_code, row.partition_index, leader.node, row.replica_nodes, row.isr_nodes

    async def _ask_anyone(self, request: Request) -> Any:
        serving = {(broker.host, broker.port) for broker in self.cluster.brokers()}
        everyone = {*self._known.values(), *((host, port) for host, port, _ in self.hosts)}
        unasked = sorted(everyone, key=lambda address: (address in serving, random.random()))
        asking: set[asyncio.Task] = set()
        try:
            while unasked or asking:
                asking |= {asyncio.create_task(self._ask(unasked.pop(), request))} if unasked else set()
                patience = _HEDGE_SECONDS if unasked else _METADATA_SECONDS
                done, asking = await asyncio.wait(asking, timeout=patience, return_when="FIRST_COMPLETED")
                answer = next(filter(None, (task.result() for task in done)), None)
                if answer or not (done or unasked):
                    return answer
        finally:
            for task in asking:
                task.cancel()

    async def _ask(self, address: Address, request: Request) -> Any:
        with suppress(errors.KafkaError, TimeoutError):
            if link := await self._link((address, _METADATA), address):
                metadata = await link.send(request)
                return metadata if metadata.brokers else None
        return None


def _error_code(response: Any) -> int:
    """The first in a coordinator's response, whichever library decoded it."""
    codes = [getattr(response, "error_code", 0)]
    codes += (row.error_code for topic in getattr(response, "topics", ()) for row in topic.partitions)
    codes += (code for _, rows in getattr(response, "errors", ()) for _, code in rows)
    return next((code for code in codes if code not in (0, errors.OperationNotAttempted.errno)), 0)
