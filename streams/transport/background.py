"""The transport for code that has no event loop: it runs on a thread of its own."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, Self

import uvloop

from ..kafka.connection import Connection
from .client import Result, WatchfulClient

# They log every retry. A command that has set up no log reports the outcome itself, in one line.
for _name in "aiokafka", __package__:
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Background:
    """Leaving the `with` block cancels whatever is still under way."""

    client: WatchfulClient

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._started, self._stopping = threading.Event(), asyncio.Event()
        self._thread = threading.Thread(target=lambda: uvloop.run(self._serve()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._started.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def start(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        # A client id of its own keeps it out of the workers' quota.
        self.client = WatchfulClient(self._connection, client_id="skipstream-bulk")
        self.client.watch()
        self._started.set()
        await self._stopping.wait()
        await self.client.close()
