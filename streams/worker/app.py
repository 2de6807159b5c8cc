"""The worker's Faust application: the batch path, with models and observers."""

from collections.abc import Awaitable, Callable
from typing import Any

from ...core.model import Model
from ..transport.app import BatchApp
from .observed import Observed


class WorkerApp(BatchApp):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.models: dict[str, Model] = {}  # by language; replaced whole, never changed
        self.observers: list[Callable[[Observed], Awaitable[None]]] = []  # awaited after each raw batch

    @property
    def is_live(self) -> bool:
        """A worker that reprocesses writes only to its own topics."""
        return self.start_time is None

    def is_prepared(self) -> bool:
        return bool(self.models)
