"""Writing tweets in bulk. kafka-python's `send` costs more for one record than a worker spends on a tweet."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import Self

import msgspec
from aiokafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ...core.text.batch import pack
from ...core.tweet import Tweet
from ..kafka.connection import Connection
from ..kafka.topics import ensure_topics
from .background import Background
from .partitioning import keyed_batches
from .records import RecordBatch, Spans
from .sender import Sender

_MAX_UNACKNOWLEDGED_WRITES = 8
_encode_lines = msgspec.json.Encoder().encode_lines


class BulkWriter:
    """Writes to the raw topic with acks=all, and without duplicates when it has to retry.

    A key decides the partition, as in Java's producer. Leaving the `with` block flushes.
    A batch that Kafka refuses, or does not take within `patience` seconds, raises SkipstreamError.
    """

    def __init__(self, connection: Connection, patience: float = 120, compression: str = "lz4") -> None:
        self._connection, self._patience, self._compression = connection, patience, compression
        self._topic = connection.topic("raw")
        self._pending: deque[Future[None]] = deque()
        self._in_order = asyncio.Lock()

    def __enter__(self) -> Self:
        self._width = ensure_topics(self._connection, "raw")
        self._background = Background(self._connection).__enter__()
        self._sender = Sender(self._background.client)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.flush()
        finally:
            self._background.__exit__()

    @property
    def acknowledged(self) -> int:
        """In records."""
        return self._sender.acknowledged

    def write_tweets(self, tweets: Sequence[Tweet]) -> int:
        """Queue each tweet's JSON under its id, and return how many bytes they take."""
        values, ids = Spans.of_lines(_encode_lines(tweets)), Spans(*pack([tweet.id for tweet in tweets]))
        self._write(values, ids)
        return len(values.buffer) + len(ids.buffer)

    def write(self, values: Sequence[bytes], keys: Sequence[bytes | None] | None = None) -> None:
        """Queue records stamped with the present time. Blocks while Kafka is too far behind."""
        self._write(Spans.of(values), Spans.with_nulls(keys or [None] * len(values)))

    def flush(self) -> None:
        """Return once Kafka has acknowledged everything written."""
        self._settle(0)

    def _write(self, values: Spans, keys: Spans) -> None:
        batches = list(keyed_batches(keys, values, self._width, self._compression))
        self._settle(_MAX_UNACKNOWLEDGED_WRITES - 1)
        self._pending.append(self._background.start(self._deliver(batches)))

    async def _deliver(self, batches: list[RecordBatch]) -> None:
        async with self._in_order:
            delivery = await self._sender.send(self._topic, batches)
        await delivery

    def _settle(self, may_remain: int) -> None:
        while self._pending and (len(self._pending) > may_remain or self._pending[0].done()):
            try:
                self._wait_for(self._pending[0])
                self._pending[0].result()
            except (KafkaError, TimeoutError) as error:
                raise SkipstreamError(
                    f"Kafka at {self._connection.broker} acknowledged {self.acknowledged:,} records "
                    f"for {self._topic}, and then: {error}"
                ) from error
            self._pending.popleft()

    def _wait_for(self, delivery: Future[None]) -> None:
        """Time for which a quota holds the writer back does not count against its patience."""
        began, status = time.monotonic(), self._background.client.status
        while not wait([delivery], 0.5).done:
            if status.final_refusal or time.monotonic() > max(began, status.throttled_until) + self._patience:
                raise TimeoutError(status.refusal or f"no answer for {self._patience:g} s")
