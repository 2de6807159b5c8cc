"""Undoes what the scripts that save tweets in tables do to their texts and times."""

import ast
import re
from contextlib import suppress

from ..payloads.fields import plain_name
from ..payloads.markup import text_of_html, unescape
from ..payloads.times import iso_time
from . import semeval
from .cells import Texts, first_cells, unpacked
from .table_grid import Grid
from .table_layout import Layout

# A table with one of these columns was filled from that service, and has the texts as it sends them.
_TWITTER = {"idstr", "renderedcontent", "rawcontent", "inreplytostatusid", "retweetcount", "favoritecount"}
_MASTODON = {"spoilertext", "reblogscount"}
_ESCAPE = r"\\(?:x[0-9a-f]{2}|[\\'\"nrt])"
_BYTES_LITERAL = re.compile(rf"b'(?:[ -&(-\[\]-~]|{_ESCAPE})*+'|b\"(?:[ !#-\[\]-~]|{_ESCAPE})*+\"")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?")


def restored(texts: Texts, layout: Layout | None) -> Texts:
    """The texts as their authors typed them."""
    names = set(map(plain_name, layout.header or ())) if layout else set()
    if layout and layout.is_semeval:
        return semeval.restore_all(unpacked(texts))
    if any(map(_BYTES_LITERAL.fullmatch, first_cells(texts, 5))):  # a tweepy script wrote `text.encode()`
        return list(map(_from_bytes_literal, unpacked(texts)))
    if names & _MASTODON:
        return list(map(text_of_html, unpacked(texts)))
    return list(map(unescape, unpacked(texts))) if names & _TWITTER else texts


def _from_bytes_literal(text: str) -> str:
    if _BYTES_LITERAL.fullmatch(text):
        return unescape(ast.literal_eval(text).decode(errors="replace"))
    return text


def times_of(grid: Grid, layout: Layout, date_order: str | None) -> list[str | None]:
    """A column `time` completes a column `date`."""
    at = layout.positions.time
    if at is None:
        return [None] * len(grid.lines)
    times = grid.strings(at)
    names = list(map(plain_name, layout.header or ()))
    with suppress(ValueError, IndexError):
        if names[at] == "date" and (clock := names.index("time")) != at:
            times = [
                f"{date} {time}" if date and ":" not in date and _TIME_OF_DAY.fullmatch(time) else date
                for date, time in zip(times, grid.strings(clock), strict=True)
            ]
    return [iso_time(time, date_order) for time in times]
