"""Ends a finite stream without waiting for the clock."""

import msgspec

from ...core.trends.digest import Digest
from ..kafka.connection import Connection
from ..kafka.reader import assign, end_offsets


def close_windows(connection: Connection) -> None:
    """Have every window published once all that is now in the raw topic is counted. Later tweets are late."""
    with connection.consumer() as consumer:
        sources = assign(consumer, connection.topic("raw"))
        ends = {source.partition: end for source, end in end_offsets(consumer, sources).items()}
    with connection.producer() as producer:
        value = msgspec.msgpack.encode([Digest(0, None, finish=ends)])
        producer.send(connection.topic("digests"), value, partition=0).get(60)
