"""What the worker's benchmarks share: a broker, real tweets and models."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from skipstream.core.files import read_examples
from skipstream.core.recipes.options import TrainOptions
from skipstream.core.training.train import train
from skipstream.streams.kafka.topics import TOPICS
from tests.streams.cluster import new_connection, running_broker
from tests.support import DATA, ROOT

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
    """A scratch folder, and the address of Apache Kafka."""
    with tempfile.TemporaryDirectory(prefix="skipstream-bench-") as folder, running_broker() as address:
        yield Path(folder), address


@contextmanager
def topics(address, partitions=PARTITIONS):
    connection = new_connection(address, partitions)
    try:
        yield connection
    finally:
        with connection.admin() as admin:
            admin.delete_topics(list(map(connection.topic, TOPICS)))


def start_peer(connection, folder, name, *arguments):
    command = [
        sys.executable,
        "-m",
        "tests.benchmarks.stream_peers",
        name,
        connection.broker,
        connection.prefix,
    ]
    return subprocess.Popen(
        [*command, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT), "SKIPSTREAM_DATA": str(DATA.resolve())},
    )
