"""Ends a finite stream without waiting for the clock."""

import msgspec

from ...core.trends.digest import Digest
from ..kafka.connection import Connection
from ..kafka.reader import assign


def close_windows(connection: Connection) -> None:
    """Have every window published once all that is now in the raw topic is counted. Later tweets are late."""
    with connection.consumer() as consumer:
        sources = assign(consumer, connection.topic("raw"))
        # One at a time: the demo's broker garbles its answer about several.
        ends = {source.partition: consumer.end_offsets([source])[source] for source in sources}
    with connection.producer() as producer:
        value = msgspec.msgpack.encode([Digest(0, None, finish=ends)])
        producer.send(connection.topic("digests"), value, partition=0).get(60)
