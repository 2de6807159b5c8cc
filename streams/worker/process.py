"""The life of a worker process, from its checks to its exit."""

import asyncio
import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

import uvloop
from aiokafka.errors import KafkaError
from faust.exceptions import ConsistencyError

from ...core.errors import SkipstreamError
from ...lexicons.native.caching import Cache
from ..endpoint import serve_status
from ..kafka.connection import Connection
from ..logs import configure_logging, log
from . import metrics
from .app import WorkerApp
from .assembly import Plan, Settings
from .folder import check_tables, claim_folder, distrust_tables
from .health import Health
from .reporter import Reporter

DRAIN_SECONDS = 25  # Kubernetes waits 30 before it kills
FAIL_SECONDS = 3  # to leave the group after a failure, so that the others take over at once
_COMPILING_SECONDS = 30  # that one function may take


def run_worker(connection: Connection, settings: Settings) -> NoReturn:
    """Serve until SIGTERM or Ctrl-C, which drain the worker and exit with 0, or until a failure."""
    configure_logging()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))  # there is nothing to drain yet
    plan = Plan(connection, settings)
    with claim_folder(settings.data_dir.resolve(), plan.folder_name) as folder:
        check_tables(folder, plan.origin)
        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # for Faust's consumer thread too
        asyncio.run(_serve(plan, folder))
    raise AssertionError("unreachable")


async def _serve(plan: Plan, folder: Path) -> NoReturn:
    settings = plan.settings
    app, preparations = plan.assemble(folder)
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
    tasks = [asyncio.create_task(work) for work in (*preparations, app.start(), reporter.run())]
    ending = asyncio.create_task(app.ending.wait())
    while not app.ending.is_set():
        await asyncio.wait(
            [ending, *(task for task in tasks if not task.done())], timeout=2, return_when="FIRST_COMPLETED"
        )
        errors = [app.crash_reason, *(task.exception() for task in tasks if task.done())]
        if error := next(filter(None, errors), None):
            app.fail(str(error) if isinstance(error, SkipstreamError | KafkaError) else f"crashed: {error!r}")
            if isinstance(error, ConsistencyError):  # a table is ahead of its topic
                distrust_tables(folder)
        if refusal := app.links.final_refusal:
            app.fail(refusal)
    await _stop(app, reporter)


async def _stop(app: WorkerApp, reporter: Reporter) -> NoReturn:
    async def drain() -> None:
        if app.models and not app.failure:
            await app.consumer.drain()
            if app.is_live:
                await (await reporter.report(stopped=True))
        await app.consumer.leave()

    patience = FAIL_SECONDS if app.failure else DRAIN_SECONDS
    draining = asyncio.create_task(drain())
    await asyncio.wait([draining], timeout=patience)
    fault = draining.exception() if draining.done() else f"Kafka did not answer in {patience} s"
    if fault and not app.consumer.has_committed_all():
        app.fail(f"could not commit, so the last tweets will be labelled again: {fault}")
    _exit(app.failure)


def _watchdog(health: Health) -> None:
    """A slow machine's first run may compile for longer than the timeout, and a restart would not help."""
    while not (stall := health.why_stalled()) or time.monotonic() < Cache.last_missed + _COMPILING_SECONDS:
        time.sleep(1)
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
