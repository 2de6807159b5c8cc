"""Labels batches of tweets and writes them, in order."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa

from ..files import FileOptions, Kept, Rows
from ..model import Model
from ..model.labelling import LabelledBatch, label_batch, skip_note
from ..model.toward import label_toward
from ..search.topics import TopicMatcher
from ..search.watchlist import WatchList
from ..text.scanner import scan
from .json_lines import json_lines
from .optional_columns import Matches
from .spool import Spool
from .table import table_of

Rendered = TypeVar("Rendered")
_THREADS = 2  # decoding needs the GIL, and can feed no more than this


def write_labelled(
    models: Model | Mapping[str, Model],
    batches: Iterable[Rows],
    out: BinaryIO,
    format: str,
    reading: FileOptions,
    watch_list: WatchList | None = None,
) -> None:
    """Write json, csv or parquet. A batch is labelled and passed on at once, even while the reader waits.

    CSV and Parquet with kept columns wait in a temporary file until all the columns are known. Nothing is
    written before there is a row, so a refused file leaves no output.
    """
    matcher, names = (TopicMatcher(watch_list), watch_list.names) if watch_list else (None, [])

    counts: Counter[str] = Counter()
    counting = Lock()

    def label(posts: pa.RecordBatch, kept: Kept | None) -> tuple[LabelledBatch, Kept | None, Matches | None]:
        labelled = label_batch(models, posts)
        with counting:
            counts.update(
                posts=len(posts), skipped=(labelled.labels < 0).sum(), blank=labelled.is_empty.sum()
            )
        if not matcher:
            return labelled, kept, None
        mentions = matcher.mentions(scan(labelled.tokens.batch, for_matching=True), posts=posts)
        toward = label_toward(labelled, mentions).labels
        return labelled, kept, Matches(names, mentions.rows, mentions.topics, toward)

    def run(render: Callable[..., Rendered], take: Callable[[Rendered], None]) -> None:
        columns = ((rows.posts, rows.kept) for rows in batches if rows.size)
        _in_order(lambda posts, kept: render(*label(posts, kept)), columns, take)

    def write(lines: memoryview) -> None:
        out.write(lines)
        out.flush()

    if format == "json":
        run(_json_lines, write)
    elif reading.keeps:
        with Spool() as spool:
            run(table_of, spool.add)
            file = _file_class(format)(out, spool.kinds, bool(matcher))
            for table in spool:
                file.write(file.render(table))
        file.finish()
    else:
        file = _file_class(format)(out, {}, bool(matcher))
        run(lambda batch, _, topics: file.render(table_of(batch, None, topics)), file.write)
        file.finish()
    if counts["skipped"]:
        reading.report(skip_note(counts["posts"], counts["skipped"] - counts["blank"], counts["blank"]))


def _file_class(format: str) -> Any:
    """Imported only if it is needed, for start-up is a large share of most runs."""
    if format == "csv":
        from .csv_file import CsvFile

        return CsvFile
    from .parquet_file import ParquetFile

    return ParquetFile


def _json_lines(batch: LabelledBatch, kept: Kept | None, topics: Matches | None) -> memoryview:
    objects = kept if kept is None or isinstance(kept, list) else kept.to_pylist()
    return json_lines(batch, objects, topics)[0].data


def _in_order(
    work: Callable[..., Rendered], batches: Iterable[tuple], take: Callable[[Rendered], None]
) -> None:
    def work_and_take(arguments: tuple, previous: Future[None] | None) -> None:
        result = work(*arguments)
        if previous:
            previous.result()
        take(result)

    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for arguments in batches:
            pending.append(pool.submit(work_and_take, arguments, pending[-1] if pending else None))
            while len(pending) > _THREADS + 1 or (len(pending) > 1 and pending[0].done()):
                pending.popleft().result()
        for taken in pending:
            taken.result()
