"""Fetches the batch topics, on the agents' own thread. aiokafka's consumer keeps the group and the tables.

What a fetch costs hardly depends on its size. So a worker that has caught up lets tweets gather for a moment,
and takes all of a broker's partitions as one batch.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from aiokafka import errors
from faust.types import TP

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection
from .client import FETCHES, REFUSALS
from .fetch import Fetch
from .ledger import Ledger
from .unpacking import Stretch
from .wire import Answer, BatchFetch, Fetched

if TYPE_CHECKING:
    from .app import BatchApp

# Between two fetches: as long as it takes a few tweets to come, within these bounds.
LEAST_GATHER_SECONDS, MOST_GATHER_SECONDS, _FEW_TWEETS = 0.032, 0.1, 30

log = logging.getLogger(__name__)


def longest_wait_ms(connection: Connection) -> int:
    """For an empty fetch. Kafka answers as soon as it has a record, and the demo's broker only after this."""
    return 50 if connection.embedded else 800


class Fetcher:
    """Fills one assignment's ledger, with a loop for each broker that leads one of its partitions."""

    def __init__(
        self,
        app: "BatchApp",
        ledger: Ledger,
        announce: Callable[[Fetch], Awaitable[None]],
        earliest: Callable[[TP], Awaitable[int]],
    ) -> None:
        self._app, self._ledger, self._announce, self._earliest = app, ledger, announce, earliest
        self._client = app.producer.client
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
        wanted = await self._ledger.wanted()
        if not (asked := {source: at for source, at in wanted.items() if self._leaders[source] == node}):
            return 0
        try:
            fetched = await self._client.send(node, BatchFetch(asked, self._wait_ms), group=FETCHES)
        except REFUSALS:
            raise
        except errors.KafkaError as error:
            log.warning("cannot fetch from broker %s: %r", node, error)
            self._client.force_metadata_update()
            return 0
        fetches = self._note(fetched, asked)
        records = sum(end - start for fetch in fetches for start, end in fetch.spans.values())
        for fetch in fetches:
            await self._announce(fetch)
        positions, behind = self._ledger.positions, False
        for answer in fetched.answers:
            if answer.error:
                await self._mend(answer, asked)
            elif positions.get(TP(answer.topic, answer.partition), 0) < answer.readable_end:
                behind = True
        return None if behind else records

    def _note(self, fetched: Fetched, asked: Mapping[TP, int]) -> list[Fetch]:
        """Put in the ledger what it still needs: it may have moved while the broker was answering."""
        topics: dict[str, tuple[list[Stretch], dict[int, list[tuple[int, int]]]]] = {}
        for topic, partition, error, _, aborted, start, end in fetched.answers:
            source = TP(topic, partition)
            if start < end and not error and self._ledger.is_current(source, asked[source]):
                stretches, transactions = topics.setdefault(topic, ([], {}))
                stretches.append(Stretch(partition, asked[source], start, end))
                transactions[partition] = aborted
        fetches = [Fetch(topic, fetched.response, *parts) for topic, parts in topics.items()]
        fetches = [fetch for fetch in fetches if fetch.spans]  # else it has only the start of a large batch
        for fetch in fetches:
            self._ledger.add(fetch)
        return fetches

    async def _mend(self, answer: Answer, asked: Mapping[TP, int]) -> None:
        source, kind, ledger = TP(*answer[:2]), errors.for_code(answer.error), self._ledger
        if kind in REFUSALS:
            raise kind(source.topic)
        if kind is not errors.OffsetOutOfRangeError:
            log.warning("cannot fetch %s, partition %d: %s", *source, kind.__name__)
            self._client.force_metadata_update()
            return
        first = await self._earliest(source)
        if ledger.is_current(source, asked[source]) and ledger.handled[source] == asked[source]:
            ledger.skip_to(source, first)
            ledger.open(source, first)  # a log that has lost its end is read again
