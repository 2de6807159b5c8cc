"""A topic that workers write to, and what it will take."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from kafka.admin import ConfigResource

from ...core.errors import SkipstreamError
from ..kafka.connection import Connection, patiently
from ..kafka.topics import ensure_topics
from ..transport.records import MAX_BATCH_BYTES, RecordBatch, Spans, encode_batches

MIN_MESSAGE_BYTES = 1000
_KAFKAS_DEFAULT = 2**20


class Target(NamedTuple):
    name: str
    partitions: int = 1
    max_bytes: int = MAX_BATCH_BYTES  # of one batch's records
    compression: str = "none"

    def batches(
        self, keys: Spans, values: Spans, timestamps: np.ndarray, headers: Spans, raw_partitions: np.ndarray
    ) -> Iterator[RecordBatch]:
        partitions = raw_partitions % self.partitions
        return encode_batches(keys, values, timestamps, self.compression, headers, self.max_bytes, partitions)


def describe_target(connection: Connection, name: str, compression: str) -> Target:
    topic, partitions = connection.topic(name), ensure_topics(connection, name)
    limit = _KAFKAS_DEFAULT if connection.embedded else patiently(lambda: _message_limit(connection, topic))
    if limit < MIN_MESSAGE_BYTES:
        raise SkipstreamError(f"max.message.bytes of {topic} is {limit}: make it {MIN_MESSAGE_BYTES} or more")
    room = limit - limit // 128 - 128  # for the batch's header, and for what compression may add
    return Target(topic, partitions, min(room, MAX_BATCH_BYTES), compression)


def _message_limit(connection: Connection, topic: str) -> int:
    """Kafka tells nothing to a client without the right to DescribeConfigs."""
    wanted = ConfigResource("topic", topic, ["max.message.bytes"])
    with connection.admin() as admin:
        configs = admin.describe_configs([wanted], config_filter="all")["topic"][topic]
    return int(configs["max.message.bytes"]["value"]) if configs else _KAFKAS_DEFAULT
