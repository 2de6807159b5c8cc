"""Labels batches of tweets and writes them, in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from ..batch import batch_of
from ..files import FileOptions, Kept, Rows
from ..model import Model
from ..model.labelling import LabelledBatch, label_batch, skip_note
from ..model.toward import label_toward
from ..search.topics import TopicMatcher
from ..search.watchlist import WatchList
from ..text.scanner import scan
from .json_lines import json_lines
from .optional_columns import Matches
from .table import Spool, table_of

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
    counts: list[tuple[int, int, int]] = []  # for each batch: its posts, those skipped, and those blank

    def run(render: Callable[..., Any], take: Callable[[Any], None]) -> None:
        def label_and_render(rows: Rows) -> Any:
            labelled, topics = label_batch(models, rows.posts), None
            counts.append((rows.size, int((labelled.labels < 0).sum()), int(labelled.is_empty.sum())))
            if matcher:
                mentions = matcher.mentions(scan(labelled.tokens.batch, for_matching=True), posts=rows.posts)
                topics = Matches(
                    names, mentions.rows, mentions.topics, label_toward(labelled, mentions).labels
                )
            return render(labelled, rows.kept, topics)

        _in_order(label_and_render, _at_least_one(batches), take)

    def write(lines: memoryview) -> None:
        out.write(lines)
        out.flush()

    if format == "json":
        run(_json_lines, write)
    else:
        file, is_flat = _file_class(format)(out), format == "csv"
        if reading.keeps:
            with TemporaryFile() as waiting:
                spool = Spool(waiting, is_flat)
                run(lambda batch, kept, topics: (table_of(batch, topics, is_flat), kept), spool.add)
                for table in spool:
                    file.write(file.render(table, len(spool.kinds)))
        else:
            run(lambda batch, _, topics: file.render(table_of(batch, topics, is_flat), 0), file.write)
        file.finish()
    posts, skipped, blank = map(sum, zip(*counts, strict=True))
    if skipped:
        reading.report(skip_note(posts, skipped - blank, blank))


def _at_least_one(batches: Iterable[Rows]) -> Iterator[Rows]:
    """A table with no rows still has a header."""
    filled = (rows for rows in batches if rows.size)
    yield next(filled, None) or Rows(batch_of([]))
    yield from filled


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


def _in_order(work: Callable[[Rows], Any], batches: Iterable[Rows], take: Callable[[Any], None]) -> None:
    def work_and_take(rows: Rows, previous: Future[None] | None) -> None:
        result = work(rows)
        if previous:
            previous.result()
        take(result)

    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for rows in batches:
            pending.append(pool.submit(work_and_take, rows, pending[-1] if pending else None))
            while len(pending) > _THREADS + 1 or (len(pending) > 1 and pending[0].done()):
                pending.popleft().result()
        for taken in pending:
            taken.result()
