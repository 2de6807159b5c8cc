"""The model table: the model topic, kept in RocksDB."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

from mode import Service

from ...core.model import Model
from ..logs import log
from ..models import layout
from ..models.shadow import Shadow
from ..transport.tables import FollowedTable, LocalTable
from . import metrics
from .app import WorkerApp
from .images import Images


class ModelTable(FollowedTable):
    """`app.models` follows it. Images are built on another thread, and take over between two batches."""

    app: WorkerApp

    def __init__(self, app: WorkerApp, shadow: Shadow | None = None) -> None:
        super().__init__(app, "models", on_recover=self._refresh)  # awaited before any tweet is fetched
        self._images = Images(LocalTable(app, "lexicon"))
        self._shadow = shadow
        self._changed = asyncio.Event()
        self._writes = 0
        self._using = asyncio.Lock()
        self._faults: set[str] = set()  # those that stand, so that each is reported once

    async def prepare(self) -> None:
        async with self._using:
            await asyncio.to_thread(self._images.prepare)

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        super().apply_changelog_batch(batch)
        self._writes += 1
        self._changed.set()

    @Service.task
    async def _follow_changes(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            if self.app.models or self._using.locked():  # else the first recovery is still to end
                await self._refresh()

    @Service.task
    async def _report_cut_off_publishes(self) -> None:
        reported = None
        while not self.should_stop:
            await self.sleep(1)
            async with self._using:
                serving = self.app.models and not self.app.rebalancing
                upload = layout.cut_off_publish(self, time.time()) if serving else None
            if upload and upload != reported:
                _report(f"the publish of model {upload.version} was cut off")
                reported = upload

    async def _refresh(self) -> None:
        async with self._using:
            while self.is_recovered():
                writes = self._writes
                try:
                    models, faults = await asyncio.to_thread(self._images.for_table, self, self.app.models)
                except Exception as error:
                    self.app.fail(f"cannot read the model table: {error}")
                    return
                # A version that was pruned while it was being read is no fault.
                if faults <= self._faults or writes == self._writes:
                    self._serve(models, faults)
                    await asyncio.to_thread(self._images.keep_only, models)
                    if self._shadow:
                        await asyncio.to_thread(self._shadow.follow, self)
                    return

    def _serve(self, models: dict[str, Model], faults: set[str]) -> None:
        for fault in faults - self._faults:
            _report(fault)
        self._faults = faults
        if _versions(models) != _versions(self.app.models):
            announce(models, _versions(self.app.models))
            self.app.models = models


def _versions(models: dict[str, Model]) -> set[str]:
    return {model.version for model in models.values()}


def _report(fault: str) -> None:
    log.error("%s; the last good model goes on serving", fault)
    metrics.MODEL_FAILURES.inc()


def announce(models: dict[str, Model], earlier_versions: set[str]) -> None:
    metrics.MODEL.clear()
    metrics.LEXICON_SIZE.clear()
    for language, model in models.items():
        metrics.MODEL.labels(language, model.version, model.recipe).set(1)
        metrics.LEXICON_SIZE.labels(language).set(model.lexicon_size)
        if model.version not in earlier_versions:
            log.info("serving model %s (%s, %s)", model.version, language, model.recipe)
            metrics.MODEL_SWAPS.inc(bool(earlier_versions))
