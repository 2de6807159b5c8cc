"""The classifying agent."""

import faust
import numpy as np

from ...core.labelling import label_tweets
from ...core.payloads import Decoded, Fields, decode_batch
from ...core.trends.digester import Source
from ..batching.fetch import Batch
from ..seen import Seen
from ..trends.following import WatchTable
from . import metrics
from .app import WorkerApp
from .output import Output


def add_classifier(app: WorkerApp, fields: Fields, watch: WatchTable, output: Output) -> None:
    @app.agent(app.batch_topic(app.connection.topic("raw")), name="classify")
    async def classify(stream: faust.StreamT) -> None:
        async for batch in app.batches(stream):
            with metrics.BATCH_SECONDS.time():
                decoded, rows = decode(batch, fields)
                labelled = label_tweets(app.models, decoded.tweets)
                matched = watch.match(labelled)
                topics = matched.column() if matched else None
                records = output.records(batch, rows, labelled, decoded.kept, topics)
            await output.write(app, batch, decoded, records)
            source = Source(batch.spans, batch.partitions[rows], batch.offsets[rows], batch.timestamps[rows])
            seen = Seen(source, labelled, matched, decoded.deletions)
            for observe in app.observers:
                await observe(seen)


def decode(batch: Batch, fields: Fields) -> tuple[Decoded, np.ndarray]:
    """The batch's tweets, and the row of the batch that each came from."""
    longest = int(batch.sizes.max(initial=0))
    decoded = decode_batch(
        batch.values, lambda row: f"{batch.partitions[row]}-{batch.offsets[row]}", fields, longest
    )
    rows = np.arange(len(batch.values)) if decoded.sources is None else np.array(decoded.sources, np.int64)
    return decoded, rows
