"""Fills a store from files, as a worker and the dashboard would from Kafka."""

from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..files import FileOptions, read_batches
from ..model import Model
from ..model.labelling import label_batch
from ..model.toward import label_toward
from ..payloads import epoch_seconds
from ..recipes.sampling import confidence
from ..search.topics import TopicMatcher
from ..search.watchlist import WatchList
from ..text.scanner import scan
from ..trends.flood_keys import flood_keys
from ..tweet import Deletion
from .periods import LAST_SECOND
from .repeats import Repeats
from .store import ARRIVING, FLOOD_KEYS, Store
from .tables import QUARTER, SKIPPED, UNREAD

_MOST_BATCHES, _MOST_BYTES = 128, 24 << 20  # that wait, after which the older half of them is stored
_MOMENT = pa.timestamp("us", "UTC")


def load(
    store: Store,
    paths: Iterable[Path],
    reading: FileOptions,
    models: Mapping[str, Model],
    watch_list: WatchList,
    zone: tzinfo | None = None,
) -> int:
    """Returns the number of repeats, which are left out. A tweet with no time of its own is put at 0."""
    matcher, names = TopicMatcher(watch_list), pa.array(watch_list.names)
    deletions: list[Deletion] = []
    labelling: deque[tuple[pa.RecordBatch, Future[pa.Table]]] = deque()
    repeats, held = Repeats(store.writer), 0

    def add(count: int) -> None:
        posts, labelled = zip(*(labelling.popleft() for _ in range(count)), strict=True)
        are_new = repeats.are_new(pa.Table.from_batches(posts))
        table = pa.concat_tables([each.result() for each in labelled])
        if are_new.any():
            store.add((table if are_new.all() else table.filter(are_new)).combine_chunks(), from_stream=False)

    with ThreadPoolExecutor(2) as labellers:  # they work while this thread reads and stores
        for batch in read_batches(paths, replace(reading, needs_time=True)):
            deletions += batch.deletions
            if batch.size:
                labelled = labellers.submit(_arriving, batch.posts, models, matcher, names, zone)
                labelling.append((batch.posts, labelled))
                held += batch.posts.nbytes
            if len(labelling) == _MOST_BATCHES or held > _MOST_BYTES:
                add((len(labelling) + 1) // 2)
                held = sum(posts.nbytes for posts, _ in labelling)
        if labelling:
            add(len(labelling))
    store.find_floods()
    store.delete(deletions)
    return repeats.count


def _arriving(
    posts: pa.RecordBatch,
    models: Mapping[str, Model],
    matcher: TopicMatcher,
    names: pa.Array,
    zone: tzinfo | None,
) -> pa.Table:
    labelled, size = label_batch(models, posts), len(posts)
    rows = topics = toward = np.empty(0, np.int64)
    if len(names) > 1:  # the first is all traffic
        mentions = matcher.mentions(scan(labelled.tokens.batch, for_matching=True), posts=posts)
        rows, topics, toward = mentions.rows, mentions.topics, label_toward(labelled, mentions).labels
    offsets = rows.searchsorted(np.arange(size + 1)).astype(np.int32)
    seconds = _seconds(posts["created_at"], zone)
    is_dated = (seconds >= QUARTER) & (seconds < LAST_SECOND)
    skipped, unknown = labelled.labels < 0, pa.nulls(size, pa.string())
    columns = {
        "millis": np.where(is_dated, seconds * 1000, 0).astype(np.int64),
        "origin": unknown,
        "label": np.where(skipped, SKIPPED, labelled.labels).astype(np.int8),
        "confidence": pa.array(confidence(labelled.probabilities).astype(np.float32), mask=skipped),
        "lang": pc.if_else(skipped & ~labelled.is_empty, UNREAD, labelled.languages()),
        "model": unknown,
        "topics": pa.ListArray.from_arrays(offsets, names.take(topics)),
        "toward": pa.ListArray.from_arrays(offsets, np.where(toward < 0, SKIPPED, toward).astype(np.int8)),
        "deleted": np.zeros(size, bool),
    } | dict(zip(FLOOD_KEYS, flood_keys(posts, labelled.tokens, np.zeros(size, np.int64)).T, strict=True))
    return pa.table(dict(zip(posts.column_names, posts.columns, strict=True)) | columns, schema=ARRIVING)


def _seconds(times: pa.StringArray, zone: tzinfo | None) -> np.ndarray:
    try:  # far quicker, if every time is in ISO 8601 and names its zone
        times[:1].cast(_MOMENT)  # Arrow is slow to fail on many
        return times.cast(_MOMENT).cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    except pa.ArrowInvalid:
        return epoch_seconds(times.to_pylist(), zone)
