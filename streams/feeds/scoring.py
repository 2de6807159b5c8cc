"""Labelled files through the stream, and the score of what the workers made of them."""

import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ...core.errors import SkipstreamError
from ...core.files import Examples, FileOptions, read_examples
from ...core.training.evaluation import Scores, measure
from ..kafka.connection import Connection
from ..kafka.reader import assign
from ..kafka.topics import ensure_topics
from ..schemas import decode
from ..transport.reader import bulk_consumer
from ..transport.records import raw_timestamp
from ..transport.writer import BulkWriter
from .replay import send


def score(
    connection: Connection,
    paths: Sequence[Path],
    reading: FileOptions,
    rate: float | None,
    report: Callable[[str], object],
) -> Scores:
    """Send labelled files, and measure the workers' labels against theirs."""
    examples = read_examples(paths, reading)
    labels = label_by_stream(connection, examples, rate, report)
    if skipped := labels.count(None):
        report(f"{skipped:,} tweets were skipped as blank or for their language, and are not scored")
    true = [truth for truth, label in zip(examples.labels, labels, strict=True) if label]
    return measure(true, filter(None, labels))


def label_by_stream(
    connection: Connection,
    examples: Examples,
    rate: float | None,
    report: Callable[[str], object],
    patience: float = 60,
) -> list[str | None]:
    """Send the examples, and return the label that the workers gave each: None where they skipped it.

    Ids repeat across files, so a tweet is known by its id and text together. Earlier runs are told apart
    by the timestamp, which a labelled record takes from its raw one.
    """
    ensure_topics(connection, "raw", "labelled")
    keys = list(zip(examples.ids, examples.texts, strict=True))
    waiting, labels = set(keys), {}
    with bulk_consumer(connection) as consumer:
        partitions = assign(consumer, connection.topic("labelled"))
        for partition, end in consumer.end_offsets(partitions).items():
            consumer.seek(partition, end)
        started = int(time.time() * 1000)
        with BulkWriter(connection) as writer:
            send(writer, [examples.tweets], rate)
        report(f"Sent {writer.acknowledged:,} tweets; waiting for the workers")
        deadline = time.monotonic() + patience
        while waiting:
            for record in itertools.chain.from_iterable(consumer.poll(timeout_ms=200).values()):
                is_earlier = raw_timestamp(record) < started
                if not (tweet := decode("labelled", record.value)):
                    continue
                if (key := (tweet.id, tweet.text)) in waiting and not is_earlier:
                    waiting.remove(key)
                    labels[key] = tweet.label
                if is_earlier or key in labels:  # working through a backlog is progress
                    deadline = time.monotonic() + patience
            if waiting and time.monotonic() > deadline:
                raise SkipstreamError(
                    f"{len(waiting):,} tweets did not reach {connection.topic('labelled')} "
                    f"within {patience:g} s: is `skipstream worker` running?"
                )
    return [labels[key] for key in keys]
