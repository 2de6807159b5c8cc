"""Monitoring inside the workers.

Every worker writes a digest of each batch to the digests topic, before the batch is committed. That topic has
one partition, so one worker's trends agent sees them all, and each window is whole.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import faust
import msgspec

from ...core.errors import SkipstreamError
from ...core.trends.digest import FORMAT, Digest
from ...core.trends.digester import MAX_DIGEST_BYTES, Digester
from ...core.trends.events import Alert, Trend
from ...core.trends.tracker import Tracker
from ...core.trends.watchlist import WatchList, read_watch_list
from ..batching.app import BatchApp
from ..batching.tables import TopicTable
from ..seen import Seen
from . import metrics

log = logging.getLogger(__name__)
_DECODER = msgspec.msgpack.Decoder(list[Digest])


def add_trends(app: BatchApp, path: Path) -> Callable[[Seen], Awaitable[None]]:
    """Returns the observer that must be shown each labelled batch."""
    watch_list = read_watch_list(path)
    digests = DigestWriter(app, Digester(watch_list))
    trends = TrendsAgent(app, watch_list)
    app.before_commit += [digests.beat, trends.checkpoint]
    app.agent(app.batch_topic(app.connection.topic("digests")), name="trends")(trends.run)
    return digests.observe


class DigestWriter:
    """Gathers digests into large records, because each costs the trends agent a Faust event."""

    def __init__(self, app: BatchApp, digester: Digester) -> None:
        self._app, self._digester = app, digester
        self._waiting: list[msgspec.Raw] = []
        self._size = 0
        self._in_order = asyncio.Lock()

    async def observe(self, seen: Seen) -> None:
        models = [model.version for model in seen.labelled.models]
        tweets, labels = seen.labelled.tweets, seen.labelled.labels
        async with self._in_order:
            await self._queue(
                self._digester.digest(
                    seen.partition, tweets, labels, seen.offsets, seen.timestamps, models, time.time()
                )
            )

    async def beat(self) -> None:
        async with self._in_order:
            lag = {} if self._app.rebalancing else self._app.lag
            await self._queue(self._digester.heartbeat(lag, time.time()))
            await self._send()

    async def _queue(self, digests: list[bytes]) -> None:
        for digest in digests:
            if self._size + len(digest) > MAX_DIGEST_BYTES:
                await self._send()
            self._waiting.append(msgspec.Raw(digest))
            self._size += len(digest)

    async def _send(self) -> None:
        if self._waiting:
            value, self._waiting, self._size = msgspec.msgpack.encode(self._waiting), [], 0
            await self._app.producer.send(self._app.connection.topic("digests"), None, value, 0, None, None)


class TrendsAgent:
    def __init__(self, app: BatchApp, watch_list: WatchList) -> None:
        self._app, self._watch_list = app, watch_list
        self._table = TopicTable(app, "windows", on_recover=self._forget)
        app.tables.add(self._table)
        app.on_partitions_revoked.connect(self._forget)  # after the last checkpoint
        self._tracker: Tracker | None = None  # until this worker gets a digest

    async def run(self, stream: faust.StreamT) -> None:
        async for batch in self._app.batches(stream):
            try:
                self._tracker = self._tracker or Tracker(
                    self._watch_list, self._app.partitions, self._table.get
                )
                for value in batch.values:
                    for digest in _decode(value):
                        self._tracker.add(digest)
            except SkipstreamError as error:
                self._app.fail(str(error))

    async def checkpoint(self) -> None:
        """Publish, then store; the digests are committed after that. A crash can only repeat a step."""
        app = self._app
        if not self._tracker or app.failure:
            return
        # A frozen worker may have woken and stored stale windows, just before it set off this rebalance.
        checkpoint = self._tracker.checkpoint(everything=app.rebalancing)
        if checkpoint.changes:
            for trend in checkpoint.trends:
                await self._publish("trends", trend, "")
            for alert in checkpoint.alerts:
                await self._publish("alerts", alert, f"/{alert.kind}")
            await app.producer.flush()
            if not app.failure:
                await self._table.store(checkpoint.changes)
                metrics.observe(checkpoint)

    async def _publish(self, name: str, event: Trend | Alert, suffix: str) -> None:
        key = f"{event.topic}/{event.start:%Y-%m-%dT%H:%M:%SZ}{suffix}".encode()
        topic = self._app.connection.topic(name)
        await self._app.producer.send(topic, key, msgspec.json.encode(event), None, None, None)

    async def _forget(self, *_: object, **__: object) -> None:
        """After a rebalance the table is the truth, and the windows may be another worker's."""
        self._tracker = None
        metrics.NET_SENTIMENT.clear()


def _decode(value: bytes | None) -> list[Digest]:
    try:
        digests = _DECODER.decode(value or b"")
    except ValueError as error:
        log.error("skipped a record of the digests topic that no worker wrote: %s", error)
        return []
    if any(digest.format > FORMAT for digest in digests):
        raise SkipstreamError("a newer release wrote to the digests topic: upgrade this worker")
    return digests
