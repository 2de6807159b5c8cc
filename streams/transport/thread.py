"""Faust's consumer thread, on which aiokafka's consumer runs."""

import asyncio
import copy
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.consumer import consumer as consumer_module
from aiokafka.consumer.fetcher import READ_UNCOMMITTED, Fetcher
from aiokafka.errors import KafkaConnectionError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from mode.utils.futures import maybe_async

from .base import BaseApp
from .client import WatchfulClient, patiently
from .epochs import Position
from .fetcher import longest_wait_ms
from .group import Member, PersistentCoordinator

_RECOVERY_WAIT_MS = 10  # a seek waits for the fetch that is under way
_CHANGELOG_RECORDS = 8  # at a time: one may be a megabyte of a model


class ChangelogFetcher(Fetcher):
    """aiokafka's own, for all but the batch topics."""

    def __init__(self, *arguments: Any, app: BaseApp, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._app, self._fetcher_timeout = app, 2

    def _get_actions_per_node(self, assignment: Any) -> Any:
        app = self._app
        self._fetch_max_wait_ms = _RECOVERY_WAIT_MS if app.rebalancing else longest_wait_ms(app.connection)
        own = [source for source in assignment.tps if source.topic not in app.batch_topics]
        return super()._get_actions_per_node(SimpleNamespace(tps=own, state_value=assignment.state_value))

    def look_again(self) -> None:
        for waiter in self._fetch_waiters:
            self._notify(waiter)


class ConsumerThread(driver.AIOKafkaConsumerThread):
    app: BaseApp
    consumer: Any

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        def refused(cause: str) -> None:
            self.parent_loop.call_soon_threadsafe(self.app.fail, cause)

        consumer_module.AIOKafkaClient = partial(WatchfulClient, self.app.connection, self.app.links)
        consumer_module.Fetcher = partial(ChangelogFetcher, app=self.app)
        consumer_module.GroupCoordinator = partial(PersistentCoordinator, refused=refused)
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer

    async def call_thread(self, fun: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Faust runs two calls at a time, so two that waited for a frozen broker would stop the fetches."""

        async def call() -> Any:
            return await maybe_async(fun(*args, **kwargs))

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), self.thread_loop))

    def __contains__(self, source: TP) -> bool:
        """Whether to fetch from a partition. Faust passes a set, and aiokafka takes an empty one for all."""
        return self.consumer.flow_active and source in self.consumer._active_partitions

    @property
    def member(self) -> Member:
        return self._ensure_consumer()._coordinator.member

    async def is_member(self) -> bool:
        ask = partial(self._ensure_consumer()._coordinator.is_still, self.member)
        return await patiently(partial(self.call_thread, ask))

    def rejoin(self) -> None:
        self.thread_loop.call_soon_threadsafe(self._ensure_consumer()._coordinator.request_rejoin)

    async def changelog_records(self) -> Mapping[TP, list[Any]]:
        consumer = self._ensure_consumer()
        consumer._coordinator.check_errors()  # Faust skips this, and would hang after a group error
        with consumer._subscription.fetch_context():
            return await consumer._fetcher.fetched_records(self, 2, _CHANGELOG_RECORDS)

    def look_again(self) -> None:
        """Records that were fetched while their partition was paused may be wanted now."""
        self.thread_loop.call_soon_threadsafe(self._ensure_consumer()._fetcher.look_again)

    async def starts(
        self, member: Member, sources: list[TP], committed: dict[TP, Position]
    ) -> dict[TP, tuple[Position, int]]:
        """For each partition: where to start, and the first offset that Kafka still has.

        It starts at its committed offset, or else where the worker does. A stale member gets none.
        """
        consumer = self._ensure_consumer()
        subscription, assignment = consumer._subscription, consumer._subscription.subscription.assignment
        starts = committed.copy()
        if self.app.start_time is not None and (new := set(sources) - starts.keys()):
            ends = await consumer.end_offsets(list(new))  # first, so that no record slips in between
            found = await consumer.offsets_for_times(dict.fromkeys(new, int(self.app.start_time * 1000)))
            starts |= {source: Position(at.offset if at else ends[source]) for source, at in found.items()}
        earliest = await consumer.beginning_offsets(sources)
        if not assignment.active or subscription.reassignment_in_progress or member != self.member:
            return {}
        return {
            TP(*source): (starts.get(source, Position(first)), first) for source, first in earliest.items()
        }

    async def ends(self, committed: Mapping[TP, int]) -> tuple[Mapping[TP, int], Mapping[TP, int]]:
        consumer = self._ensure_consumer()
        if not consumer._coordinator:
            raise KafkaConnectionError
        await consumer._coordinator.ensure_coordinator_known()
        sources = consumer.assignment()
        if not sources and not await consumer._client.force_metadata_update():
            raise KafkaConnectionError
        uncommitted = copy.copy(consumer._fetcher)
        uncommitted._isolation_level = READ_UNCOMMITTED
        written = await uncommitted.end_offsets(sources, consumer._request_timeout_ms)
        if all(end <= committed.get(source, end) for source, end in written.items()):
            return written, written
        return written, await consumer.end_offsets(sources)

    # Table recovery calls these three, and an error from one would end the worker.

    async def highwaters(self, *partitions: TP) -> Mapping[TP, int]:
        return await patiently(partial(super().highwaters, *partitions))

    async def earliest_offsets(self, *partitions: TP) -> Mapping[TP, int]:
        return await patiently(partial(super().earliest_offsets, *partitions))

    async def seek_wait(self, partitions: Mapping[TP, int]) -> None:
        await patiently(partial(super().seek_wait, partitions))
