"""Fetches the batch topics, on the agents' own thread. aiokafka's consumer keeps the group and the tables.

What a fetch costs hardly depends on its size. So a worker that has caught up lets tweets gather for a moment,
and takes all of a broker's partitions as one batch.
"""

import asyncio
from collections.abc import Awaitable, Callable

from aiokafka import errors
from faust.types import TP

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection
from .base import BaseApp
from .client import WatchfulClient
from .fetch import Fetch
from .leaders import LeaderFetch
from .ledger import Ledger

# Between two fetches: as long as it takes a few tweets to come, within these bounds.
LEAST_GATHER_SECONDS, MOST_GATHER_SECONDS, _FEW_TWEETS = 0.04, 0.1, 30


def longest_wait_ms(connection: Connection) -> int:
    """For an empty fetch. Kafka answers as soon as it has a record, and the demo's broker only after this."""
    return 50 if connection.embedded else 800


class Fetcher:
    """Fills one assignment's ledger, with a loop for each broker that leads one of its partitions."""

    def __init__(
        self,
        app: BaseApp,
        client: WatchfulClient,
        ledger: Ledger,
        announce: Callable[[Fetch], Awaitable[None]],
    ) -> None:
        self._app, self._client, self._ledger, self._announce = app, client, ledger, announce
        self._wait_ms = longest_wait_ms(app.connection)
        self._leaders: dict[TP, int | None] = {}
        self._loops: dict[int | None, asyncio.Task] = {}
        for topic in {source.topic for source in ledger.positions}:
            self._client.add_topic(topic)
        self._client.cluster.add_listener(self._follow_leaders)
        self._follow_leaders()

    def close(self) -> None:
        self._client.cluster.remove_listener(self._follow_leaders)
        for loop in self._loops.values():
            loop.cancel()

    def _follow_leaders(self, *_: object) -> None:
        self._leaders = {source: self._client.leader_of(*source) for source in self._ledger.positions}
        for node in set(self._leaders.values()):
            if node not in self._loops or self._loops[node].done():
                self._loops[node] = asyncio.create_task(self._keep_fetching(node))

    async def _keep_fetching(self, node: int | None) -> None:
        try:
            clock, last = asyncio.get_running_loop().time, 0.0
            while node in self._leaders.values():
                began = clock()
                records = await self._fetch(node)
                if records is not None:
                    enough = (began - last) * _FEW_TWEETS / max(records, 1)
                    gather = min(max(enough, LEAST_GATHER_SECONDS), MOST_GATHER_SECONDS)
                    await asyncio.sleep(began + gather - clock())
                last = began
        except (SkipstreamError, errors.KafkaError) as error:
            self._app.fail(str(error))
        except Exception as error:
            self._app.fail(f"crashed: {error!r}")

    async def _fetch(self, node: int | None) -> int | None:
        """Returns how many records came, or None if more are waiting."""
        if node is None:
            await self._client.force_metadata_update()
            return 0
        ledger, wanted = self._ledger, await self._ledger.wanted()
        if not (asked := {source: at for source, at in wanted.items() if self._leaders[source] == node}):
            return 0
        result = LeaderFetch(self._client, node, asked, ledger.histories)
        await result.run(self._wait_ms, ledger.is_current)
        fetches, ends = result.fetches, result.ends
        records = sum(end - start for fetch in fetches for start, end in fetch.spans.values())
        for fetch in fetches:
            ledger.add(fetch)
        for source, position in result.moves.items():  # once all that was fetched before is handled
            if ledger.is_current(source, asked[source]) and ledger.handled[source] == asked[source]:
                ledger.move(source, position)
        for fetch in fetches:
            await self._announce(fetch)
        return None if any(ledger.positions.get(source, 0) < end for source, end in ends.items()) else records
