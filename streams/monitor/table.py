"""The RocksDB table of open windows and detectors. Its changelog is the windows topic."""

from types import SimpleNamespace
from typing import Any

import faust
from faust.types import TP

from ..worker.app import ROCKSDB_OPTIONS, WorkerApp


class WindowTable(faust.Table):
    app: WorkerApp

    def __init__(self, app: WorkerApp, **settings: Any) -> None:
        super().__init__(
            app,
            name="windows",
            changelog_topic=app.topic(app.connection.topic("windows"), key_type=bytes, value_type=bytes),
            key_type=bytes,
            value_type=bytes,
            partitions=1,
            options=dict(ROCKSDB_OPTIONS),
            beacon=app.tables.beacon,
            **settings,
        )

    def _changelog_topic_name(self) -> str:
        return self.changelog_topic_name

    async def store(self, changes: list[tuple[bytes, bytes | None]]) -> None:
        """Write to the changelog, then to RocksDB. Faust's own writes need an event, and go the other way."""
        source, producer = TP(self.changelog_topic_name, 0), self.app.producer
        deliveries = [await producer.send(source.topic, key, value, 0, None, None) for key, value in changes]
        offsets = [(await delivery).offset for delivery in deliveries]
        persisted = self.persisted_offset(source)
        through = -1 if persisted is None else persisted
        # After a gap another worker has written too, and the next recovery must not skip that.
        if offsets[-1] == through + len(offsets):
            through = offsets[-1]
        messages = [
            SimpleNamespace(tp=source, partition=0, offset=through, key=key, value=value)
            for key, value in changes
        ]
        events: list[Any] = [SimpleNamespace(message=message) for message in messages]
        self.apply_changelog_batch(events)
