"""Faust tables in RocksDB whose changelogs are the product's own topics."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from types import SimpleNamespace
from typing import Any, cast

import faust
from faust.tables import TableManager
from faust.tables.recovery import Recovery
from faust.types import TP
from rocksdict import WriteBatch

from .base import BaseApp
from .producer import CheckedProducer

# Faust's defaults allow each database 2 GiB of cache and 192 MiB of write buffers.
ROCKSDB_OPTIONS = {"block_cache_size": 1 << 20, "write_buffer_size": 4 << 20, "max_open_files": 64}


class _PatientRecovery(Recovery):
    async def _wait(self, coro: Any, timeout: Any = None) -> None:
        """Faust takes a step that times out for its own shutdown, and never recovers a table again."""
        await super()._wait(coro)


class PromptTables(TableManager):
    @cached_property
    def recovery(self) -> Recovery:
        self._recovery = _PatientRecovery(self.app, self, beacon=self.beacon, loop=self.loop)
        return self._recovery

    async def on_start(self) -> None:
        """Faust first sleeps a second, for tables that are defined late. Ours never are."""
        await self._update_channels()
        await self.recovery.start()


class TopicTable(faust.Table):
    """Bytes by bytes, with the topic of the same name as its changelog."""

    app: BaseApp

    def __init__(self, app: BaseApp, name: str, **settings: Any) -> None:
        super().__init__(
            app,
            name=name,
            changelog_topic=app.topic(app.connection.topic(name), key_type=bytes, value_type=bytes),
            key_type=bytes,
            value_type=bytes,
            partitions=1,
            options=dict(ROCKSDB_OPTIONS),
            beacon=app.tables.beacon,
            **settings,
        )
        self.is_sole_writer = False

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        """Faust holds what it fetched after a recovery until the next rebalance, and by then it is stale."""
        if not self.is_sole_writer:
            super().apply_changelog_batch(batch)

    def _changelog_topic_name(self) -> str:
        """The assignor asks for this, and Faust's answer ignores a changelog topic that was passed in."""
        return self.changelog_topic_name

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        """The database stays open. To close it Faust collects all garbage, which stops every thread."""

    async def store(self, changes: list[tuple[bytes, bytes | None]]) -> None:
        """Write to the changelog, then to RocksDB. Faust's own writes need an event, and go the other way."""
        source = TP(self.changelog_topic_name, 0)
        offsets = await cast(CheckedProducer, self.app.producer).write(source.topic, changes)
        persisted = self.persisted_offset(source)
        through = -1 if persisted is None else persisted
        # After a gap another worker has written too, and the next recovery must not skip that.
        if offsets[-1] == through + len(changes):
            through = offsets[-1]
        messages = [
            SimpleNamespace(tp=source, partition=0, offset=through, key=key, value=value)
            for key, value in changes
        ]
        events: list[Any] = [SimpleNamespace(message=message) for message in messages]
        super().apply_changelog_batch(events)


class FollowedTable(TopicTable):
    """A global table: every worker has all of the topic, and follows it as others write to it."""

    def __init__(self, app: BaseApp, name: str, **settings: Any) -> None:
        # With a larger buffer, Faust stops following the topic after recovery.
        super().__init__(app, name, is_global=True, recovery_buffer_size=1, **settings)

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        try:
            super().apply_changelog_batch([event for event in batch if event.message.key is not None])
        except Exception as error:  # Faust would log it, and go on with a stale table
            self.app.fail(f"cannot write the {self.name} table: {error}")

    def is_recovered(self) -> bool:
        """Faust also calls a recovery complete when a rebalance has cut it short."""
        remaining = self.app.tables.recovery.active_remaining()
        return remaining[TP(self.changelog_topic_name, 0)] <= 0


class LocalTable(faust.Table):
    """A table with no changelog, for rows that each worker derives for itself from another table's.

    Faust writes a row at a time, inside an event, so the bulk methods go straight to its RocksDB store.
    """

    def __init__(self, app: BaseApp, name: str) -> None:
        # Room for a whole lexicon: a write that had to wait for a flush would hold the GIL meanwhile.
        options = ROCKSDB_OPTIONS | {"write_buffer_size": 64 << 20}
        super().__init__(app, name=name, key_type=bytes, value_type=bytes, partitions=1, options=options)
        self._database = cast(Any, self.data)._db_for_partition(0)

    def write(self, slices: Iterable[list[tuple[bytes, bytes]]]) -> None:
        """After a crash, a slice is there only if all those before it are."""
        for rows in slices:
            batch = WriteBatch(raw_mode=True)
            for key, value in rows:
                batch.put(key, value)
            self._database.write(batch)
        self._database.flush(wait=False)

    def starting_with(self, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        return takewhile(lambda row: row[0].startswith(prefix), self._database.items(from_key=prefix))

    def first_from(self, key: bytes) -> bytes | None:
        """The first key that is not below this one."""
        return next(self._database.keys(from_key=key), None)

    def delete_starting_with(self, prefix: bytes) -> None:
        self._database.delete_range(prefix, prefix + b"\xff")
