"""Makes posts of a table's cells, column by column, with little Python for a row."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress

import pyarrow as pa

from ..batch import batch_from, from_strings
from ..payloads.base import NotATweet, checked_tweet
from ..payloads.mastodon import PRIVATE, PRIVATE_VISIBILITIES
from ..tweet import MAX_ID_LENGTH, MAX_TEXT_LENGTH, Tweet
from . import cells, semeval
from .columns import Choice, Column, find_given
from .csv_records import Grid, Record, is_blank
from .layout import Layout
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows
from .source import line_array

ColumnAt = Callable[[int], pa.StringArray]
_TOTALS = {"Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Grand total", "Sum"}
_FIGURE = re.compile(r"[-+\d.,%\s]+")
_PLAIN_TEXT = Layout([""], Choice({"text": Column(0, "", "", [])}, {}))


def read_text(blocks: Iterable[bytes], options: FileOptions, counter: RowCounter) -> Iterator[Rows]:
    """A tweet a line, with the line's number for an id."""
    if options.keep:
        raise FileFault(f"it is plain text, and has no column {options.keep[0]} to keep")
    first_line = 1
    for block in blocks:
        texts = line_array(block, first_line)
        lines: Sequence[int] = range(first_line, first_line + len(texts))
        numbers: Sequence[int] = counter.take(len(texts))
        first_line += len(texts)
        if cells.has_blank(texts):
            filled = [bool(text.strip()) for text in texts.to_pylist()]
            texts = from_strings(list(compress(texts.to_pylist(), filled)))
            lines, numbers = list(compress(lines, filled)), list(compress(numbers, filled))
        rows = rows_of([texts].__getitem__, lines, numbers, _PLAIN_TEXT, options)
        rows.kept = [{}] * rows.size if options.keep_all else None
        yield rows


def read_table(
    stretches: Iterable[Grid | list[Record]], layout: Layout, options: FileOptions, counter: RowCounter
) -> Iterator[Rows]:
    to_keep = columns_to_keep(layout.names, options)
    for stretch in stretches:
        rejected: list[tuple[int, str]] = []
        notices: Counter[str] = Counter()
        column: ColumnAt
        numbers: Sequence[int]
        if isinstance(stretch, Grid) and _has_only_posts(stretch, layout):  # as nearly every stretch does
            column, lines = stretch.columns.__getitem__, stretch.lines
            numbers = counter.take(len(lines))
        else:
            records = stretch.records() if isinstance(stretch, Grid) else stretch
            column, lines, numbers = _tidy(records, layout, counter, rejected, notices)
        kept = pa.record_batch({name: column(at) for name, at in to_keep.items()}) if to_keep else None
        rows = rows_of(column, lines, numbers, layout, options, kept)
        rows.rejected, rows.notices = sorted(rows.rejected + rejected), rows.notices + notices
        yield rows


def rows_of(
    column: ColumnAt,
    lines: Sequence[int],
    numbers: Sequence[int],
    layout: Layout,
    options: FileOptions,
    kept: pa.RecordBatch | list | None = None,
) -> Rows:
    """A post for each row that is within the limits. One that has no id takes its number."""
    found = {role: column(chosen.position) for role, chosen in layout.choice.columns.items()}
    remarks, texts = dict(layout.choice.remarks), cells.texts(found["text"], layout)
    posts = {role: cells.tags(found[role], limit) for role, limit in cells.TAGS.items() if role in found}
    if "time" in found:
        posts["created_at"] = cells.times(found, options.date_order)
    ids, retweets = cells.ids(found.get("id"), numbers, remarks), cells.retweets(texts, found)
    rows = Rows(batch_from(retweets, id=ids, text=texts, **posts), kept, remarks=remarks)
    if "label" in found:
        rows.labels = list(zip(lines, found["label"].to_pylist(), strict=True))
    if "topic" in found:
        rows.topics = found["topic"].to_pylist()
    if "visibility" in found and cells.is_mastodons(layout):
        is_private = [each in PRIVATE_VISIBILITIES for each in found["visibility"].to_pylist()]
        rows.remove(is_private, PRIVATE)
        lines = [line for line, is_out in zip(lines, is_private, strict=True) if not is_out]
    if cells.longest(texts) > MAX_TEXT_LENGTH or cells.longest(ids) > MAX_ID_LENGTH:
        faults = list(map(_limit_broken, rows.tweets))
        rows.rejected = [(line, fault) for line, fault in zip(lines, faults, strict=True) if fault]
        rows.remove(list(map(bool, faults)))
    return rows


def with_some_text(stretches: Iterable[Rows], layout: Layout) -> Iterator[Rows]:
    """Refuses a table whose texts are all blank, for then the wrong column was taken."""
    has_rows = has_text = False
    for rows in stretches:
        has_rows |= rows.size > 0
        has_text = has_text or not is_blank(rows.posts["text"].to_pylist())
        yield rows
    if has_rows and not has_text:
        column = layout.choice.columns["text"]
        raise FileFault(f"its column of texts, {column}, is empty: choose another with --text-column")


def columns_to_keep(names: list[str], options: FileOptions) -> dict[str, int]:
    """By name, in the table's order. A column with no name of its own takes its position."""
    wanted = {at for name in options.keep for at in find_given(names, "--keep", name)}
    kept: dict[str, int] = {}
    for at in range(len(names)) if options.keep_all else sorted(wanted):
        name = names[at] or str(at + 1)
        while name in kept:
            name += f"_{at + 1}"
        kept[name] = at
    return kept


def _has_only_posts(grid: Grid, layout: Layout) -> bool:
    texts = grid.columns[layout.choice.columns["text"].position]
    return (
        grid.lines[0] >= layout.first_line
        and not cells.has_blank(texts)
        and not cells.rows_equal(texts, *_not_texts(layout))
        and _TOTALS.isdisjoint(grid.columns[0][-3:].to_pylist())
    )


def _tidy(
    records: list[Record],
    layout: Layout,
    counter: RowCounter,
    rejected: list[tuple[int, str]],
    notices: Counter[str],
) -> tuple[ColumnAt, Sequence[int], Sequence[int]]:
    """The rows of data at the table's width: their columns, their lines and their numbers among all rows."""
    width, text_at = len(layout.names), layout.choice.columns["text"].position
    tidy, lines, places, doubted = [], [], [], {*_not_texts(layout), ""}
    count = 0
    for line, row in records:
        if line < layout.first_line:
            continue
        if len(row) != width or row[text_at].strip() in doubted or isinstance(row, str) or row[0] in _TOTALS:
            # A blank line is a row only where it can be one: as the empty cell of a single column.
            if (len(row) < 2 <= width and is_blank(row)) or _is_header(row, layout):
                continue
            if isinstance(row := _checked(row, layout), str):
                rejected.append((line, row))
            elif is_deleted := layout.is_semeval and row[text_at] == semeval.DELETED:
                notices["deleted tweet"] += 1
            if isinstance(row, str) or is_deleted or is_blank(row):
                count += 1
                continue
        tidy.append(row)
        lines.append(line)
        places.append(count)
        count += 1
    numbers = counter.take(count)
    return cache(lambda at: from_strings([row[at] for row in tidy])), lines, [numbers[at] for at in places]


def _not_texts(layout: Layout) -> list[str]:
    """What the column of texts may hold in a row that is no post."""
    name = layout.names[layout.choice.columns["text"].position]
    return [name, "\ufeff" + name] if name else [semeval.DELETED] if layout.is_semeval else []


def _is_header(row: list[str] | str, layout: Layout) -> bool:
    """Files that were joined repeat it, each with its byte-order mark. One word alone may be a post."""
    return len(row) > 1 and any(layout.names) and [cell.strip("\ufeff ") for cell in row] == layout.names


def _checked(row: list[str] | str, layout: Layout) -> list[str] | str:
    """A row at the table's width, where that loses nothing and moves no cell. Otherwise, its fault."""
    if isinstance(row, str):
        return row
    width, columns = len(layout.names), layout.choice.columns
    text_at, id = columns["text"].position, columns.get("id")
    if is_blank(row[width:] if len(row) > text_at else row):
        row = row[:width] + [""] * (width - len(row))
    elif len(row) > width == text_at + 1 and layout.is_tabbed:
        row = [*row[:text_at], "\t".join(row[text_at:])]
    else:
        advice = ": put quotes around a text that has the separator in it" if len(row) > width else ""
        return f"it has {len(row)} cell{'s' * (len(row) > 1)}, not {width}{advice}"
    figures = list(filter(None, row[1:]))
    is_total = row[0] in _TOTALS and figures and all(map(_FIGURE.fullmatch, figures))
    if is_total or (id and is_blank([row[text_at], row[id.position]]) and not is_blank(row)):
        return "it has no text and no id"
    return row


def _limit_broken(tweet: Tweet) -> str | None:
    try:
        checked_tweet(tweet.id, tweet.text, None, None)
    except NotATweet as fault:
        return fault.args[1]
    return None
