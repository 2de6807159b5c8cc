"""What a worker is made of, given its options."""

import asyncio
import dataclasses
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path

from ...core.errors import SkipstreamError
from ...core.payloads import Fields
from ..kafka.connection import Connection
from ..kafka.groups import second_group_fault
from ..kafka.settings import refuse_lossy_topics
from ..kafka.topics import ensure_topics, topic_ids
from ..kafka.watchlist import offer_file
from ..models.naming import model_named
from ..models.registry import BUNDLED_LANGUAGE
from ..models.review_queue import open_queue
from ..models.shadow import Shadow
from .agent import add_classifier
from .app import WorkerApp
from .images import warmed
from .observers import add_deletions, add_reviews, add_shadow
from .output import Output, describe_target
from .reprocessing import follow_all_deletions, for_reprocessing
from .table import ModelTable, announce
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


class Plan:
    """What a worker checks and learns from Kafka before its event loop starts."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        tables, others = [] if settings.model else ["models"], ["watchlist", "deletions"]
        if (start := settings.start_time) is None:
            tables, others = [*tables, "windows"], [*others, *_LIVE_TOPICS]
        else:
            connection = for_reprocessing(connection)
        self._connection, self.settings = connection, settings
        self._model = model_named(settings.model, connection, BUNDLED_LANGUAGE) if settings.model else None
        self._partitions = ensure_topics(connection, "raw", "labelled", "rejected", *tables, *others)
        refuse_lossy_topics(connection, *tables, *others)
        if start is None and (fault := second_group_fault(connection)):
            raise SkipstreamError(fault)
        if settings.watch:
            offer_file(connection, settings.watch)
        targets = (describe_target(connection, name, settings.compression) for name in Output._fields)
        self._output = Output(*targets)
        self._deleted = None if start is None else follow_all_deletions(connection, start, settings.fields)
        self.origin = _origin(connection, tables)
        # Reprocessing must not take the folder that a live worker will come back to.
        self.folder_name = connection.prefix + ("" if start is None else ".reprocessing")

    def assemble(self, folder: Path) -> tuple[WorkerApp, list[Coroutine]]:
        """The application, and the work that must run beside its start."""
        connection, settings, work = self._connection, self.settings, []
        options = settings.session_timeout, settings.exactly_once, settings.start_time
        app = WorkerApp(connection, self._partitions, folder, *options)
        watch, shadow = WatchTable(app), Shadow() if app.is_live else None
        if self._model:  # it serves in place of the active ones
            app.models = {self._model.language: warmed(self._model)}
            announce(app.models, set())
        else:
            app.tables.add(models := ModelTable(app, shadow))
            work.append(models.prepare())
        add_classifier(app, settings.fields, watch, self._output, self._deleted)
        if shadow:
            add_shadow(app, shadow)
        if app.is_live:
            app.observers.append(add_trends(app, watch, lambda: app.models))
            add_reviews(app, open_queue(connection, settings.review_budget, settings.review_strategy))
            add_deletions(app)
            work.append(_yield_to_an_older_group(app))
        return app, work


async def _yield_to_an_older_group(app: WorkerApp) -> None:
    """Look again for a second group: the first check misses one that is also starting, or is cut off."""
    pause = _FIRST_LOOK_SECONDS
    while True:
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LATER_LOOK_SECONDS)
        with suppress(SkipstreamError):  # Kafka is away, which the health checks report
            if fault := await asyncio.to_thread(second_group_fault, app.connection):
                app.fail(fault)


def _origin(connection: Connection, tables: list[str]) -> str:
    """The ids of the tables' topics. They differ on another cluster, or once a topic is made again."""
    if connection.embedded or not tables:
        return str(uuid.uuid4())
    return "".join(sorted(f"{name} {id}\n" for name, id in connection.with_admin(topic_ids, tables).items()))
