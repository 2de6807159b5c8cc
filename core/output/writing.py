"""Labels batches of tweets and writes them, in order."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO, TypeVar

from ..files import FileOptions, Rows
from ..labelling import LabelledBatch, label_tweets
from ..model import Model
from .csv_lines import csv_header, csv_lines
from .table import Spool, table_of

Rendered = TypeVar("Rendered")
_THREADS = 2  # decoding needs the GIL, and can feed no more than this


def write_labelled(
    models: Model | Mapping[str, Model],
    batches: Iterable[Rows],
    out: BinaryIO,
    format: str,
    reading: FileOptions,
) -> None:
    """Write json, csv or parquet, each batch as soon as it is labelled, even while the reader waits.

    Parquet, and CSV with kept columns, wait in a temporary file until all the columns are known.
    """

    def run(render: Callable[[LabelledBatch, Any], Rendered], take: Callable[[Rendered], None]) -> None:
        labelled = (rows for rows in batches if rows.tweets)
        _in_order(lambda rows: render(label_tweets(models, rows.tweets), rows.kept), labelled, take)

    def write(rendered: bytes | memoryview) -> None:
        out.write(rendered)
        out.flush()

    if format == "json":
        run(lambda batch, kept: batch.encoded(source=kept)[0].data, write)
    elif format == "csv" and not reading.keeps:
        header = [csv_header([])]

        def write_rows(rendered: memoryview) -> None:
            out.writelines(header)  # only once there is a row, so that a refused file leaves no output
            header.clear()
            write(rendered)

        run(lambda batch, _: csv_lines(table_of(batch, None), []), write_rows)
        out.writelines(header)
    else:
        with Spool() as spool:
            run(table_of, spool.add)
            _write_spooled(spool, out, format)


def _write_spooled(spool: Spool, out: BinaryIO, format: str) -> None:
    if format == "csv":
        out.write(csv_header(list(spool.kinds)))
        out.writelines(csv_lines(table, list(spool.kinds)) for table in spool)
    else:
        from .parquet import write_parquet

        write_parquet(spool, spool.kinds, out)


def _in_order(
    work: Callable[[Rows], Rendered], batches: Iterable[Rows], take: Callable[[Rendered], None]
) -> None:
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
