"""aiokafka's client, made to carry on around a broker that has died or frozen.

The stock one waits out the request timeout on a frozen broker, and holds every other connection up meanwhile.
"""

import asyncio
import inspect
import logging
import random
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

from aiokafka import TopicPartition, errors
from aiokafka.client import AIOKafkaClient, ConnectionGroup
from aiokafka.cluster import ClusterMetadata
from aiokafka.conn import AIOKafkaConnection, create_conn
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.metadata import MetadataRequest

from .wire import Frames

BACKOFF_SECONDS = 0.1
_SUSPECT_SECONDS = 1  # without an answer, after which the other brokers are asked about this one
_HEDGE_SECONDS = 0.25  # that each broker gets to answer before the next is asked too
_METADATA_SECONDS = 10
# These have connections of their own, since a broker answers each connection's requests in turn.
FETCHES, _CHANGELOGS, _METADATA, _HEARTBEATS = "fetches", "changelogs", "metadata", "heartbeats"
_OWN_CONNECTIONS = {HeartbeatRequest: _HEARTBEATS, FetchRequest: _CHANGELOGS}

# What no wait will mend.
REFUSALS = (
    errors.ClusterAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TopicAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.InconsistentGroupProtocolError,
    errors.InvalidGroupIdError,
    errors.InvalidSessionTimeoutError,
    errors.IncompatibleBrokerVersion,
)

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

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        accepted = inspect.signature(create_conn).parameters
        self._link_settings = {name: value for name, value in settings.items() if name in accepted}
        self._opening: dict[tuple, asyncio.Task] = {}
        self._known: dict[int, Address] = {}  # every broker seen: those left last may not be the first back

    async def bootstrap(self) -> None:
        while not await self._update(self.cluster, []):
            pass
        self._sync_task = asyncio.ensure_future(asyncio.gather(self._md_synchronizer(), self._watch()))

    async def send(self, node_id: int, request: Any, *, group: Any = ConnectionGroup.DEFAULT) -> Any:
        """Nothing must queue behind a fetch, nor a heartbeat behind a commit that awaits a frozen replica."""
        return await super().send(node_id, request, group=_OWN_CONNECTIONS.get(type(request), group))

    async def coordinator_lookup(self, coordinator_type: int, coordinator_key: str) -> int:
        """A broker that hung up is no worse than one that cannot be reached."""
        try:
            return await super().coordinator_lookup(coordinator_type, coordinator_key)
        except errors.KafkaConnectionError as error:
            raise errors.NodeNotReadyError from error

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
            silent = [
                key for key, link in self._conns.items() if link._requests and link._last_action < long_ago
            ]
            if any(group != _METADATA for _, group in [*silent, *self._opening]):
                await self.force_metadata_update()

    async def _get_conn(
        self, node_id: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False
    ) -> AIOKafkaConnection | None:
        broker = self.cluster.broker_metadata(node_id)
        if not (link := broker and await self._link((node_id, group), (broker.host, broker.port))):
            self.force_metadata_update()
        return link

    async def _link(self, key: tuple, address: Address) -> AIOKafkaConnection | None:
        if not _is_open(self._conns.get(key)):
            if key not in self._opening:
                self._hang_up(key)
                self._opening[key] = asyncio.create_task(self._open(key, address))
                self._opening[key].add_done_callback(lambda _: self._opening.pop(key))
            await asyncio.wait([self._opening[key]])
        return link if _is_open(link := self._conns.get(key)) else None

    async def _open(self, key: tuple, address: Address) -> None:
        try:
            closed = self._on_connection_closed
            self._conns[key] = await create_conn(*address, on_close=closed, **self._link_settings)
            if key[1] == FETCHES:
                Frames(self._conns[key])
        except (OSError, RuntimeError) as error:  # the second is Kafka's, or uvloop's on a closed socket
            log.warning("cannot reach the broker at %s:%d: %r", *address, error)

    def _hang_up(self, key: tuple) -> None:
        if key in self._opening:
            self._opening[key].cancel()
        if key in self._conns:
            self._conns[key].close()

    async def _metadata_update(self, cluster_metadata: ClusterMetadata, topics: Collection[str]) -> bool:
        await asyncio.sleep(
            BACKOFF_SECONDS / 5
        )  # callers ask in a tight loop while a partition has no leader
        return await self._update(cluster_metadata, list(topics) or None)

    async def _update(self, cluster: ClusterMetadata, topics: list[str] | None) -> bool:
        metadata = await self._ask_anyone(MetadataRequest(topics, allow_auto_topic_creation=False))
        if not metadata:
            for key in [key for key in self._conns if key[1] == _METADATA]:
                self._hang_up(key)
            await asyncio.sleep(BACKOFF_SECONDS * 2)
            return False
        cluster.update_metadata(metadata)
        serving = {broker.nodeId: (broker.host, broker.port) for broker in cluster.brokers()}
        self._known |= serving
        for node, group in [*self._conns, *self._opening]:
            if group != _METADATA and node not in serving:
                self._hang_up((node, group))
        return True

    async def _ask_anyone(self, request: MetadataRequest) -> Any:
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

    async def _ask(self, address: Address, request: MetadataRequest) -> Any:
        with suppress(errors.KafkaError, TimeoutError):
            link = await self._link((address, _METADATA), address)
            metadata = link and await link.send(request)
            return metadata if metadata and metadata.brokers else None


def _is_open(link: AIOKafkaConnection | None) -> bool:
    """uvloop closes a socket a step before aiokafka hears of it, and raises on a write in between."""
    return link is not None and link.connected() and not link._writer.is_closing()
