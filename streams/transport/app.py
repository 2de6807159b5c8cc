"""The Faust application: its settings, the batch transport, and the hooks that agents build on."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

import faust
from faust.transport.drivers import aiokafka as driver
from mode.utils.queues import FlowControlEvent

from ..kafka.connection import Connection
from .base import BaseApp
from .client import CLIENT_ID, METADATA_AGE_MS
from .consumer import BatchConsumer
from .fetch import Batch
from .producer import CheckedProducer
from .tables import PromptTables
from .transactions import COMMIT_SECONDS

_FOREVER = 10.0**9  # seconds


class _Transport(driver.Transport):
    Consumer = BatchConsumer
    Producer = CheckedProducer


class _KeepingFlowControl(FlowControlEvent):
    def clear(self) -> None:
        """Recovery resumes the flow several times, and each would drop changelog records on their way."""
        if not self.is_active():
            super().clear()


class BatchApp(BaseApp):
    """Create it inside a running event loop. Its agents read `batch_topic`s through `batches`."""

    consumer: BatchConsumer
    producer: CheckedProducer

    def __init__(
        self,
        connection: Connection,
        partitions: int,
        folder: Path,
        session_timeout: float,
        exactly_once: bool = False,
        start_time: float | None = None,
    ) -> None:
        """A partition with no committed offset is read from the Unix time `start_time`, or else whole."""
        super().__init__(
            connection,
            exactly_once,
            start_time,
            broker=[f"kafka://{server}" for server in connection.servers],
            broker_client_id=CLIENT_ID,
            broker_commit_interval=COMMIT_SECONDS if exactly_once else 1.0,
            broker_max_poll_interval=_FOREVER,  # the watchdog judges that
            broker_session_timeout=session_timeout,
            broker_heartbeat_interval=min(1.0, session_timeout / 4),
            broker_request_timeout=max(40.0, session_timeout),
            consumer_auto_offset_reset="earliest",
            consumer_metadata_max_age_ms=METADATA_AGE_MS,
            stream_buffer_maxsize=2**20,  # the ledger bounds what is waiting
            value_serializer="raw",
            store="rocksdb://",
            datadir=folder,
            tabledir=folder / "tables",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            TableManager=PromptTables,
        )
        self.flow_control = _KeepingFlowControl()
        self.partitions = partitions  # of the raw topic
        self.lag: dict[int, int] = {}  # records behind, for each raw partition whose lag is known
        # For each idle raw partition, a Unix time: all that was written to it before then is handled.
        self.caught_up: dict[int, float] = {}

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self)

    _new_producer_transport = _new_transport

    async def write(self, name: str, key: bytes | None, value: bytes | None) -> asyncio.Future:
        """Send a record to one of the connection's topics, outside any transaction."""
        return self.producer.write(self.connection.topic(name), [(key, value)])

    def batch_topic(self, name: str) -> faust.TopicT:
        """The topic with this full name, as a source of batches."""
        self.batch_topics.add(name)
        return self.topic(name)

    async def batches(self, stream: faust.StreamT) -> AsyncIterator[Batch]:
        """A batch may be committed once the loop asks for the next, and all that it sent is delivered."""
        consumer = self.consumer
        async for event in stream:
            while event.spans and not self.ending.is_set():
                async with consumer.handling:
                    ledger = consumer.ledger
                    if self.ending.is_set() or not (fetch := ledger.next_of(event.topic)):
                        break
                    try:
                        yield (batch := fetch.take())
                    except (Exception, GeneratorExit):  # Faust logs it, and would restart the agent
                        self.fail(f"an agent failed on {fetch.topic}")
                        raise
                    ledger.finish(fetch, batch)
                await consumer.pace()
