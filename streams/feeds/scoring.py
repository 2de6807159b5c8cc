"""Labelled files through the stream, and the score of what the workers made of them."""

import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...core.errors import SkipstreamError
from ...core.files import Examples, FileOptions, read_examples
from ...core.labels import LABELS
from ...core.training.evaluation import Scores, measure
from ...core.training.subtasks import SubtaskScore, check_examples, score_subtask, toward_probabilities
from ...core.tweet import Labelled
from ..kafka.connection import Connection
from ..kafka.reader import assign
from ..kafka.topics import ensure_topics
from ..models.registry import Registry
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
    subtask: str | None = None,
) -> Scores | SubtaskScore:
    """Send labelled files, and measure the workers' labels against theirs."""
    examples = read_examples(paths, reading)
    if subtask:
        check_examples(subtask, examples)
    records = label_by_stream(connection, examples, rate, report)
    labels = [record.label for record in records]
    if skipped := labels.count(None):
        report(f"{skipped:,} tweets were skipped as blank or for their language, and are not scored")
    if examples.topics:
        probabilities = _toward_probabilities(connection, records, examples.topics)
        if subtask:
            report("A record has no probabilities toward a topic, so they are from the model that it names")
            return score_subtask(subtask, examples, probabilities)
        labels = list(map(_label_toward, records, examples.topics, probabilities))
    true = [truth for truth, label in zip(examples.labels, labels, strict=True) if label]
    return measure(true, filter(None, labels))


def _toward_probabilities(connection: Connection, records: list[Labelled], topics: list[str]) -> np.ndarray:
    """From the version that labelled each record. They are NaN for a skipped one."""
    probabilities, registry = np.full((len(records), len(LABELS)), np.nan), Registry(connection)
    for version in {record.model for record in records if record.label and record.model}:
        rows = [row for row, record in enumerate(records) if record.label and record.model == version]
        texts, own = [records[row].text for row in rows], [topics[row] for row in rows]
        probabilities[rows] = toward_probabilities(registry.model(version), texts, own)
    return probabilities


def _label_toward(record: Labelled, topic: str, probabilities: np.ndarray) -> str | None:
    """The worker's if it watches a topic of this name, and otherwise what it would have been."""
    return record.label and (record.toward or {}).get(topic, LABELS[probabilities.argmax()])


def label_by_stream(
    connection: Connection,
    examples: Examples,
    rate: float | None,
    report: Callable[[str], object],
    patience: float = 60,
) -> list[Labelled]:
    """Send the examples, and return the record that the workers made of each.

    Ids repeat across files, so a tweet is known by its id and text together. Earlier runs are told apart
    by the timestamp, which a labelled record takes from its raw one.
    """
    ensure_topics(connection, "raw", "labelled")
    keys = list(zip(examples.ids, examples.texts, strict=True))
    waiting, found = set(keys), {}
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
                    found[key] = tweet
                if is_earlier or key in found:  # working through a backlog is progress
                    deadline = time.monotonic() + patience
            if waiting and time.monotonic() > deadline:
                raise SkipstreamError(
                    f"{len(waiting):,} tweets did not reach {connection.topic('labelled')} "
                    f"within {patience:g} s: is `skipstream worker` running?"
                )
    return [found[key] for key in keys]
