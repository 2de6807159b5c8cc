"""Labels batches of tweets and writes them, in order, as JSON Lines or CSV."""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

import msgspec

from .inert import cell
from .labelling import LabelledBatch, label_tweets
from .model import Model
from .tweet import Labelled, Tweet

_THREADS = 2  # decoding needs the GIL, and can feed no more than this
_decode_lines = msgspec.json.Decoder(Labelled).decode_lines


def write_labelled(
    models: Model | Mapping[str, Model], batches: Iterable[list[Tweet]], out: BinaryIO, as_csv: bool = False
) -> None:
    """Each batch is written as soon as it is labelled, even while the reader waits for the next."""
    render: Callable[[LabelledBatch], bytes | memoryview] = _csv_rows if as_csv else _json_lines

    def label_and_write(tweets: list[Tweet], previous: Future[None] | None) -> None:
        rendered = render(label_tweets(models, tweets))
        if previous:
            previous.result()
        elif as_csv:
            # Without a byte-order mark, Excel reads UTF-8 as the local code page.
            out.write(",".join(Labelled.__struct_fields__[:-2]).encode("utf-8-sig") + b"\r\n")
        out.write(rendered)
        out.flush()

    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for tweets in batches:
            pending.append(pool.submit(label_and_write, tweets, pending[-1] if pending else None))
            while len(pending) > _THREADS + 1 or (len(pending) > 1 and pending[0].done()):
                pending.popleft().result()
        for written in pending:
            written.result()


def _json_lines(batch: LabelledBatch) -> memoryview:
    return batch.encoded()[0].data


def _csv_rows(batch: LabelledBatch) -> bytes:
    rows = _decode_lines(_json_lines(batch))
    for row in rows:
        row.id, row.text = cell(row.id), cell(row.text)
        row.lang, row.created_at = row.lang and cell(row.lang), row.created_at and cell(row.created_at)
    table = io.StringIO()
    csv.writer(table).writerows(msgspec.structs.astuple(row)[:-2] for row in rows)
    return table.getvalue().encode()
