"""Monitoring inside the workers.

Every worker writes a digest of each batch to the digests topic, before the batch is committed. That topic has
one partition, so one worker's trends agent sees them all, and each window is whole.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import cache

import faust
import msgspec
import numpy as np
from faust.types import TP

from ...core.errors import SkipstreamError
from ...core.search.watchlist import WatchList
from ...core.trends.digest import FORMAT, Digest
from ...core.trends.digester import Digester
from ...core.trends.events import KEY_TIME, Trend
from ...core.trends.matching import Watched
from ...core.trends.swaps import Models
from ...core.trends.tracker import Tracker
from ..logs import log
from ..transport.app import BatchApp
from ..transport.records import Spans, encode_batches
from ..transport.tables import TopicTable
from .app import Observed
from .stragglers import StragglerLog
from .trends_metrics import TOPIC_METRICS
from .watch_table import WatchTable

_DECODER = msgspec.msgpack.Decoder(list[Digest])
_BATCH_BYTES = 256 << 10
_PAUSE_SECONDS = 0.1  # for labelling, between two helpings of a backlog's windows


def add_trends(
    app: BatchApp, watch: WatchTable, models: Callable[[], Models]
) -> Callable[[Observed], Awaitable[None]]:
    """Returns the observer that must be shown each labelled batch."""
    digests, trends = DigestWriter(app, watch), TrendsAgent(app, watch, models)
    app.before_commit += [digests.beat, trends.checkpoint]
    app.agent(app.batch_topic(app.connection.topic("digests")), name="trends")(trends.run)
    return digests.observe


class DigestWriter:
    def __init__(self, app: BatchApp, watch: WatchTable) -> None:
        self._app, self._watch, self._digester = app, watch, Digester()
        self._in_order = asyncio.Lock()

    async def observe(self, observed: Observed) -> None:
        if observed.matched:
            self._digester.add(observed.metadata, observed.labelled, observed.matched, time.time())
            await self._send(everything=False)

    async def beat(self) -> None:
        app, watched = self._app, self._watch.watched
        if watched and not app.rebalancing:
            idle = {p: (since, self._handled(p)) for p, since in app.caught_up.items()}
            self._digester.heartbeat(idle, watched.watch_list.grace_seconds, time.time())
        await self._send(everything=True)

    def _handled(self, partition: int) -> int:
        """The offset up to which this worker has finished with a raw partition."""
        return self._app.consumer.ledger.handled.get(TP(self._app.connection.topic("raw"), partition), 0)

    async def _send(self, everything: bool) -> None:
        async with self._in_order:
            if values := self._digester.records(everything=everything):
                batches = encode_batches(
                    None, Spans.of(values), np.full(len(values), int(time.time() * 1000))
                )
                await self._app.producer.send_batches(self._app.connection.topic("digests"), batches)


class TrendsAgent:
    def __init__(self, app: BatchApp, watch: WatchTable, models: Callable[[], Models]) -> None:
        self._app, self._watch, self._models = app, watch, models
        self._table = TopicTable(app, "windows", on_recover=self._forget)
        app.tables.add(self._table)
        app.on_partitions_revoked.connect(self._forget)  # after the last checkpoint
        self._tracker: Tracker | None = None  # until this worker gets a digest
        self._stragglers = StragglerLog()
        self._catching_up: asyncio.Task | None = None

    async def run(self, stream: faust.StreamT) -> None:
        async for batch in self._app.batches(stream):
            try:
                tracker = self._current_tracker()
                for value in batch.values:
                    tracker.add(_decode(value))
            except SkipstreamError as error:
                self._app.fail(str(error))

    async def checkpoint(self) -> None:
        """Publish, then store; the digests are committed after that. A crash can only repeat a step."""
        app, tracker = self._app, self._tracker
        if not tracker or app.failure:
            return
        # A write that a dropped worker had under way may have landed, just before it set off this rebalance.
        checkpoint = tracker.checkpoint(everything=app.rebalancing)
        self._stragglers.note(checkpoint.stragglers)
        if checkpoint.changes:
            await self._publish(checkpoint.trends)
            for alert in checkpoint.alerts:
                await app.write("alerts", alert.key.encode(), msgspec.json.encode(alert))
            await app.producer.flush()
            if not app.failure and await app.consumer.still_has_partitions():
                await self._table.store(checkpoint.changes)
                TOPIC_METRICS.observe(checkpoint, tracker.watched)
        if tracker.is_behind and (not self._catching_up or self._catching_up.done()):
            self._catching_up = asyncio.create_task(self._catch_up())

    def _current_tracker(self) -> Tracker:
        watched = self._watch.watched or _all_traffic()  # another worker may have a new list a moment sooner
        if not self._tracker:
            self._tracker = Tracker(watched, self._app.partitions, self._table.get, self._models)
            self._table.is_sole_writer = True
        elif self._watch.watched and self._tracker.watched is not watched:
            self._tracker.follow(watched)
        return self._tracker

    async def _publish(self, trends: Sequence[Trend]) -> None:
        times = {start: f"{start:{KEY_TIME}}" for start in {trend.start for trend in trends}}
        keys = Spans.of([f"{trend.topic}/{times[trend.start]}".encode() for trend in trends])
        values = Spans.of([msgspec.json.encode(trend) for trend in trends])
        now = np.full(len(trends), int(time.time() * 1000))
        batches = encode_batches(keys, values, now, max_bytes=_BATCH_BYTES)
        await self._app.producer.send_batches(self._app.connection.topic("trends"), batches)

    async def _catch_up(self) -> None:
        while self._tracker and self._tracker.is_behind and not self._app.ending.is_set():
            await asyncio.sleep(_PAUSE_SECONDS)
            if not self._app.rebalancing:
                await self._app.consumer.commit()

    async def _forget(self, *_: object, **__: object) -> None:
        """After a rebalance the table is the truth, and the windows may be another worker's."""
        self._tracker, self._table.is_sole_writer = None, False
        TOPIC_METRICS.forget_sentiment()


@cache
def _all_traffic() -> Watched:
    return Watched(WatchList())


def _decode(value: bytes | None) -> list[Digest]:
    try:
        digests = _DECODER.decode(value or b"")
    except ValueError as error:
        log.error("skipped a record of the digests topic that no worker wrote: %s", error)
        return []
    if any(digest.format > FORMAT for digest in digests):
        raise SkipstreamError("a newer release wrote to the digests topic: upgrade this worker")
    return digests
