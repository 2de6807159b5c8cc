"""Every topic, and how it is created. docs/reference/topics.md gives their schemas."""

import logging
from collections.abc import Collection
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

from kafka import KafkaAdminClient
from kafka.errors import (
    InvalidPartitionsError,
    LeaderNotAvailableError,
    NoError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from ...core.errors import SkipstreamError
from .connection import Connection

DAY_MS = 24 * 3600 * 1000
_FOR_A_DAY = {"retention.ms": DAY_MS, "segment.ms": DAY_MS}
_COMPACTED = {
    "cleanup.policy": "compact",
    # Kafka compacts closed segments only, so what was deleted needs small ones to leave the disk.
    "segment.bytes": 50 << 20,  # the least that Confluent Cloud takes
}
_TABLE = _COMPACTED | {
    # A worker that was away must still see the deletions that it missed.
    "delete.retention.ms": 365 * DAY_MS,
}
# For topics that hold posts' text: a record that was replaced is to leave the disk within hours.
ERASABLE: dict[str, Any] = {"cleanup.policy": "compact,delete", "max.compaction.lag.ms": DAY_MS // 4}
IN_ONE_ORDER = {"models", "watchlist", "digests", "windows"}
_SAFE_REPLICAS = 3

log = logging.getLogger(__package__)


class TopicSettings(NamedTuple):
    configs: dict[str, Any]
    wide: bool = False  # it has as many partitions as the raw topic; the others have one


TOPICS = {
    "raw": TopicSettings({}, wide=True),
    "labelled": TopicSettings({}, wide=True),
    "feeds": TopicSettings(_COMPACTED),
    "rejected": TopicSettings({}),
    "metrics": TopicSettings(_FOR_A_DAY),
    "models": TopicSettings(_TABLE),
    "review": TopicSettings(ERASABLE),
    "feedback": TopicSettings(ERASABLE | {"retention.ms": -1}),
    "digests": TopicSettings(_FOR_A_DAY),
    "windows": TopicSettings(_TABLE),
    "trends": TopicSettings({"retention.ms": 30 * DAY_MS}),
    "alerts": TopicSettings(ERASABLE | {"retention.ms": 30 * DAY_MS}),
    "watchlist": TopicSettings(_TABLE),
    "deletions": TopicSettings(
        {"cleanup.policy": "compact,delete", "retention.ms": 30 * DAY_MS, "segment.ms": DAY_MS}
    ),
    "notified": TopicSettings(_COMPACTED),
    "shadow": TopicSettings(_FOR_A_DAY),
}


def ensure_topics(connection: Connection, *names: str) -> int:
    """Create those of the named topics that are missing, and return how many partitions the first has.

    No names means all, with raw first. For topics that exist, the client needs no right but Describe.
    """
    names = names or tuple(TOPICS)
    if connection.embedded:
        return connection.partitions if TOPICS[names[0]].wide else 1
    for chosen in connection.input_topic, connection.output_topic:
        if chosen in {f"{connection.prefix}.{name}" for name, topic in TOPICS.items() if not topic.wide}:
            raise SkipstreamError(
                f"{chosen} is skipstream's own, and cannot be the input or the output topic"
            )
    return connection.with_admin(_ensure, names)[names[0]]


def _ensure(admin: KafkaAdminClient, connection: Connection, names: Collection[str]) -> dict[str, int]:
    """Returns each topic's number of partitions."""
    _create_missing(admin, connection, names)
    counts = {name: len(topic["partitions"]) for name, topic in describe(admin, connection, names).items()}
    for name, count in counts.items():
        if not count:  # each broker hears of a new topic in its own time, so this is tried again
            raise LeaderNotAvailableError(connection.topic(name))
        if count > 1 and name in IN_ONE_ORDER:
            raise SkipstreamError(f"{connection.topic(name)} has {count} partitions, and must have one")
    # An output topic that the user named is left as it is, because widening a topic moves its keys.
    if counts.get("labelled", inf) < counts.get("raw", 0) and not connection.output_topic:
        with suppress(InvalidPartitionsError, TopicAuthorizationFailedError):  # another was first; no ACL
            admin.create_partitions({connection.topic("labelled"): counts["raw"]})
    return counts


def _create_missing(admin: KafkaAdminClient, connection: Connection, names: Collection[str]) -> None:
    found = describe(admin, connection, names)
    for name in names:
        if found[name]["error_code"] == TopicAuthorizationFailedError.errno:
            raise SkipstreamError(
                f"Kafka's ACLs do not let this client use {connection.topic(name)}: see `skipstream check`"
            )
    if not (missing := [name for name in names if not found[name]["partitions"]]):
        return
    wanted = {connection.topic(name): each for name, each in new_topics(admin, connection, missing).items()}
    for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
        error = for_code(result["error_code"])
        if error is NoError and result["name"] == connection.input_topic:
            log.warning("created the input topic %s, which did not exist", result["name"])
        elif error.retriable:
            raise error(result["name"])
        elif error not in (NoError, TopicAlreadyExistsError):
            cause = result["error_message"] or error.message
            raise SkipstreamError(f"cannot create {result['name']}: {cause}")


def new_topics(admin: KafkaAdminClient, connection: Connection, names: Collection[str]) -> dict[str, Any]:
    """The arguments of `create_topics` for each."""
    raw = describe(admin, connection, ["raw"])["raw"]["partitions"] if "labelled" in names else []
    width = len(raw) or connection.partitions
    replicas = connection.replication or _default_replicas(admin)
    safety = {"min.insync.replicas": 2} if replicas >= _SAFE_REPLICAS else {}
    return {
        name: {
            "num_partitions": width if TOPICS[name].wide else 1,
            "replication_factor": replicas,
            "configs": {key: str(value) for key, value in (TOPICS[name].configs | safety).items()},
        }
        for name in names
    }


def _default_replicas(admin: KafkaAdminClient) -> int:
    """-1 asks for the cluster's own default. Brokers that are down count too, if Kafka lists them."""
    return _SAFE_REPLICAS if len(admin.describe_cluster()["brokers"]) >= _SAFE_REPLICAS else -1


def topic_ids(admin: KafkaAdminClient, connection: Connection, names: Collection[str]) -> dict[str, str]:
    """By full name. A topic that is made again gets a new id. Missing topics have none, nor has Kafka 2.7."""
    topics = () if connection.embedded else describe(admin, connection, names).values()
    return {t["name"]: str(t["topic_id"]) for t in topics if t["partitions"] and t.get("topic_id")}


def describe(admin: KafkaAdminClient, connection: Connection, names: Collection[str]) -> dict[str, Any]:
    found = {topic["name"]: topic for topic in admin.describe_topics(list(map(connection.topic, names)))}
    return {name: found[connection.topic(name)] for name in names}
