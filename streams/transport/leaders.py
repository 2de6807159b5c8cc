"""One fetch from the broker that leads some partitions, and what to do about each answer."""

import logging
from collections.abc import Callable, Mapping
from typing import NamedTuple

from aiokafka import TopicPartition, errors
from aiokafka.protocol.offset import OffsetRequest, OffsetResetStrategy

from .client import FETCHES, REFUSALS, WatchfulClient
from .fetch import Fetch
from .unpacking import Stretch
from .wire import BatchFetch

Offsets = Mapping[TopicPartition, int]

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    fetches: list[Fetch]
    ends: dict[TopicPartition, int]  # how far each partition can be read
    moves: dict[TopicPartition, int]  # where to go on, in those that lack the offset that was asked for


class LeaderReader:
    def __init__(self, client: WatchfulClient, wait_ms: int) -> None:
        """`wait_ms` is how long a broker may hold a fetch for which it has no record."""
        self._client, self._wait_ms = client, wait_ms

    async def fetch(
        self, node: int, asked: Offsets, is_current: Callable[[TopicPartition, int], bool]
    ) -> Outcome:
        """After a passing fault, the outcome lacks the partitions that it touched.

        `is_current` says whether an offset is still wanted once the broker has answered.
        """
        outcome = Outcome([], {}, {})
        try:
            await self._fetch(node, asked, is_current, outcome)
        except REFUSALS:
            raise
        except errors.KafkaError as error:
            log.warning("cannot fetch from broker %s: %r", node, error)
            self._client.force_metadata_update()
        return outcome

    async def _fetch(
        self, node: int, asked: Offsets, is_current: Callable[[TopicPartition, int], bool], outcome: Outcome
    ) -> None:
        fetched = await self._client.send(node, BatchFetch(asked, self._wait_ms), group=FETCHES)
        for topic, partition, code, *_ in (answer for answer in fetched.answers if answer.error):
            source, kind = TopicPartition(topic, partition), errors.for_code(code)
            if kind in REFUSALS:
                raise kind(topic)
            if kind is errors.OffsetOutOfRangeError:
                outcome.moves[source] = await self._earliest(node, source)
            else:
                log.warning("cannot fetch %s, partition %d: %s", *source, kind.__name__)
                self._client.force_metadata_update()
        topics: dict[str, tuple[list[Stretch], dict[int, list[tuple[int, int]]]]] = {}
        for topic, partition, code, readable_end, aborted, start, end in fetched.answers:
            if code:
                continue
            outcome.ends[source := TopicPartition(topic, partition)] = readable_end
            if start < end and is_current(source, asked[source]):
                stretches, transactions = topics.setdefault(topic, ([], {}))
                stretches.append(Stretch(partition, asked[source], start, end))
                transactions[partition] = aborted
        fetches = (Fetch(topic, fetched.response, *parts) for topic, parts in topics.items())
        outcome.fetches.extend(fetch for fetch in fetches if fetch.spans)  # else only a large batch's start

    async def _earliest(self, node: int, source: TopicPartition) -> int:
        request = OffsetRequest(-1, 0, [(source.topic, [(source.partition, OffsetResetStrategy.EARLIEST)])])
        ((_, ((_, code, _, offset, *_),)),) = (await self._client.send(node, request, group=FETCHES)).topics
        if code:
            raise errors.for_code(code)(source.topic)
        return offset
