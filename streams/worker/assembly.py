"""What a worker is made of, given its options."""

import asyncio
import dataclasses
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import SkipstreamError
from ...core.model import Model
from ...core.payloads import Fields
from ..kafka.connection import Connection, patiently
from ..kafka.deletions import Deletions
from ..kafka.groups import second_group_fault
from ..kafka.settings import refuse_lossy_topics
from ..kafka.topics import ensure_topics
from ..kafka.watchlist import offer_file
from ..models.naming import model_named
from ..models.registry import BUNDLED_LANGUAGE
from ..models.review_queue import open_queue
from ..models.shadow import Shadow
from .agent import add_classifier
from .app import WorkerApp
from .images import warmed
from .observers import add_deletions, add_reviews, add_shadow
from .output import Output
from .reprocessing import follow_all_deletions, for_reprocessing
from .table import ModelTable, announce
from .target import describe_target
from .trends_agent import add_trends
from .watch_table import WatchTable

_LIVE_TOPICS = ["metrics", "review", "feedback", "digests", "trends", "alerts", "shadow"]
_FIRST_LOOK_SECONDS, _LATER_LOOK_SECONDS = 5, 120  # for a second group


@dataclasses.dataclass(frozen=True)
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
    exactly_once: bool
    start_time: float | None  # Unix time; given for reprocessing
    model: str | None
    fields: Fields


class Plan(NamedTuple):
    """What a worker must learn from Kafka before it starts."""

    connection: Connection
    settings: Settings
    partitions: int  # of the raw topic
    output: Output
    origin: str  # of its tables
    model: Model | None  # in place of the active ones
    deleted: Deletions | None  # posts to leave out

    @property
    def folder_name(self) -> str:
        """Reprocessing must not take the folder that a live worker will come back to."""
        return self.connection.prefix + ("" if self.settings.start_time is None else ".reprocessing")


def make_plan(connection: Connection, settings: Settings) -> Plan:
    tables, others = [] if settings.model else ["models"], ["watchlist", "deletions"]
    if is_live := settings.start_time is None:
        tables, others = [*tables, "windows"], [*others, *_LIVE_TOPICS]
    else:
        connection = for_reprocessing(connection)
    model = model_named(settings.model, connection, BUNDLED_LANGUAGE) if settings.model else None
    partitions = ensure_topics(connection, "raw", "labelled", "rejected", *tables, *others)
    refuse_lossy_topics(connection, *tables, *others)
    if is_live and (fault := second_group_fault(connection)):
        raise SkipstreamError(fault)
    if settings.watch:
        offer_file(connection, settings.watch)
    output = Output(*(describe_target(connection, name, settings.compression) for name in Output._fields))
    origin = patiently(lambda: _origin(connection, tables))
    start = settings.start_time
    deleted = None if start is None else follow_all_deletions(connection, start, settings.fields)
    return Plan(connection, settings, partitions, output, origin, model, deleted)


def assemble(plan: Plan, folder: Path) -> tuple[WorkerApp, list[Coroutine]]:
    """The application, and the work that must run beside its start."""
    connection, settings, work = plan.connection, plan.settings, []
    app = WorkerApp(
        connection,
        plan.partitions,
        folder,
        settings.session_timeout,
        settings.exactly_once,
        settings.start_time,
    )
    watch, shadow = WatchTable(app), Shadow() if app.is_live else None
    if plan.model:
        app.models = {plan.model.language: warmed(plan.model)}
        announce(app.models, set())
    else:
        app.tables.add(models := ModelTable(app, shadow))
        work.append(models.prepare())
    add_classifier(app, settings.fields, watch, plan.output, plan.deleted)
    if shadow:
        add_shadow(app, shadow)
    if app.is_live:
        app.observers.append(add_trends(app, watch, lambda: app.models))
        add_reviews(app, open_queue(connection, settings.review_budget, settings.review_strategy))
        add_deletions(app)
        work.append(_yield_to_an_older_group(app))
    return app, work


async def _yield_to_an_older_group(app: WorkerApp) -> None:
    """Two groups that start together both pass the check at the start, as does one that was cut off."""
    pause = _FIRST_LOOK_SECONDS
    while True:
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LATER_LOOK_SECONDS)
        with suppress(SkipstreamError):  # Kafka is away, which the health checks report
            if fault := await asyncio.to_thread(second_group_fault, app.connection):
                app.fail(fault)


def _origin(connection: Connection, tables: list[str]) -> str:
    """Names the topics by their ids, which change when one is made again, or the cluster is another."""
    if connection.embedded or not tables:
        return str(uuid.uuid4())
    with connection.admin() as admin:
        topics = admin.describe_topics(list(map(connection.topic, tables)))
    return "".join(sorted(f"{topic['name']} {topic.get('topic_id')}\n" for topic in topics))
