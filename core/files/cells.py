"""Reads each role's column, and undoes what scripts and spreadsheets did to it.

A column is first looked at in its buffer, and becomes Python strings only if some cell may need changing.
numpy does the looking, because importing `pyarrow.compute` would slow every start.
"""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa

from ..batch import from_strings, take, to_texts
from ..payloads.fields import plain_name
from ..payloads.markup import text_of_html, unescape
from ..payloads.times import iso_time
from ..text.batch import TextBatch
from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH
from . import semeval
from .columns import OFFSET, TIME_OF_DAY
from .layout import Layout

TAGS = {"lang": MAX_TAG_LENGTH} | dict.fromkeys(("author", "author_id", "retweet_of"), MAX_ID_LENGTH)
# A table with one of these columns was filled from that service, and has the texts as it sends them.
_TWITTER = {"idstr", "renderedcontent", "rawcontent", "inreplytostatusid", "retweetcount", "retweetscount"}
_TWITTER |= {"favoritecount", "publicmetricsretweetcount"}
_MASTODON = {"spoilertext", "reblogscount"}
_ESCAPE = r"\\(?:x[0-9a-f]{2}|[\\'\"nrt])"
_BYTES_LITERAL = re.compile(rf"b'(?:[ -&(-\[\]-~]|{_ESCAPE})*+'|b\"(?:[ !#-\[\]-~]|{_ESCAPE})*+\"")
_ENDS_WITHOUT_ZONE = re.compile(rf"[ T]{TIME_OF_DAY.pattern}$")
_FLOAT = re.compile(r"\d{1,20}\.0|\d\.\d{1,20}[eE]\+\d\d")
_ROUNDED = "a spreadsheet rounded its ids (1.2E+17), so they no longer name tweets: import them as text"
_POINT, _SPACE, _DELETE = b". \x7f"
_MAY_START_SPACE = np.isin(np.arange(256), [*range(_SPACE + 1), 0xC2, 0xE1, 0xE2, 0xE3])
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def texts(cells: pa.StringArray, layout: Layout) -> pa.StringArray:
    """The texts as their authors typed them."""
    restore: Callable[[str], str]
    if layout.is_semeval:
        return from_strings(semeval.restore_all(cells.to_pylist()))
    if any(map(_BYTES_LITERAL.fullmatch, cells[:5].to_pylist())):  # a tweepy script wrote `text.encode()`
        restore = _from_bytes_literal
    elif is_mastodons(layout):
        restore = text_of_html
    elif not _TWITTER.isdisjoint(map(plain_name, layout.names)):
        restore = unescape
    else:
        return cells
    return from_strings(list(map(restore, cells.to_pylist())))


def is_mastodons(layout: Layout) -> bool:
    return not _MASTODON.isdisjoint(map(plain_name, layout.names))


def ids(cells: pa.StringArray | None, numbers: Sequence[int], remarks: dict[str, str]) -> pa.StringArray:
    if cells is None:
        return from_strings(list(map(str, numbers)))
    if _are_clean(cells):
        return cells
    found = (_whole_number(id.strip(), remarks) for id in cells.to_pylist())
    return from_strings([id or str(number) for id, number in zip(found, numbers, strict=True)])


def tags(cells: pa.StringArray, limit: int) -> pa.StringArray:
    """A blank cell is null."""
    if longest(cells) <= limit and _are_clean(cells):
        return cells
    return from_strings([cell.strip()[:limit] or None for cell in cells.to_pylist()])


def times(found: Mapping[str, pa.StringArray], date_order: str | None) -> pa.StringArray:
    """The column `time` in ISO 8601, with what a `clock` and a `zone` add to it."""
    if not ("clock" in found or "zone" in found) and _are_iso(found["time"]):
        return found["time"]
    spelled = found["time"].to_pylist()
    if "clock" in found:
        spelled = list(map(_with_clock, spelled, found["clock"].to_pylist()))
    if "zone" in found:
        spelled = list(map(_with_zone, spelled, found["zone"].to_pylist()))
    return from_strings([(time := iso_time(each, date_order)) and time[:MAX_TAG_LENGTH] for each in spelled])


def retweets(found: Mapping[str, pa.StringArray]) -> np.ndarray:
    flags = np.zeros(len(found["text"]), bool)
    if "retweet_of" in found:
        flags |= _sizes(found["retweet_of"]) > len("None")  # some writers spell out a missing value
    if "retweet" in found:
        flags[rows_equal(found["retweet"], "true", "True", "TRUE", "t", "yes", "Yes", "YES", "1")] = True
    return flags


def rows_equal(cells: pa.StringArray, *values: str) -> list[int]:
    wanted = [value.encode() for value in values]
    rows = np.flatnonzero(np.isin(_sizes(cells), list(map(len, wanted)), kind="table"))
    if not len(rows):
        return []
    data, starts, _ = to_texts(cells)
    rows = rows[np.isin(data[starts[rows]], [value[0] for value in wanted], kind="table")].tolist()
    return [row for row, text in zip(rows, take(cells, rows).to_pylist(), strict=True) if text in values]


def longest(cells: pa.StringArray) -> int:
    """In bytes."""
    return int(_sizes(cells).max(initial=0))


def are_blank(texts: TextBatch) -> np.ndarray:
    data, starts, ends = texts
    blank = starts == ends
    if len(data):
        for row in np.flatnonzero(_MAY_START_SPACE[data.take(starts, mode="clip")]).tolist():
            blank[row] = not data[starts[row] : ends[row]].tobytes().decode(errors="replace").strip()
    return blank


def _sizes(cells: pa.StringArray) -> np.ndarray:
    return np.diff(np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset))


def _are_clean(cells: pa.StringArray) -> bool:
    """True only if none is empty, has space around it, or is written like 120.0 or 1.2E+2."""
    data, starts, ends = to_texts(cells)
    if (starts == ends).any():
        return False
    edges = np.concatenate((data[starts], data[ends - 1]))
    inner = np.concatenate((data[np.minimum(starts + 1, ends - 1)], data[np.maximum(ends - 2, starts)]))
    return bool(((edges > _SPACE) & (edges < _DELETE) & (inner != _POINT)).all())


def _are_iso(cells: pa.StringArray) -> bool:
    """True only if the first is, and the others differ from it in nothing but digits."""
    if not len(cells) or (first := cells[0].as_py())[4:8:3] != "--" or iso_time(first) != first:
        return False
    data, starts, ends = to_texts(cells)
    shapes = data[starts[0] : ends[-1]].tobytes().translate(_ZEROED)
    return longest(cells) == len(first) <= MAX_TAG_LENGTH and shapes == shapes[: len(first)] * len(cells)


def _with_clock(date: str, clock: str) -> str:
    date, clock = date.strip().removesuffix("00:00:00").rstrip("T "), clock.strip()
    return f"{date} {clock}" if date and ":" not in date and TIME_OF_DAY.fullmatch(clock) else date


def _with_zone(time: str, zone: str) -> str:
    return f"{time} {zone}" if OFFSET.fullmatch(zone) and _ENDS_WITHOUT_ZONE.search(time) else time


def _from_bytes_literal(text: str) -> str:
    if _BYTES_LITERAL.fullmatch(text):
        return unescape(ast.literal_eval(text).decode(errors="replace"))
    return text


def _whole_number(id: str, remarks: dict[str, str]) -> str:
    """Spreadsheets and data frames write the id 120 as 120.0 or 1.20E+2, and round a long one."""
    if not _FLOAT.fullmatch(id):
        return id
    if int(Decimal(id).as_tuple().exponent) > 0:
        remarks["ids"] = _ROUNDED
        return id
    return str(int(Decimal(id)))
