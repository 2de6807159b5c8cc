"""The classifying agent."""

import time

import faust
import numpy as np

from ...core.labelling import label_tweets
from ...core.payloads import Decoded, Fields, decode_batch
from ..batching.fetch import Batch
from ..review.queue import ReviewQueue
from ..seen import Seen
from . import metrics
from .app import WorkerApp
from .output import Output


def add_classifier(app: WorkerApp, fields: Fields, output: Output) -> None:
    @app.agent(app.batch_topic(app.connection.topic("raw")), name="classify")
    async def classify(stream: faust.StreamT) -> None:
        async for batch in app.batches(stream):
            with metrics.BATCH_SECONDS.time():
                decoded, rows = decode(batch, fields)
                labelled = label_tweets(app.models, decoded.tweets)
                topics = None
                records = output.records(batch, rows, labelled, decoded.kept, topics)
            await output.write(app, batch, decoded, records)
            offsets, timestamps = batch.offsets[rows], batch.timestamps[rows]
            seen = Seen(
                batch.partition,
                batch.start,
                batch.end,
                offsets,
                timestamps,
                labelled,
                app.models,
                decoded.deletions,
            )
            for observe in app.observers:
                await observe(seen)


def decode(batch: Batch, fields: Fields) -> tuple[Decoded, np.ndarray]:
    """The batch's tweets, and the row of the batch that each came from."""
    longest = int(batch.sizes.max(initial=0))
    decoded = decode_batch(
        batch.values, lambda row: f"{batch.partition}-{batch.offsets[row]}", fields, longest
    )
    rows = np.arange(len(batch.values)) if decoded.sources is None else np.array(decoded.sources, np.int64)
    return decoded, rows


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
