"""Measures the lag, and reports it to Prometheus, the metrics topic and the health checks."""

import asyncio
import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from aiokafka.errors import KafkaError
from faust.exceptions import ConsumerNotStarted
from faust.types import TP

from ..logs import log
from ..schemas import Report
from . import metrics
from .app import WorkerApp
from .health import STARTING, Health

# Once Kafka has been silent for FAULT_SECONDS, producers get RESEND_SECONDS to send what they held back.
# Meanwhile an empty partition is not taken for idle, which would close those tweets' windows.
FAULT_SECONDS, RESEND_SECONDS = 3, 30


class Reporter:
    def __init__(self, app: WorkerApp, health: Health) -> None:
        self._app, self._health = app, health
        self._ends: Mapping[TP, int] = {}  # as far as can be read
        self._answered: float | None = None
        self._lag_seconds = self._throttled_seconds = self._doubt_until = 0.0
        name, now = f"{socket.gethostname()}-{os.getpid()}", time.time()
        self._last = Report(worker=name, started=now, time=now, models={}, partitions=[], labels={})

    async def run(self) -> None:
        """Three loops, because two of them wait for Kafka and the pulse must not."""
        reporting = [self._keep_reporting()] if self._app.is_live else []
        await asyncio.gather(self._keep_pulse(), self._keep_measuring(), *reporting)

    async def _keep_pulse(self) -> None:
        while True:
            consumer = self._app.consumer
            ends = {source: end for source, end in self._ends.items() if source in consumer.ledger.handled}
            committed, links = consumer.committed, self._app.links
            behind = {each: committed.get(each) for each, end in ends.items() if committed.get(each, 0) < end}
            contact, now = self._contact(), time.monotonic()
            self._health.refusal = links.refusal
            self._health.pulse(self._activity(), behind, contact, now < links.throttled_until)
            earlier, self._throttled_seconds = self._throttled_seconds, links.throttled_seconds
            metrics.THROTTLED.inc(self._throttled_seconds - earlier)
            if self._app.lag and contact and now - contact > FAULT_SECONDS:
                self._doubt_until, self._app.caught_up = now + RESEND_SECONDS, {}
            await self._pause()

    async def _pause(self) -> None:
        """Sleep until the next whole second, so that an idle worker wakes once for all its chores."""
        await asyncio.sleep(0.1 if self._health.why_unready() else 1.001 - time.monotonic() % 1)

    def _contact(self) -> float | None:
        """The last moment at which Kafka owed this worker no answer."""
        app = self._app
        if (
            self._answered is None or app.producer.client.lacks_a_topic()
        ):  # a stall: a restart would create it
            return self._answered
        owed_since = next(iter(app.awaited.values()), self._answered)
        return min(self._answered, max(owed_since, app.links.throttled_until))

    def _activity(self) -> str | None:
        if self._app.ending.is_set():
            return "stopping"
        if not (self._app.models and self._app.rebalancing_count):
            return STARTING
        return "rebalancing" if self._app.rebalancing else None

    async def _keep_measuring(self) -> None:
        app = self._app
        while True:
            with suppress(KafkaError, ConsumerNotStarted):
                asked = time.time()
                written, self._ends = await app.consumer.ends()
                self._answered = time.monotonic()
                self._update_lag(written, asked)
            await self._pause()

    def _update_lag(self, written: Mapping[TP, int], asked: float) -> None:
        app, raw = self._app, self._app.connection.topic("raw")
        ledger, now = app.consumer.ledger, time.time()
        owned = {source: offset for source, offset in ledger.handled.items() if source.topic == raw}
        lag = {
            source: max(0, written[source] - offset) for source, offset in owned.items() if source in written
        }
        ages = [now - ledger.handled_time.get(source, now) for source in lag if lag[source]]
        earlier, app.lag = app.lag, {source.partition: records for source, records in lag.items()}
        if time.monotonic() > self._doubt_until:
            app.caught_up = {partition: asked for partition, records in app.lag.items() if not records}
        if app.lag and app.lag.keys() != earlier.keys():
            log.info("reading partitions %s of %s", sorted(app.lag), raw)
        self._lag_seconds = max([0.0, *ages])
        metrics.PARTITIONS.set(len(owned))
        metrics.LAG_MESSAGES.set(sum(lag.values()))
        metrics.LAG_SECONDS.set(self._lag_seconds)

    async def _keep_reporting(self) -> None:
        while True:
            if not self._health.why_unready():
                await (await self.report())
            await self._pause()

    async def report(self, stopped: bool = False) -> asyncio.Future:
        app, last = self._app, self._last
        self._last = report = Report(
            worker=last.worker,
            group=app.connection.topic("workers"),
            started=last.started,
            time=time.time(),
            models={language: model.version for language, model in app.models.items()},
            partitions=sorted(app.lag),
            labels=metrics.totals(metrics.LABELLED),
            skipped=sum(metrics.totals(metrics.SKIPPED).values()),
            rejected=sum(metrics.totals(metrics.REJECTED).values()),
            notices=sum(metrics.totals(metrics.NOTICES).values()),
            lag=sum(app.lag.values()),
            lag_seconds=round(self._lag_seconds, 3),
            stopped=stopped,
        )
        tweets = sum(report.labels.values()) + report.skipped - sum(last.labels.values()) - last.skipped
        report.rate = round(tweets / max(report.time - last.time, 0.001), 1)
        key, value = report.worker.encode(), msgspec.json.encode(report)
        return await app.write("metrics", key, value)
