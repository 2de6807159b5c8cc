"""Every topic, and how it is created. docs/topics.md gives their schemas."""

from contextlib import suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient
from kafka.errors import InvalidPartitionsError, NoError, TopicAlreadyExistsError, for_code

from ...core.errors import SkipstreamError
from .connection import Connection

_DAY_MS = 24 * 3600 * 1000
_FOR_A_DAY = {"retention.ms": _DAY_MS, "segment.ms": _DAY_MS}
_TABLE = {
    "cleanup.policy": "compact",
    # Kafka compacts closed segments only, so what was deleted needs small ones to leave the disk.
    "segment.bytes": 32 << 20,
    "min.cleanable.dirty.ratio": 0.1,
    # A worker that was away must still see the deletions that it missed.
    "delete.retention.ms": 365 * _DAY_MS,
}


class Topic(NamedTuple):
    configs: dict[str, Any]
    wide: bool = False  # as many partitions as the raw topic, where the others have one


TOPICS = {
    "raw": Topic({}, wide=True),
    "labelled": Topic({}, wide=True),
    "feeds": Topic({"cleanup.policy": "compact", "segment.ms": _DAY_MS // 24}),
    "rejected": Topic({}),
    "metrics": Topic(_FOR_A_DAY),
    "models": Topic(_TABLE),
    "review": Topic({}),
    "feedback": Topic({"retention.ms": -1}),
    "digests": Topic(_FOR_A_DAY),
    "windows": Topic(_TABLE),
    "trends": Topic({"retention.ms": 30 * _DAY_MS}),
    "alerts": Topic({"retention.ms": 30 * _DAY_MS}),
    "watchlist": Topic(_TABLE),
    "deletions": Topic({"cleanup.policy": "compact", "segment.ms": _DAY_MS}),
    "shadow": Topic(_FOR_A_DAY),
}


def ensure_topics(connection: Connection) -> int:
    """Create the topics that are missing, and return how many partitions the raw topic has."""
    if connection.embedded:
        return connection.partitions
    raw, labelled, models = map(connection.topic, ("raw", "labelled", "models"))
    with connection.admin() as admin:
        existing = set(admin.list_topics())
        width = _partition_counts(admin, [raw])[raw] if raw in existing else connection.partitions
        missing = {
            connection.topic(name): {
                "num_partitions": width if topic.wide else 1,
                "configs": {key: str(value) for key, value in topic.configs.items()},
            }
            for name, topic in TOPICS.items()
            if connection.topic(name) not in existing
        }
        if missing:
            _create(admin, missing)
        counts = _partition_counts(admin, [raw, labelled, models])
        if counts[models] != 1:
            raise SkipstreamError(f"{models} has {counts[models]} partitions, and must have one")
        if counts[labelled] < counts[raw]:
            with suppress(InvalidPartitionsError):  # another process has just widened it
                admin.create_partitions({labelled: counts[raw]})
        return counts[raw]


def _create(admin: KafkaAdminClient, topics: dict[str, Any]) -> None:
    for result in admin.create_topics(topics, raise_errors=False)["topics"]:
        error = for_code(result["error_code"])
        if error not in (NoError, TopicAlreadyExistsError):
            raise SkipstreamError(
                f"cannot create {result['name']}: {result['error_message'] or error.message}"
            )
    admin.wait_for_topics(list(topics), timeout_ms=60_000)


def _partition_counts(admin: KafkaAdminClient, topics: list[str]) -> dict[str, int]:
    return {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(topics)}
