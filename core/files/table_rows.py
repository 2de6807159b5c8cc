"""Reads CSV, TSV and plain text. A stretch is handled column by column, so that most loops run in C."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, repeat
from typing import Any

from ..payloads.fields import NotATweet, checked_tweet, from_twitter_time
from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH, MAX_TEXT_LENGTH, Tweet
from . import semeval
from .rows import Rows
from .table_layout import Layout
from .table_records import Record, split_records

_FLOAT = re.compile(r"\d{1,20}\.0|\d\.\d{1,20}[eE]\+\d\d")
_ROUNDED = "a spreadsheet rounded its ids (1.2E+17), so they no longer name tweets: import them as text"


def read_text(blocks: Iterable[list[str]], numbers: Iterator[int]) -> Iterator[Rows]:
    """A tweet a line, with its number for an id."""
    count = 0
    for block in blocks:
        rows = Rows()
        texts = list(filter(str.strip, block))
        lines = (line for line, text in enumerate(block, count + 1) if text.strip())
        _add_tweets(rows, lines, [str(number) for number in islice(numbers, len(texts))], texts, (), ())
        count += len(block)
        yield rows


def read_table(
    blocks: Iterable[list[str]], layout: Layout, numbers: Iterator[int], labelled: bool
) -> Iterator[Rows]:
    text_at, label_at, id_at, lang_at, time_at = layout.columns
    for records in split_records(blocks, layout.delimiter, layout.width):
        rows = Rows()
        records = _tidy(records, layout, rows)
        texts, ids, langs, times = (
            [] if at is None else [cells[at] for _, cells in records]
            for at in (text_at, id_at, lang_at, time_at)
        )
        if layout.is_semeval:
            texts = semeval.restore_all(texts)
        ids = list(map(str.strip, ids)) or [""] * len(texts)
        counted = list(islice(numbers, len(texts)))
        if not all(ids) or "." in "".join(ids):
            ids = [_whole_number(id, rows) or str(number) for id, number in zip(ids, counted, strict=True)]
        tags = [lang.strip() or None for lang in langs]
        dates = [from_twitter_time(time.strip() or None) for time in times]
        unfit = _add_tweets(rows, (line for line, _ in records), ids, texts, tags, dates)
        if labelled and label_at is not None:
            rows.labels = [(line, cells[label_at]) for line, cells in records if line not in unfit]
        rows.rejected.sort()
        yield rows


def _tidy(records: list[Record], layout: Layout, rows: Rows) -> list[Record]:
    """The rows of data, each at the table's width."""
    width, text_at, header, skipped = layout.width, layout.columns.text, layout.header, layout.skipped_lines
    deleted = semeval.DELETED if layout.is_semeval else None
    kept: list[Record] = []
    for record in records:
        line, cells = record
        if line <= skipped or cells == header:
            continue
        if isinstance(cells, str):
            rows.rejected.append((line, cells))
        elif len(cells) == width and cells[text_at] != deleted and cells[text_at].strip():
            kept.append(record)
        elif "".join(cells).strip() and (fitted := _fit(line, cells, layout, rows)):
            if fitted[text_at] == deleted:
                rows.notices["deleted tweet"] += 1
            else:
                kept.append((line, fitted))
    return kept


def _fit(line: int, cells: list[str], layout: Layout, rows: Rows) -> list[str] | None:
    """A row at the table's width, where that loses nothing and moves no cell."""
    width, text_at = layout.width, layout.columns.text
    if len(cells) > text_at and not "".join(cells[width:]).strip():
        return cells[:width] + [""] * (width - len(cells))
    if len(cells) > width == text_at + 1 and layout.delimiter == "\t":
        return [*cells[:text_at], "\t".join(cells[text_at:])]
    advice = f": put quotes around a text that has {layout.delimiter!r} in it" if len(cells) > width else ""
    rows.rejected.append((line, f"it has {len(cells)} cell{'s' * (len(cells) > 1)}, not {width}{advice}"))
    return None


def _add_tweets(
    rows: Rows,
    lines: Iterable[int],
    ids: list[str],
    texts: list[str],
    langs: Sequence[Any],
    times: Sequence[Any],
) -> set[int]:
    """Returns the lines that break a limit."""
    fields = ids, texts, langs or repeat(None), times or repeat(None)
    limits = (ids, MAX_ID_LENGTH), (texts, MAX_TEXT_LENGTH), (filter(None, [*langs, *times]), MAX_TAG_LENGTH)
    if all(max(map(len, column), default=0) <= limit for column, limit in limits):
        rows.tweets = list(map(Tweet, *fields))
        return set()
    unfit = {}
    for line, id, text, lang, time in zip(lines, *fields, strict=False):
        try:
            rows.tweets.append(checked_tweet(id, text, lang, time))
        except NotATweet as fault:
            unfit[line] = fault.args[1]
    rows.rejected += unfit.items()
    return set(unfit)


def _whole_number(id: str, rows: Rows) -> str:
    """Spreadsheets and data frames write the id 120 as 120.0 or 1.20E+2, and round a long one."""
    if not _FLOAT.fullmatch(id):
        return id
    if int(Decimal(id).as_tuple().exponent) > 0:
        rows.remarks.add(_ROUNDED)
        return id
    return str(int(Decimal(id)))
