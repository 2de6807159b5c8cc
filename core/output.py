"""Labels batches of tweets and writes them, in order, as JSON Lines or CSV."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

import msgspec

from .labelling import LabelledBatch, label_tweets
from .model import Model
from .tweet import Labelled, Tweet

_THREADS = 2  # decoding needs the GIL, and can feed no more than this
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Controls but tab and line feed, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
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
            out.write(",".join(Labelled.__struct_fields__).encode("utf-8-sig") + b"\r\n")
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
        row.id, row.text = _inert(row.id), _inert(row.text)
        row.lang, row.created_at = row.lang and _inert(row.lang), row.created_at and _inert(row.created_at)
    table = io.StringIO()
    csv.writer(table).writerows(map(msgspec.structs.astuple, rows))
    return table.getvalue().encode()


def _inert(cell: str) -> str:
    """A cell that neither a spreadsheet nor a terminal acts on."""
    if not cell.isprintable():
        cell = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], cell.replace("\r\n", "\n"))
    return "'" + cell if _FORMULA.match(cell) else cell
