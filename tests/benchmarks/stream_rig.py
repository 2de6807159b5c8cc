"""What the worker's benchmarks share: a broker, real tweets, and ways to watch a process."""

import os
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from skipstream.core.options import TrainOptions
from skipstream.core.training import train
from skipstream.core.tweets.files import read_examples
from skipstream.streams.brokers.apache import ApacheKafka
from skipstream.streams.kafka.topics import TOPICS
from tests.streams.cluster import new_connection
from tests.support import DATA

PARTITIONS = 6


@cache
def real_texts():
    return read_examples([DATA / "semeval" / "twitter-2016test-A.tsv"]).texts


@cache
def trained(recipe):
    examples = read_examples([DATA / "semeval" / "twitter-2013train-A.tsv"])
    return train(examples.texts, examples.labels, TrainOptions(recipe=recipe))


@contextmanager
def kafka():
    """A scratch folder, and the address of $SKIPSTREAM_TEST_BROKER or else of a new Apache Kafka."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="skipstream-bench-")))
        settings = {"log.segment.delete.delay.ms": "0"}
        address = os.environ.get("SKIPSTREAM_TEST_BROKER")
        yield folder, address or stack.enter_context(ApacheKafka(folder / "kafka", settings=settings)).address


@contextmanager
def topics(address):
    connection = new_connection(address, PARTITIONS)
    try:
        yield connection
    finally:
        with connection.admin() as admin:
            admin.delete_topics(list(map(connection.topic, TOPICS)))
