"""The worker's Faust application: the batch path, with models and observers."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from ...core.model import Model
from ..batching.app import BatchApp
from ..kafka.connection import Connection
from ..seen import Seen


class WorkerApp(BatchApp):
    def __init__(self, connection: Connection, partitions: int, folder: Path, session_timeout: float) -> None:
        super().__init__(connection, partitions, folder, session_timeout)
        self.models: dict[str, Model] = {}  # by language; replaced whole, never changed
        self.observers: list[Callable[[Seen], Awaitable[None]]] = []  # awaited after each raw batch

    def is_prepared(self) -> bool:
        return bool(self.models)
