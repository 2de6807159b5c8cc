"""What the consumer, the producer and the tables need of the application. `BatchApp` puts them together."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import faust
from faust.tables import TableManager

from ..kafka.connection import Connection
from .link import LinkStatus


class BaseApp(faust.App):
    tables: TableManager

    def __init__(
        self, connection: Connection, exactly_once: bool, start_time: float | None, **settings: Any
    ) -> None:
        super().__init__(connection.topic("workers"), **settings)
        self.connection, self.exactly_once, self.start_time = connection, exactly_once, start_time
        self.links = LinkStatus()
        self.awaited: dict[object, float] = {}  # what Kafka has yet to answer and since when, oldest first
        self.batch_topics: set[str] = set()
        self.before_commit: list[Callable[[], Awaitable[None]]] = []
        self.failure: str | None = None
        self.ending = asyncio.Event()

    def is_prepared(self) -> bool:
        """Whether the agents have what they need. Until then no batch is fetched."""
        return True

    def fail(self, cause: str) -> None:
        """End the worker with an error. Nothing more is committed."""
        self.failure = self.failure or cause
        self.ending.set()

    @contextmanager
    def waiting_for_kafka(self) -> Iterator[None]:
        self.awaited[token := object()] = time.monotonic()
        try:
            yield
        finally:
            del self.awaited[token]
