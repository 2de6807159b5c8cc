"""Writing a raw batch's labelled tweets and its rejections."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.batch import to_texts
from ...core.errors import SkipstreamError
from ...core.model.labelling import LabelledBatch
from ...core.output.json_lines import json_lines
from ...core.output.optional_columns import Column, Matches
from ...core.payloads import MAX_PAYLOAD_BYTES, Decoded, Rejection
from ...lexicons.native.compiled import kernel
from ..kafka.connection import Connection
from ..kafka.settings import DEFAULT_MESSAGE_BYTES, LEAST_MESSAGE_BYTES, read_configs
from ..kafka.topics import ensure_topics
from ..transport.app import BatchApp
from ..transport.fetch import Batch
from ..transport.records import (
    FRAMING_BYTES,
    MAX_BATCH_BYTES,
    OFFSET_HEADER,
    TIMESTAMP_HEADER,
    RecordBatch,
    Spans,
    add_headers,
    encode_batches,
    record_size,
    with_numbers,
)
from . import metrics

MAX_REJECTED_BYTES = 900_000  # of the original; the rest is cut
# Retention counts from a record's timestamp, and Kafka refuses one that is over an hour ahead.
MAX_BEHIND_MS, MAX_AHEAD_MS = 600_000, 1_800_000
_ADDED_BYTES = 90  # at most, by our own two headers
_MAX_FACT_BYTES = 300


class Target(NamedTuple):
    """A topic that workers write to, and what it will take."""

    name: str
    partitions: int = 1
    max_bytes: int = MAX_BATCH_BYTES  # of one batch's records
    compression: str = "none"

    def batches(
        self, keys: Spans, values: Spans, timestamps: np.ndarray, headers: Spans, raw_partitions: np.ndarray
    ) -> Iterator[RecordBatch]:
        partitions = raw_partitions % self.partitions
        return encode_batches(keys, values, timestamps, self.compression, headers, self.max_bytes, partitions)


def describe_target(connection: Connection, name: str, compression: str) -> Target:
    topic, partitions = connection.topic(name), ensure_topics(connection, name)
    configs = {} if connection.embedded else connection.with_admin(read_configs, [name])[name]
    if (limit := int(configs.get("max.message.bytes", DEFAULT_MESSAGE_BYTES))) < LEAST_MESSAGE_BYTES:
        raise SkipstreamError(
            f"max.message.bytes of {topic} is {limit}: make it {LEAST_MESSAGE_BYTES} or more"
        )
    room = limit - limit // 128 - 128  # for the batch's header, and for what compression may add
    return Target(topic, partitions, min(room, MAX_BATCH_BYTES), compression)


class Records(NamedTuple):
    """One for each tweet that fits in the labelled topic."""

    keys: Spans
    values: Spans
    timestamps: np.ndarray
    headers: Spans
    raw_partitions: np.ndarray
    labels: np.ndarray  # with -1 for a foreign tweet, and -2 for a blank one
    raw_timestamps: np.ndarray
    too_large: list[Rejection]


class Output(NamedTuple):
    labelled: Target
    rejected: Target

    def records(
        self, batch: Batch, rows: np.ndarray, labelled: LabelledBatch, source: Column, topics: Matches | None
    ) -> Records:
        """Each tweet's id and JSON, with the timestamp and the headers of its row of the raw batch."""
        keys = Spans(*to_texts(labelled.posts["id"]))
        lines, ends = json_lines(labelled, source, topics)
        values = Spans(lines, np.concatenate(([0], ends))[:-1], ends - 1)
        raw, headers = batch.timestamps[rows], batch.headers.take(rows)
        timestamps, untimely, fit = np.empty((3, len(rows)), np.int64)
        now, room, too_large = int(time.time() * 1000), self.labelled.max_bytes - _ADDED_BYTES, []
        misfits, strays = _check(keys, values, headers, rows, raw, now, room, timestamps, untimely, fit)
        kept: np.ndarray | slice = slice(None)
        if misfits:
            kept = fit > 0
            detail = f"labelled, and with its headers, it is too large for {self.labelled.name}"
            too_large = [Rejection(row, "too_large", detail) for row in np.unique(rows[fit == 0]).tolist()]
            keys, values, headers = keys.take(kept), values.take(kept), headers.take(kept)
        if strays:
            headers = with_numbers(headers, TIMESTAMP_HEADER, untimely[kept])
        if topics is not None:
            headers = with_numbers(headers, OFFSET_HEADER, batch.offsets[rows][kept])
        partitions, labels = batch.partitions[rows][kept], (labelled.labels - labelled.is_empty)[kept]
        return Records(keys, values, timestamps[kept], headers, partitions, labels, raw[kept], too_large)

    async def write(self, app: BatchApp, batch: Batch, decoded: Decoded, records: Records) -> None:
        rejections, send = decoded.rejected + records.too_large, app.consumer.send_batches
        metrics.count_input(len(batch.values), rejections, decoded.notices)
        if len(records.labels):
            delivery = await send(self.labelled.name, self.labelled.batches(*records[:5]))
            metrics.count_output_on(delivery, records.labels, records.raw_timestamps)
        if rejections:
            target = self.rejected
            await send(target.name, target.batches(*_rejected_records(batch, rejections, target.max_bytes)))


@kernel
def _check(
    keys: Spans,
    values: Spans,
    headers: Spans,
    rows: np.ndarray,
    raw_timestamps: np.ndarray,
    now: int,
    room: int,
    timestamps: np.ndarray,
    untimely: np.ndarray,
    fit: np.ndarray,
) -> tuple[int, int]:
    """Fill `timestamps`, `untimely` and `fit`. Returns how many do not fit, and how many are untimely.

    An untimely record is stamped `now`, and `untimely` keeps its raw timestamp. For the rest that is -1.
    """
    misfits = strays = first = stop = 0
    for tweet in range(len(rows)):
        if tweet == stop:  # the first of a message's posts
            first = stop
            while stop < len(rows) and rows[stop] == rows[first]:
                stop += 1
        # Each gets a copy of the message's headers, and that must not fill the memory.
        copied = (headers.ends[tweet] - headers.starts[tweet]) * (stop - first)
        fit[tweet] = record_size(keys, values, headers, tweet) <= room and copied <= MAX_PAYLOAD_BYTES
        raw = raw_timestamps[tweet]
        is_timely = now - MAX_BEHIND_MS <= raw <= now + MAX_AHEAD_MS
        timestamps[tweet], untimely[tweet] = (raw, -1) if is_timely else (now, raw)
        misfits, strays = misfits + 1 - fit[tweet], strays + (not is_timely)
    return misfits, strays


def _rejected_records(
    batch: Batch, rejections: list[Rejection], max_bytes: int
) -> tuple[Spans, Spans, np.ndarray, Spans, np.ndarray]:
    records = [_rejected_record(batch, rejection, max_bytes) for rejection in rejections]
    keys, values, headers = map(Spans.of, zip(*records, strict=True))
    rows = [rejection.source for rejection in rejections]
    nulls = batch.values.sizes[rows] < 0
    values = values._replace(starts=values.starts + nulls)  # a length of -1 stands for null
    return keys, values, np.full(len(records), int(time.time() * 1000)), headers, batch.partitions[rows]


def _rejected_record(batch: Batch, rejection: Rejection, max_bytes: int) -> tuple[bytes, bytes, bytes]:
    row = rejection.source
    facts = {
        "reason": rejection.reason,
        "detail": rejection.detail,
        "partition": batch.partitions[row],
        "offset": batch.offsets[row],
        "size": max(batch.values.sizes[row], 0),
    }
    added = {name: str(fact).encode(errors="replace")[:_MAX_FACT_BYTES] for name, fact in facts.items()}
    own = batch.headers.buffer[batch.headers.starts[row] : batch.headers.ends[row]]
    headers = add_headers(own.tobytes() if len(own) < max_bytes // 4 else b"\0", added)
    key = f"{batch.partitions[row]}:{batch.offsets[row]}".encode()
    room = min(max_bytes - FRAMING_BYTES - len(key) - len(headers), MAX_REJECTED_BYTES)
    return key, (batch.values[row] or b"")[:room], headers
