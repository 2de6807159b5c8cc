"""The requests that aiokafka lacks, or has only in old versions, from kafka-python's protocol layer."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from aiokafka import errors
from aiokafka.protocol.api import RequestStruct
from aiokafka.protocol.types import Schema


class Request(RequestStruct):
    """A message of kafka-python's, in the shape that aiokafka's connections send."""

    API_KEY, API_VERSION, SCHEMA = 0, 0, Schema()
    FLEXIBLE_VERSION: bool = False
    RESPONSE_TYPE: Any = None

    def __init__(self, message: Any, responses: Any, oldest: int, newest: int) -> None:
        """It is sent in the newest version that the broker has. `responses[version]` decodes the answer."""
        self._message, self._responses, self._oldest, self._newest = message, responses, oldest, newest

    def prepare(self, versions: Mapping[int, tuple[int, int]]) -> Self:
        message, prepared = self._message, copy.copy(self)
        version = min(versions.get(message.API_KEY, (-1, -1))[1], self._newest)
        if version < self._oldest:
            raise errors.IncompatibleBrokerVersion(f"Kafka lacks version {self._oldest} of {message.name}")
        prepared.API_KEY, prepared.API_VERSION = message.API_KEY, version
        prepared.FLEXIBLE_VERSION = message.flexible_version_q(version)
        prepared.RESPONSE_TYPE = self._responses[version]
        return prepared

    def encode(self) -> bytes:
        return self._message.encode(self.API_VERSION)


def by_topic(rows: Mapping[Any, Any]) -> list[tuple[str, list[Any]]]:
    """A row for each topic and partition, grouped as requests list them."""
    topics: dict[str, list[Any]] = {}
    for (topic, _), row in rows.items():
        topics.setdefault(topic, []).append(row)
    return list(topics.items())
