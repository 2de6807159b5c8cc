"""Two requests of KIP-447, which aiokafka lacks. https://kafka.apache.org/protocol gives their layouts.

With them the group itself fences a worker that has lost its partitions. They need Kafka 2.5.
"""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from aiokafka import errors
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)
from faust.types import TP

_TEXT, _TAGS = CompactString("utf-8"), ("tags", TaggedFields)
_ERROR, _PARTITION, _THROTTLE = ("error_code", Int16), ("partition", Int32), ("throttle_time_ms", Int32)
_OFFSET = _PARTITION, ("offset", Int64), ("leader_epoch", Int32), ("metadata", _TEXT)


def _topics(partitions: Any) -> CompactArray:
    return CompactArray(("topic", _TEXT), ("partitions", partitions), _TAGS)


def by_topic(items: Mapping[TP, Any]) -> list[tuple[str, list[Any]]]:
    groups = groupby(sorted(items), lambda source: source.topic)
    return [(topic, [items[source] for source in sources]) for topic, sources in groups]


class _Request:
    """One version of a request, in the place of aiokafka's choice among several."""

    def prepare(self: Any, versions: Mapping[int, tuple[int, int]]) -> Any:
        if versions.get(self.API_KEY, (0, 0))[1] < self.API_VERSION:
            raise errors.IncompatibleBrokerVersion("--exactly-once needs Kafka 2.5 or later")
        return self


class _Committed(Response):
    API_KEY, API_VERSION = 28, 3
    SCHEMA = Schema(_THROTTLE, ("errors", _topics(CompactArray(_PARTITION, _ERROR, _TAGS))), _TAGS)


class CommitAsMember(_Request, RequestStruct):
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 28, 3, True, _Committed
    SCHEMA = Schema(
        ("transactional_id", _TEXT),
        ("group_id", _TEXT),
        ("producer_id", Int64),
        ("producer_epoch", Int16),
        ("generation_id", Int32),
        ("member_id", _TEXT),
        ("group_instance_id", _TEXT),
        ("topics", _topics(CompactArray(*_OFFSET, _TAGS))),
        _TAGS,
    )


class _StableOffsets(Response):
    API_KEY, API_VERSION = 9, 7
    SCHEMA = Schema(_THROTTLE, ("topics", _topics(CompactArray(*_OFFSET, _ERROR, _TAGS))), _ERROR, _TAGS)


class _FetchStable(_Request, RequestStruct):
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 9, 7, True, _StableOffsets
    SCHEMA = Schema(
        ("group_id", _TEXT), ("topics", _topics(CompactArray(Int32))), ("require_stable", Boolean), _TAGS
    )


async def stable_offsets(coordinator: Any, sources: list[TP]) -> dict[TP, int]:
    """The group's committed offsets. Raises KafkaError while an open transaction may still move one."""
    topics: list[tuple] = [
        (*topic, {}) for topic in by_topic({source: source.partition for source in sources})
    ]
    await coordinator.ensure_coordinator_known()
    response = await coordinator._send_req(_FetchStable(coordinator.group_id, topics, True, {}))
    rows = {TP(topic, row[0]): row for topic, rows, _ in response.topics for row in rows}
    if code := max([row[4] for row in rows.values()], default=0):
        raise errors.for_code(code)
    return {source: row[1] for source, row in rows.items() if row[1] >= 0}
