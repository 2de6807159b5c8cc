"""The worker's Faust application: the batch path, with models and observers."""

import threading
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from faust.types import TP

from ...core.model import Model
from ...core.model.labelling import LabelledBatch
from ...core.trends.digester import RecordMetadata
from ...core.trends.matching import Matched
from ...core.tweet import Deletion
from ..transport.app import BatchApp


class Observed(NamedTuple):
    """A raw batch once it is labelled, as the app's observers are shown it."""

    metadata: RecordMetadata
    labelled: LabelledBatch
    matched: Matched | None  # with the watch list, if there is one
    deletions: list[Deletion]


class WorkerApp(BatchApp):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.models: dict[str, Model] = {}  # by language; replaced whole, never changed
        self.observers: list[Callable[[Observed], Awaitable[None]]] = []  # awaited after each raw batch
        self.leading = threading.Event()  # set while the group gives this worker the first raw partition
        self.on_partitions_assigned.connect(self._lead_if_chosen)
        self.on_partitions_revoked.connect(self._step_down)

    @property
    def is_live(self) -> bool:
        """A worker that reprocesses writes only to its own topics."""
        return self.start_time is None

    def is_prepared(self) -> bool:
        return bool(self.models)

    async def _lead_if_chosen(self, *signal: Any, **_: object) -> None:
        _app, assigned = signal
        if TP(self.connection.topic("raw"), 0) in assigned:
            self.leading.set()

    async def _step_down(self, *_: object, **__: object) -> None:
        self.leading.clear()
