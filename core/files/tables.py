"""Makes posts of a table's cells, column by column. Only a row that may be no post is looked at alone."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from ..batch import batch_from, to_texts
from ..payloads.base import NotATweet, checked_tweet
from ..payloads.mastodon import PRIVATE, PRIVATE_VISIBILITIES
from ..tweet import MAX_ID_LENGTH, MAX_TEXT_LENGTH
from . import cells, semeval
from .columns import find_given
from .csv_records import Grid, Record, is_blank
from .layout import Layout
from .options import FileOptions
from .rows import FileFault, Kept, RowCounter, Rows

_TOTALS = {"Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Grand total", "Sum"}
_FIGURE = re.compile(r"[-+\d.,%\s]+")


def read_table(
    stretches: Iterable[Grid | list[Record]], layout: Layout, options: FileOptions, counter: RowCounter
) -> Iterator[Rows]:
    to_keep, text_at = columns_to_keep(layout.names, options), layout.choice.columns["text"].position
    id_at = layout.choice.columns.get("id", layout.choice.columns["text"]).position
    for stretch in stretches:
        grid, faults = (stretch, {}) if isinstance(stretch, Grid) else _fitted(stretch, layout)
        grid = _without_headers(grid, layout)
        kept = pa.record_batch({name: grid.columns[at] for name, at in to_keep.items()}) if to_keep else None
        rows = rows_of(grid, layout, options, counter, kept)
        doubted = cells.are_blank(to_texts(grid.columns[text_at]))
        doubted[cells.rows_equal(grid.columns[0], *_TOTALS)] = True
        empty = set()
        for line, row in grid.take(np.flatnonzero(doubted).tolist()).records():
            if is_blank(row):
                empty.add(line)
            elif _is_total(row) or (id_at != text_at and is_blank([row[id_at], row[text_at]])):
                faults[line] = "it has no text and no id"
        rows.remove(empty | faults.keys())
        rows.rejected = sorted(rows.rejected + list(faults.items()))
        if layout.is_semeval:
            deleted = cells.rows_equal(grid.columns[text_at], semeval.DELETED)
            rows.remove({grid.lines[row] for row in deleted}, "deleted tweet")
        yield rows


def rows_of(grid: Grid, layout: Layout, options: FileOptions, counter: RowCounter, kept: Kept | None) -> Rows:
    """A post for each row that is public and within the limits. One that has no id takes its number."""
    found = {role: grid.columns[column.position] for role, column in layout.choice.columns.items()}
    remarks, texts = dict(layout.choice.remarks), cells.texts(found["text"], layout)
    posts = {role: cells.tags(found[role], limit) for role, limit in cells.TAGS.items() if role in found}
    if "time" in found:
        posts["created_at"] = cells.times(found, options.date_order)
    ids = cells.ids(found.get("id"), counter.take(len(texts)), remarks)
    batch = batch_from(cells.retweets(found), id=ids, text=texts, **posts)
    labelling: dict = {role: found[role].to_pylist() for role in ("label", "topic") if role in found}
    rows = Rows(batch, kept, lines=grid.lines, labelling=labelling, remarks=remarks, zone=layout.choice.zone)
    if "visibility" in found and cells.is_mastodons(layout):
        private = cells.rows_equal(found["visibility"], *PRIVATE_VISIBILITIES)
        rows.remove({grid.lines[row] for row in private}, PRIVATE)
    if cells.longest(texts) > MAX_TEXT_LENGTH or cells.longest(ids) > MAX_ID_LENGTH:
        for line, tweet in zip(rows.lines, rows.tweets, strict=True):
            try:
                checked_tweet(tweet.id, tweet.text, None, None)
            except NotATweet as fault:
                rows.rejected.append((line, fault.args[1]))
        rows.remove({line for line, _ in rows.rejected})
    return rows


def with_some_text(stretches: Iterable[Rows], layout: Layout) -> Iterator[Rows]:
    """Refuses a table whose texts are all blank, for then the wrong column was taken."""
    has_rows = has_text = False
    for rows in stretches:
        has_rows |= rows.size > 0
        has_text = has_text or not cells.are_blank(to_texts(rows.posts["text"])).all()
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


def _fitted(records: list[Record], layout: Layout) -> tuple[Grid, dict[int, str]]:
    """The rows at the table's width. One that would lose or move a cell is left blank, with a fault."""
    width, text_at = len(layout.names), layout.choice.columns["text"].position
    fitted, faults = {}, {}
    for line, row in records:
        # A blank line is a row only where it can be one: as the empty cell of a single column.
        if line < layout.first_line or (len(row) < 2 <= width and is_blank(row)):
            continue
        if isinstance(row, str):
            fitted[line], faults[line] = [""] * width, row
        elif len(row) == width or is_blank(row[width:] if len(row) > text_at else row):
            fitted[line] = row[:width] + [""] * (width - len(row))
        elif len(row) > width == text_at + 1 and layout.is_tabbed:
            fitted[line] = [*row[:text_at], "\t".join(row[text_at:])]
        else:
            advice = ": put quotes around a text that has the separator in it" if len(row) > width else ""
            fitted[line] = [""] * width
            faults[line] = f"it has {len(row)} cell{'s' * (len(row) > 1)}, not {width}{advice}"
    return Grid.of(list(fitted), list(fitted.values()), width), faults


def _without_headers(grid: Grid, layout: Layout) -> Grid:
    """Joined files repeat the header, each with its byte-order mark. One word alone may be a post."""
    names, text_at = layout.names, layout.choice.columns["text"].position
    if first := bisect_left(grid.lines, layout.first_line):
        grid = Grid(grid.lines[first:], [column[first:] for column in grid.columns])
    if len(names) == 1 or not names[text_at]:
        return grid
    name = names[text_at]
    doubted = grid.take(
        cells.rows_equal(grid.columns[text_at], name, f"\ufeff{name}", f" {name}", f" {name} ")
    )
    if repeats := {
        line for line, row in doubted.records() if [each.strip("\ufeff ") for each in row] == names
    }:
        return grid.take([row for row, line in enumerate(grid.lines) if line not in repeats])
    return grid


def _is_total(row: Sequence[str]) -> bool:
    figures = list(filter(None, row[1:]))
    return row[0] in _TOTALS and bool(figures) and all(map(_FIGURE.fullmatch, figures))
