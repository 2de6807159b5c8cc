"""Reads CSV, TSV and plain text."""

from collections.abc import Iterable, Iterator

from ..payloads.fields import NotATweet, checked_tweet, from_twitter_time
from . import semeval
from .layout import Layout
from .records import split_records
from .rows import Rows


def read_text(blocks: Iterable[list[str]], numbers: Iterator[int]) -> Iterator[Rows]:
    """A tweet a line, with its number for an id."""
    count = 0
    for block in blocks:
        rows = Rows()
        for line, text in enumerate(block, count + 1):
            try:
                if text and not text.isspace():
                    rows.tweets.append(checked_tweet(str(next(numbers)), text, None, None))
            except NotATweet as fault:
                rows.rejected.append((line, fault.args[1]))
        count += len(block)
        yield rows


def read_table(
    blocks: Iterable[list[str]], layout: Layout, numbers: Iterator[int], labelled: bool
) -> Iterator[Rows]:
    text_at, label_at, id_at, lang_at, time_at = layout.columns
    width, header, is_semeval = layout.width, layout.header, layout.is_semeval
    for records in split_records(blocks, layout.delimiter, width):
        rows = Rows()
        for line, cells in records:
            if line <= layout.header_line or cells == header:
                continue
            try:
                if isinstance(cells, str):
                    raise NotATweet("", cells)
                if (len(cells) != width or not cells[text_at].strip()) and not "".join(cells).strip():
                    continue
                number = next(numbers)
                if len(cells) != width:
                    cells = _fit(cells, layout)
                text = cells[text_at]
                if is_semeval:
                    if text == semeval.DELETED:
                        rows.notices["deleted tweet"] += 1
                        continue
                    text = semeval.restore(text)
                id = (id_at is not None and cells[id_at].strip()) or str(number)
                lang = None if lang_at is None else cells[lang_at].strip() or None
                time = None if time_at is None else from_twitter_time(cells[time_at].strip() or None)
                rows.tweets.append(checked_tweet(id, text, lang, time))
                if labelled and label_at is not None:
                    rows.labels.append((line, cells[label_at]))
            except NotATweet as fault:
                rows.rejected.append((line, fault.args[1]))
        yield rows


def _fit(cells: list[str], layout: Layout) -> list[str]:
    """A row at the table's width, where that loses nothing and moves no cell."""
    width, text_at = layout.width, layout.columns.text
    if text_at < len(cells) < width:
        return cells + [""] * (width - len(cells))
    if len(cells) > width and not "".join(cells[width:]).strip():
        return cells[:width]
    if len(cells) > width == text_at + 1 and layout.delimiter == "\t":
        return [*cells[:text_at], "\t".join(cells[text_at:])]
    advice = f": put quotes around a text that has {layout.delimiter!r} in it" if len(cells) > width else ""
    raise NotATweet("", f"it has {len(cells)} cells where the table has {width}{advice}")
