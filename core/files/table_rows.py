"""Reads CSV, TSV and plain text. A stretch is handled column by column, with little Python for a row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import compress, count

import pyarrow as pa

from ..batch import batch_from, from_strings
from ..payloads.base import NotATweet, checked_tweet
from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH, MAX_TEXT_LENGTH
from . import semeval
from .cells import Texts, are_clean_ids, as_array, has_blank_or, is_blank, longest, unpacked
from .columns import find_chosen, is_id
from .options import FileOptions
from .quirks import restored, times_of
from .rows import FileFault, RowCounter, Rows
from .source import decode_lines
from .table_grid import Grid
from .table_layout import Layout
from .table_records import Record, split_table

_FLOAT = re.compile(r"\d{1,20}\.0|\d\.\d{1,20}[eE]\+\d\d")
_ROUNDED = "a spreadsheet rounded its ids (1.2E+17), so they no longer name tweets: import them as text"


def read_text(blocks: Iterable[bytes], options: FileOptions, counter: RowCounter) -> Iterator[Rows]:
    """A tweet a line, with the line's number for an id."""
    if options.keep:
        raise FileFault(f"it is plain text, and has no column {options.keep[0]} to keep")
    first_line = 1
    for block in blocks:
        rows, texts = Rows(), decode_lines(block, first_line)
        filled = list(map(str.strip, texts))
        lines = compress(count(first_line), filled)
        ids = list(map(str, compress(counter.take(len(texts)), filled)))
        nulls: list[str | None] = [None] * len(ids)
        _add_tweets(rows, lines, ids, restored(list(compress(texts, filled)), None), nulls, nulls)
        rows.kept = [{}] * rows.size if options.keep_all else None
        first_line += len(texts)
        yield rows


def read_table(
    blocks: Iterable[bytes], layout: Layout, options: FileOptions, counter: RowCounter, labelled: bool
) -> Iterator[Rows]:
    at, to_keep = layout.positions, _columns_to_keep(layout, options)
    has_rows = has_text = False
    for stretch in split_table(blocks, layout.delimiter, layout.width):
        rows = Rows()
        grid, numbers = _tidy(stretch, layout, counter, rows)
        ids = list(map(str, numbers)) if at.id is None else _ids(grid.columns[at.id], numbers, rows)
        texts = restored(grid.columns[at.text], layout)
        tags, times = _tags(grid, at.lang), times_of(grid, layout, options.date_order)
        if unfit := _add_tweets(rows, grid.lines, ids, texts, tags, times):
            grid = Grid.of([(line, cells) for line, cells in grid.rows() if line not in unfit], layout.width)
        if labelled and at.label is not None:
            rows.labels = list(zip(grid.lines, grid.strings(at.label), strict=True))
        if options.keeps:
            rows.kept = pa.record_batch({name: as_array(grid.columns[at]) for name, at in to_keep.items()})
        rows.rejected.sort()
        has_rows |= bool(grid.lines)
        has_text = has_text or not is_blank(grid.strings(at.text))
        yield rows
    if has_rows and not has_text:
        column = layout.header[at.text][:30] if layout.header else at.text + 1
        raise FileFault(f"its column of texts, {column!r}, is empty: choose another with --text-column")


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
    stretch: Grid | list[Record], layout: Layout, counter: RowCounter, rows: Rows
) -> tuple[Grid, Sequence[int]]:
    """The rows of data, each at the table's width, and their numbers among all its rows."""
    if isinstance(stretch, Grid) and _has_only_tweets(stretch, layout):  # as nearly every stretch does
        return stretch, counter.take(len(stretch.lines))
    width, text_at, header, skipped = layout.width, layout.positions.text, layout.header, layout.skipped_lines
    # A blank line is a row only where it can be one: as the empty cell of a single column.
    records = [
        (line, cells)
        for line, cells in (stretch.rows() if isinstance(stretch, Grid) else stretch)
        if line > skipped and cells != header and not (len(cells) < 2 <= width and is_blank(cells))
    ]
    id_at, deleted = layout.positions.id, semeval.DELETED if layout.is_semeval else None
    tidy, numbers = [], []
    for number, (line, cells) in zip(counter.take(len(records)), records, strict=True):
        if isinstance(cells, str):
            rows.rejected.append((line, cells))
        elif not (fitted := cells if len(cells) == width else _fit(line, cells, layout, rows)):
            continue
        elif fitted[text_at] == deleted:
            rows.notices["deleted tweet"] += 1
        elif fitted[text_at].strip() or (not is_blank(fitted) and (id_at is None or is_id(fitted[id_at]))):
            tidy.append((line, fitted))
            numbers.append(number)
        elif not is_blank(fitted):
            rows.rejected.append((line, "it has no text and no id"))  # such as a row of totals
    return Grid.of(tidy, width), numbers


def _has_only_tweets(grid: Grid, layout: Layout) -> bool:
    text_at = layout.positions.text
    others = [layout.header[text_at]] if layout.header else [semeval.DELETED] if layout.is_semeval else []
    return grid.lines[0] > layout.skipped_lines and not has_blank_or(grid.columns[text_at], others)


def _fit(line: int, cells: list[str], layout: Layout, rows: Rows) -> list[str] | None:
    """A row at the table's width, where that loses nothing and moves no cell."""
    width, text_at = layout.width, layout.positions.text
    if is_blank(cells[width:] if len(cells) > text_at else cells):
        return cells[:width] + [""] * (width - len(cells))
    if len(cells) > width == text_at + 1 and layout.delimiter == "\t":
        return [*cells[:text_at], "\t".join(cells[text_at:])]
    advice = f": put quotes around a text that has {layout.delimiter!r} in it" if len(cells) > width else ""
    rows.rejected.append((line, f"it has {len(cells)} cell{'s' * (len(cells) > 1)}, not {width}{advice}"))
    return None


def _add_tweets(
    rows: Rows,
    lines: Iterable[int],
    ids: Texts,
    texts: Texts,
    langs: list[str | None],
    times: list[str | None],
) -> set[int]:
    """Returns the lines that are rejected, for breaking a limit."""
    tags = [*filter(None, langs), *filter(None, times)]
    limits = (ids, MAX_ID_LENGTH), (texts, MAX_TEXT_LENGTH), (tags, MAX_TAG_LENGTH)
    if all(longest(column) <= limit for column, limit in limits):
        rows.found = batch_from(
            id=as_array(ids), text=as_array(texts), lang=from_strings(langs), created_at=from_strings(times)
        )
        return set()
    unfit = {}
    for line, id, text, lang, time in zip(lines, unpacked(ids), unpacked(texts), langs, times, strict=True):
        try:
            rows.tweets.append(checked_tweet(id, text, lang, time))
        except NotATweet as fault:
            unfit[line] = fault.args[1]
    rows.rejected += unfit.items()
    return set(unfit)


def _tags(grid: Grid, at: int | None) -> list[str | None]:
    return [None] * len(grid.lines) if at is None else [tag.strip() or None for tag in grid.strings(at)]


def _ids(cells: Texts, numbers: Sequence[int], rows: Rows) -> Texts:
    if are_clean_ids(cells):
        return cells
    ids = list(map(str.strip, unpacked(cells)))
    if all(ids) and "." not in "".join(ids):
        return ids
    return [_whole_number(id, rows) or str(number) for id, number in zip(ids, numbers, strict=True)]


def _whole_number(id: str, rows: Rows) -> str:
    """Spreadsheets and data frames write the id 120 as 120.0 or 1.20E+2, and round a long one."""
    if not _FLOAT.fullmatch(id):
        return id
    if int(Decimal(id).as_tuple().exponent) > 0:
        rows.remarks["ids"] = _ROUNDED
        return id
    return str(int(Decimal(id)))
