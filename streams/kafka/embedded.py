"""The demo's broker: the in-process cluster of the librdkafka in confluent-kafka's wheel.

It needs no Java and listens on loopback. It is not Apache Kafka: it compacts nothing, carries one worker,
and keeps only the newest PARTITION_BYTES of a partition, so a producer must pace itself by what was consumed.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import cimpl

from ...core.errors import SkipstreamError
from .connection import Connection
from .topics import TOPICS

PARTITION_BYTES = 5 << 20
_PRODUCER = 0


class _Handle(ctypes.c_void_p):
    """A subclass, because ctypes would turn a plain pointer into an int and pass it on as 32 bits."""


def _librdkafka() -> ctypes.CDLL:
    # A look-up in the extension module also searches the library it links, wherever the wheel keeps that.
    library = ctypes.CDLL(cimpl.__file__)
    for function in (library.rd_kafka_conf_new, library.rd_kafka_new, library.rd_kafka_mock_cluster_new):
        function.restype = _Handle
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    return library


@contextmanager
def embedded_broker(prefix: str = "tweets", partitions: int = 1) -> Iterator[Connection]:
    """Run the broker, with every topic made, for as long as the block lasts."""
    library = _librdkafka()
    error = ctypes.create_string_buffer(512)
    error_size = ctypes.c_size_t(len(error))
    settings = library.rd_kafka_conf_new()
    library.rd_kafka_conf_set(settings, b"log_level", b"2", error, error_size)
    client = library.rd_kafka_new(_PRODUCER, settings, error, error_size)
    cluster = client and library.rd_kafka_mock_cluster_new(client, 1)
    if not cluster:
        raise SkipstreamError(f"the embedded broker could not start: {error.value.decode() or 'no loopback'}")
    try:
        library.rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0)
        address = library.rd_kafka_mock_cluster_bootstraps(cluster).decode()
        connection = Connection(address, prefix, partitions, embedded=True)
        for name, topic in TOPICS.items():
            width = partitions if topic.wide else 1
            library.rd_kafka_mock_topic_create(cluster, connection.topic(name).encode(), width, 1)
        yield connection
    finally:
        library.rd_kafka_mock_cluster_destroy(cluster)
        library.rd_kafka_destroy(client)
