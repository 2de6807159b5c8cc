"""A worker's copy of the watch list."""

import asyncio
from collections.abc import Iterable
from typing import Any

from mode import Service

from ...core.errors import SkipstreamError
from ...core.model.labelling import LabelledBatch, label_tweets
from ...core.trends.matching import Matched, Watched
from ...core.tweet import Tweet
from ..kafka.watchlist import LIST, decode_watch_list
from ..logs import log
from ..transport.app import BatchApp
from ..transport.tables import FollowedTable


class WatchTable(FollowedTable):
    """`watched` follows the watchlist topic. It is built on another thread, and replaced between batches."""

    def __init__(self, app: BatchApp) -> None:
        # The recovery, and so `_refresh`, ends before any tweet is fetched.
        super().__init__(app, "watchlist", store="memory://", on_recover=self._refresh)
        app.tables.add(self)
        self.watched: Watched | None = None
        self._latest: bytes | None = None
        self._in_force: bytes | None = None
        self._changed = asyncio.Event()
        self._refreshing = asyncio.Lock()

    def match(self, labelled: LabelledBatch) -> Matched | None:
        return self.watched.match(labelled) if self.watched else None

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        for event in batch:
            if event.message.key == LIST:
                self._latest = event.message.value
                self._changed.set()

    @Service.task
    async def _follow_changes(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            await self._refresh()

    async def _refresh(self) -> None:
        async with self._refreshing:
            if self._latest == self._in_force or not self.is_recovered():
                return
            self._in_force = self._latest
            try:
                self.watched = await asyncio.to_thread(_prepared, self._in_force)
            except SkipstreamError as error:
                log.error("%s; the last good one stays in force", error)
            else:
                log.info(
                    "watching %s", f"{len(self.watched.names) - 1} topics" if self.watched else "nothing"
                )


def _prepared(value: bytes | None) -> Watched | None:
    watch_list = decode_watch_list(value)
    if not watch_list:
        return None
    watched = Watched(watch_list)
    watched.match(label_tweets({}, [Tweet("0", "#warm up")]))  # loads the compiled code
    watched.numbers_of(watched.ids)
    return watched
