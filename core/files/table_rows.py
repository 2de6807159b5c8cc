"""Reads CSV, TSV and plain text. A stretch is handled column by column, so that most loops run in C."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, repeat
from typing import Any, cast

from ..payloads.found import NotATweet, checked_tweet
from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH, MAX_TEXT_LENGTH, Tweet
from . import semeval
from .columns import find_chosen, is_id
from .options import FileOptions
from .quirks import restored, times_of
from .rows import FileFault, Rows
from .table_layout import Layout
from .table_records import Record, split_records

_FLOAT = re.compile(r"\d{1,20}\.0|\d\.\d{1,20}[eE]\+\d\d")
_ROUNDED = "a spreadsheet rounded its ids (1.2E+17), so they no longer name tweets: import them as text"


def read_text(blocks: Iterable[list[str]], options: FileOptions, numbers: Iterator[int]) -> Iterator[Rows]:
    """A tweet a line, with the line's number for an id."""
    if options.keep:
        raise FileFault(f"it is plain text, and has no column {options.keep[0]} to keep")
    count = 0
    for block in blocks:
        rows = Rows()
        ids, texts = list(map(str, islice(numbers, len(block)))), list(filter(str.strip, block))
        if len(texts) < len(block):
            ids = [id for id, text in zip(ids, block, strict=True) if text.strip()]
        lines = (line for line, text in enumerate(block, count + 1) if text.strip())
        _add_tweets(rows, lines, ids, restored(texts, None), (), ())
        rows.kept = [{}] * len(rows.tweets) if options.keep_all else None
        count += len(block)
        yield rows


def read_table(
    blocks: Iterable[list[str]], layout: Layout, options: FileOptions, numbers: Iterator[int], labelled: bool
) -> Iterator[Rows]:
    text_at, label_at, id_at, lang_at, _ = layout.columns
    to_keep = _columns_to_keep(layout, options)
    for split in split_records(blocks, layout.delimiter, layout.width):
        rows = Rows()
        records, positions = _tidy(split, layout, numbers, rows)
        table = [cells for _, cells in records]
        texts, ids, langs = (
            [] if at is None else [cells[at] for cells in table] for at in (text_at, id_at, lang_at)
        )
        ids = list(map(str.strip, ids)) if ids else list(map(str, positions))
        if not all(ids) or "." in "".join(ids):
            ids = [_whole_number(id, rows) or str(number) for id, number in zip(ids, positions, strict=True)]
        tags = [lang.strip() or None for lang in langs]
        times = times_of(table, layout, options.date_order)
        unfit = _add_tweets(rows, (line for line, _ in records), ids, restored(texts, layout), tags, times)
        records = [record for record in records if record[0] not in unfit] if unfit else records
        if labelled and label_at is not None:
            rows.labels = [(line, cells[label_at]) for line, cells in records]
        if options.keeps:
            rows.kept = [{name: cells[at] for name, at in to_keep.items()} for _, cells in records]
        rows.rejected.sort()
        yield rows


def _columns_to_keep(layout: Layout, options: FileOptions) -> dict[str, int]:
    """By name, in the table's order. A column with no name of its own takes its position."""
    header = layout.header or [""] * layout.width
    wanted = {at for name in options.keep for at in find_chosen(header, "--keep", name)}
    kept: dict[str, int] = {}
    for at in range(layout.width) if options.keep_all else sorted(wanted):
        name = header[at] or str(at + 1)
        while name in kept:
            name += f"_{at + 1}"
        kept[name] = at
    return kept


def _tidy(
    records: list[Record], layout: Layout, numbers: Iterator[int], rows: Rows
) -> tuple[list[tuple[int, list[str]]], list[int]]:
    """The rows of data, each at the table's width, and their positions among all its rows."""
    width, text_at, header, skipped = layout.width, layout.columns.text, layout.header, layout.skipped_lines
    id_at, deleted = layout.columns.id, semeval.DELETED if layout.is_semeval else None
    table = [cells for _, cells in records]
    if (
        {*map(type, table), *map(len, table)} == {list, width}
        and records[0][0] > skipped
        and header not in table
    ):
        texts = [cells[text_at] for cells in table]
        if all(map(str.strip, texts)) and deleted not in texts:  # as in nearly every stretch
            return cast(list[tuple[int, list[str]]], records), list(islice(numbers, len(records)))
    kept: list[tuple[int, list[str]]] = []
    positions: list[int] = []
    for line, cells in records:
        # A blank line is a row only where it can be one: as the empty cell of a single column.
        if line <= skipped or cells == header or (len(cells) < 2 <= width and not "".join(cells).strip()):
            continue
        position = next(numbers)
        if isinstance(cells, str):
            rows.rejected.append((line, cells))
        elif len(cells) == width and cells[text_at] != deleted and cells[text_at].strip():
            kept.append((line, cells))
            positions.append(position)
        elif "".join(cells).strip() and (fitted := _fit(line, cells, layout, rows)):
            if fitted[text_at] == deleted:
                rows.notices["deleted tweet"] += 1
            elif id_at is not None and not fitted[text_at].strip() and not is_id(fitted[id_at]):
                rows.rejected.append((line, "it has no text and no id"))  # such as a row of totals
            else:
                kept.append((line, fitted))
                positions.append(position)
    return kept, positions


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
        rows.remarks["ids"] = _ROUNDED
        return id
    return str(int(Decimal(id)))
