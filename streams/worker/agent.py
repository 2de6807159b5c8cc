"""The classifying agent."""

import faust
import numpy as np
import pyarrow as pa

from ...core.batch import batch_of
from ...core.model.labelling import label_batch
from ...core.payloads import Decoded, Fields, decode_batch
from ...core.trends.digester import RecordMetadata
from ..kafka.deletions import Deletions
from ..schemas import EDIT_HEADER
from ..transport.fetch import Batch
from ..transport.records import rows_with_header
from . import metrics
from .app import Observed, WorkerApp
from .output import Output
from .reprocessing import without
from .watch_table import WatchTable


def add_classifier(
    app: WorkerApp, fields: Fields, watch: WatchTable, output: Output, deleted: Deletions | None
) -> None:
    @app.agent(app.batch_topic(app.connection.topic("raw")), name="classify")
    async def classify(stream: faust.StreamT) -> None:
        async for batch in app.batches(stream):
            with metrics.BATCH_SECONDS.time():
                posts, decoded, rows = decode(batch, fields, deleted)
                labelled = label_batch(app.models, posts)
                matched = watch.match(labelled)
                topics = matched.column() if matched else None
                records = output.records(batch, rows, labelled, decoded.kept, topics)
            await output.write(app, batch, decoded, records)
            observed = Observed(metadata_of(batch, rows), labelled, matched, decoded.deletions)
            for observe in app.observers:
                await observe(observed)


def decode(
    batch: Batch, fields: Fields, deleted: Deletions | None
) -> tuple[pa.RecordBatch, Decoded, np.ndarray]:
    """The batch's tweets, what else it held, and the row of the batch that each tweet came from."""
    decoded = decode_batch(batch.values, lambda row: f"{batch.partitions[row]}-{batch.offsets[row]}", fields)
    decoded = decoded if deleted is None else without(deleted, decoded)
    rows = np.arange(len(batch.values)) if decoded.sources is None else np.array(decoded.sources, np.int64)
    posts = batch_of(decoded.tweets)
    decoded.tweets.clear()  # freeing them is cheap while they are still in the processor's cache
    return posts, decoded, rows


def metadata_of(batch: Batch, rows: np.ndarray) -> RecordMetadata:
    edits = rows_with_header(batch.headers, EDIT_HEADER[0])
    return RecordMetadata(
        batch.spans, batch.partitions[rows], batch.offsets[rows], batch.timestamps[rows], edits[rows]
    )
