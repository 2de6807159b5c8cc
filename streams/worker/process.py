"""The life of a worker process, from its checks to its exit."""

import asyncio
import gc
import os
import signal
import sys
import threading
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import uvloop
from aiokafka.errors import KafkaConnectionError
from faust.exceptions import ConsistencyError

from ..endpoint import serve_status
from ..kafka.connection import Connection
from ..kafka.topics import ensure_topics
from ..logs import configure_logging, log
from ..review.queue import open_queue
from . import metrics
from .agent import add_classifier, add_reviews
from .app import WorkerApp
from .folder import check_tables, claim_folder, distrust_tables
from .health import Health
from .reporter import Reporter
from .table import ModelTable

DRAIN_SECONDS = 25  # Kubernetes waits 30 before it kills
FAIL_SECONDS = 3  # to leave the group after a failure, so that the others take over at once


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    metrics_host: str
    metrics_port: int
    watch: Path | None
    review_budget: int
    review_strategy: str
    compression: str
    session_timeout: float
    stall_timeout: float


def run_worker(connection: Connection, settings: Settings) -> NoReturn:
    """Serve until SIGTERM or Ctrl-C, which drain the worker and exit with 0, or until a failure."""
    configure_logging()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))  # there is nothing to drain yet
    partitions = ensure_topics(connection)
    with claim_folder(settings.data_dir, connection.prefix) as folder:
        check_tables(folder, _origin(connection))
        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # for Faust's consumer thread too
        asyncio.run(_serve(connection, partitions, folder, settings))
    raise AssertionError("unreachable")


def _origin(connection: Connection) -> str:
    """Names the topics by their ids, which change when one is made again, or the cluster is another."""
    if connection.embedded:
        return str(uuid.uuid4())
    with connection.admin() as admin:
        topics = admin.describe_topics(list(map(connection.topic, ("feeds", "models", "windows"))))
    return "".join(sorted(f"{topic['name']} {topic.get('topic_id')}\n" for topic in topics))


async def _serve(connection: Connection, partitions: int, folder: Path, settings: Settings) -> NoReturn:
    app = WorkerApp(connection, partitions, folder, settings.session_timeout)
    models = ModelTable(app)
    app.tables.add(models)
    add_classifier(app, settings.compression)
    add_reviews(app, open_queue(connection, settings.review_budget, settings.review_strategy))
    if settings.watch:
        from ..trends.agent import add_trends

        app.observers.append(add_trends(app, settings.watch))
    health = Health(settings.stall_timeout)
    checks = {"/healthz": health.why_stalled, "/readyz": health.why_unready}
    port = serve_status(settings.metrics_host, settings.metrics_port, checks)
    log.info("metrics at http://%s:%d/metrics, tables in %s", settings.metrics_host, port, folder)
    metrics.READY.set_function(lambda: not health.why_unready())
    threading.Thread(target=_watchdog, args=[health], daemon=True).start()
    _tune_interpreter()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, app.ending.set)

    reporter = Reporter(app, health)
    tasks = [asyncio.create_task(work) for work in (models.prepare(), app.start(), reporter.run())]
    while not app.ending.is_set():
        await asyncio.sleep(0.05)
        errors = [app.crash_reason, *(task.exception() for task in tasks if task.done())]
        if error := next(filter(None, errors), None):
            unreachable = isinstance(error, KafkaConnectionError)
            app.fail(f"cannot reach Kafka at {connection.broker}" if unreachable else f"crashed: {error!r}")
            if isinstance(error, ConsistencyError):  # a table is ahead of its topic
                distrust_tables(folder)
    await _stop(app, reporter)


async def _stop(app: WorkerApp, reporter: Reporter) -> NoReturn:
    async def drain() -> None:
        if app.models and not app.failure:
            await app.consumer.drain()
            await (await reporter.report(stopped=True))
        await app.consumer.leave()

    patience = FAIL_SECONDS if app.failure else DRAIN_SECONDS
    draining = asyncio.create_task(drain())
    await asyncio.wait([draining], timeout=patience)
    fault = draining.exception() if draining.done() else f"Kafka did not answer in {patience} s"
    if fault and app.consumer.committed != app.consumer.ledger.handled:
        app.fail(f"could not commit, so the last tweets will be labelled again: {fault}")
    _exit(app.failure)


def _watchdog(health: Health) -> None:
    while not (stall := health.why_stalled()):
        time.sleep(0.5)
    _exit(f"the worker is stalled: {stall}")


def _exit(failure: str | None) -> NoReturn:
    """Leave at once. Nothing that is still in memory matters, and a stuck thread must not keep us alive."""
    print(f"skipstream: {failure}" if failure else "skipstream: stopped", file=sys.stderr, flush=True)
    os._exit(1 if failure else 0)


def _tune_interpreter() -> None:
    gc.freeze()  # a full collection would walk numba's objects, and pause the stream for as long
    gc.set_threshold(100_000, 50, 100)
    # Compiled code lets go of the GIL many times a batch, and must not wait 5 ms to get it back from a swap.
    sys.setswitchinterval(0.0005)
