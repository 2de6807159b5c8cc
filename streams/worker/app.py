"""The Faust application: its settings, and the hooks that agents build on."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import faust
import numpy as np

from ...core.model import Model
from ...core.tweets.labelling import LabelledBatch
from ..kafka.connection import Connection
from .batching.consumer import BatchConsumer
from .batching.fetch import Batch
from .batching.producer import CheckedProducer
from .batching.transport import BatchApp

# Faust's defaults allow each database 2 GiB of cache and 192 MiB of write buffers.
ROCKSDB_OPTIONS = {"block_cache_size": 1 << 20, "write_buffer_size": 4 << 20, "max_open_files": 64}


class Seen(NamedTuple):
    """A raw batch once it is labelled. The arrays have an entry for each tweet."""

    partition: int
    end: int  # the next raw offset
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    labelled: LabelledBatch
    models: Mapping[str, Model]  # those in service, by language


class WorkerApp(BatchApp):
    """Create it inside a running event loop. Its agents read `batch_topic`s through `batches`."""

    consumer: BatchConsumer
    producer: CheckedProducer

    def __init__(self, connection: Connection, partitions: int, folder: Path, session_timeout: float) -> None:
        super().__init__(
            connection.topic("workers"),
            broker=[f"kafka://{server}" for server in connection.servers],
            broker_client_id="skipstream",
            broker_credentials=_credentials(connection),
            broker_commit_interval=1.0,
            broker_session_timeout=session_timeout,
            broker_heartbeat_interval=min(0.5, session_timeout / 4),
            broker_request_timeout=max(40.0, session_timeout),
            consumer_auto_offset_reset="earliest",
            consumer_metadata_max_age_ms=30_000,
            producer_max_batch_size=256 << 10,
            producer_request_timeout=40.0,
            value_serializer="raw",
            store="rocksdb://",
            datadir=folder,
            tabledir=folder / "tables",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self.connection = connection
        self.partitions = partitions  # of the raw topic
        self.batch_topics: set[str] = set()
        self.models: dict[str, Model] = {}  # by language; replaced whole, never changed
        self.lag: dict[int, int] = {}  # records behind, for each raw partition whose lag is known
        self.observers: list[Callable[[Seen], Awaitable[None]]] = []  # awaited after each raw batch
        self.before_commit: list[Callable[[], Awaitable[None]]] = []
        self.failure: str | None = None
        self.ending = asyncio.Event()

    def fail(self, cause: str) -> None:
        """End the worker with an error. Nothing more is committed."""
        self.failure = self.failure or cause
        self.ending.set()

    def batch_topic(self, name: str) -> faust.TopicT:
        """The topic with this full name, as a source of batches."""
        self.batch_topics.add(name)
        return self.topic(name)

    async def batches(self, stream: faust.StreamT) -> AsyncIterator[Batch]:
        """A batch may be committed once the loop asks for the next, and all that it sent is delivered."""
        consumer = self.consumer
        async for fetch in stream:
            try:
                for batch in fetch.batches():
                    async with consumer.handling:
                        ledger = consumer.ledger
                        if self.ending.is_set() or not ledger.is_next(fetch):
                            break
                        ledger.skip_to(fetch.source, fetch.start)
                        yield batch
                        ledger.finish(fetch, batch)
                    await consumer.pace()
            except (Exception, GeneratorExit):  # Faust logs the traceback, and would restart the agent
                self.fail(f"an agent failed on {fetch.source.topic}, partition {fetch.source.partition}")
                raise
            consumer.room.set()


def _credentials(connection: Connection) -> faust.types.auth.CredentialsT | None:
    context = connection.ssl_context()
    if connection.sasl_username:
        return faust.SASLCredentials(
            username=connection.sasl_username,
            password=connection.sasl_password,
            mechanism=connection.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
