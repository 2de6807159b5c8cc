"""The classifying agent."""

import time
from collections.abc import Mapping

import faust
import numpy as np

from ...core.labelling import LabelledBatch, label_tweets
from ...core.model import Model
from ...core.payloads import Decoded, Rejection, decode_batch
from ...core.text.batch import pack
from ..batching.fetch import Batch
from ..kafka.records import RecordBatch, Spans, encode_batches
from ..review.queue import ReviewQueue
from ..seen import Seen
from . import metrics
from .app import WorkerApp

MAX_REJECTED_BYTES = 900_000  # of the original; the rest is cut, so that the rejection fits in a request
MAX_AHEAD_SECONDS = 1800  # Kafka refuses a record dated over an hour ahead, unless its topic is set otherwise


def add_classifier(app: WorkerApp, compression: str) -> None:
    topic = app.connection.topic

    @app.agent(app.batch_topic(topic("raw")), name="classify")
    async def classify(stream: faust.StreamT) -> None:
        async for batch in app.batches(stream):
            with metrics.BATCH_SECONDS.time():
                decoded, seen = label_batch(app.models, batch)
                output = encode_output(seen.labelled, seen.timestamps, compression)
            metrics.count_input(len(batch.values), decoded)
            for records in output:
                delivery = await app.producer.send_batch(topic("labelled"), batch.partition, records)
            if output:
                metrics.count_output_on(delivery, seen.labelled.labels, seen.timestamps)
            for rejection in decoded.rejected:
                key, value, headers = _rejected_record(batch, rejection)
                await app.producer.send(topic("rejected"), key, value, None, None, headers)
            for observe in app.observers:
                await observe(seen)


def add_reviews(app: WorkerApp, queue: ReviewQueue) -> None:
    """Workers split the hourly budget as they split the partitions."""

    async def offer(seen: Seen) -> None:
        queue.offer(seen.labelled)

    async def send_due() -> None:
        for key, value in queue.due(time.time(), min(1, len(app.lag) / app.partitions)):
            await app.producer.send(app.connection.topic("review"), key, value, None, None, None)
            metrics.REVIEWS.inc()

    app.observers.append(offer)
    app.before_commit.append(send_due)


def label_batch(models: Mapping[str, Model], batch: Batch) -> tuple[Decoded, Seen]:
    decoded = decode_batch(batch.values, lambda index: f"{batch.partition}-{batch.offsets[index]}")
    rows = slice(None) if decoded.sources is None else np.array(decoded.sources, np.int64)
    labelled = label_tweets(models, decoded.tweets)
    offsets, timestamps = batch.offsets[rows], batch.timestamps[rows]
    return decoded, Seen(batch.partition, batch.end, offsets, timestamps, labelled, models)


def encode_output(labelled: LabelledBatch, timestamps: np.ndarray, compression: str) -> list[RecordBatch]:
    """A record for each tweet: its id, its JSON, and the timestamp of its raw record."""
    ids = Spans(*pack([tweet.id for tweet in labelled.tweets]))
    lines, ends = labelled.encoded()
    values = Spans(lines, np.concatenate(([0], ends))[:-1], ends - 1)
    latest = int((time.time() + MAX_AHEAD_SECONDS) * 1000)
    return list(encode_batches(ids, values, np.minimum(timestamps, latest), compression))


def _rejected_record(batch: Batch, rejection: Rejection) -> tuple[bytes, bytes | None, dict[str, bytes]]:
    original, offset = batch.values[rejection.source], batch.offsets[rejection.source]
    facts = {
        "reason": rejection.reason,
        "detail": rejection.detail,
        "partition": batch.partition,
        "offset": offset,
        "size": len(original or b""),
    }
    headers = {name: str(fact).encode(errors="replace") for name, fact in facts.items()}
    return f"{batch.partition}:{offset}".encode(), original and original[:MAX_REJECTED_BYTES], headers
