"""Settles whether 01/02/2024 is in January or February, from the rest of its column."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

from ..batch import to_texts
from ..payloads.times import date_numbers, date_order_of, iso_time, seconds_of
from .options import FileOptions
from .rows import FileFault, Rows
from .zones import in_zone

_DASH = ord("-")


def with_dates_settled(
    stretches: Iterable[Rows], again: Iterable[Rows], options: FileOptions
) -> Iterator[Rows]:
    """`again` reads the file from its start, if it can be, to look ahead for a date that settles the order.

    Times in doubt are refused if the user asked for times. Otherwise they stay as they are.
    """
    order, has_looked, has_read_one = options.date_order, False, False
    is_needed = bool(options.time_column or options.needs_time)
    for rows in stretches:
        if any(map(date_order_of, _not_iso(rows))):
            if not (order or has_looked):
                order, has_looked = _find_order(chain([rows], again)), True
                if order == "ymd":
                    rows.remarks["order"] = "its dates are read year first; --date-order says otherwise"
            _respell(rows, order, is_needed)
        if zone := rows.zone:
            rows.replace("created_at", [in_zone(time, zone) for time in rows.posts["created_at"].to_pylist()])
        if is_needed:
            unread = [time for time in _not_iso(rows) if math.isnan(seconds_of(time))]
            has_read_one |= len(unread) < rows.size - rows.posts["created_at"].null_count
            if unread:
                cause = f"a time such as {unread[0]!r} cannot be read"
                _doubt(cause if has_read_one else f"{cause}: choose --time-column", rows, not has_read_one)
        yield rows


def _respell(rows: Rows, order: str | None, is_needed: bool) -> None:
    times = rows.posts["created_at"].to_pylist()
    for at, time in enumerate(times):
        if not time or time[4:8:3] == "--" or not (its_order := date_order_of(time)):
            continue
        times[at] = iso_time(time, order or "dmy")
        if order and its_order not in (order, "either") and times[at] == time:
            _doubt(f"its dates mix day/month and month/day, as {time!r} shows", rows, is_needed)
        elif not order and times[at] != iso_time(time, "mdy"):
            times[at] = time
            cause = f"a date such as {time!r} may be read in more than one order"
            _doubt(f"{cause}: say which with --date-order dmy, mdy or ymd", rows, is_needed)
    rows.replace("created_at", times)


def _not_iso(rows: Rows) -> list[str]:
    if (times := rows.posts["created_at"]).null_count == len(times):
        return []
    data, starts, ends = to_texts(times)
    is_long = ends - starts >= 10
    starts = starts[is_long]
    if len(starts) + times.null_count == len(times) and (data[[starts + 4, starts + 7]] == _DASH).all():
        return []
    return [time for time in filter(None, times.to_pylist()) if time[4:8:3] != "--"]


def _find_order(stretches: Iterable[Rows]) -> str | None:
    """A day past the 12th settles it. But 24-01-15 may start with its year: that is what varies least."""
    times: dict[tuple[str, ...], str] = {}
    order, is_tied = None, False
    for rows in stretches:
        times |= {numbers: time for time in _not_iso(rows) if (numbers := date_numbers(time))}
        order = next((each for each in map(date_order_of, times.values()) if each != "either"), None)
        is_tied = False
        if times and all(len(last) == 2 and int(first) > 12 >= int(month) for first, _, month, last in times):
            firsts, lasts = (len({numbers[at] for numbers in times}) for at in (0, 3))
            if firsts < lasts and all(0 < int(numbers[3]) <= 31 for numbers in times):
                return "ymd"
            is_tied = firsts == lasts
        if order and not is_tied:
            return order
    # With slashes or dots, the year hardly ever comes first.
    return None if is_tied and any(numbers[1] == "-" for numbers in times) else order


def _doubt(cause: str, rows: Rows, refuse: bool) -> None:
    if refuse:
        raise FileFault(cause)
    rows.remarks.setdefault("times", f"{cause}; such times are left as they are")
