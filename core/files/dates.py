"""Settles whether 01/02/2024 is in January or February, from the rest of its column."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

from ..payloads.times import date_order_of, iso_time, seconds_of
from .options import FileOptions
from .rows import FileFault, Rows


def with_dates_settled(
    stretches: Iterable[Rows], again: Iterable[Rows], options: FileOptions
) -> Iterator[Rows]:
    """`again` reads the file from its start, if it can be, to look ahead for a day past the 12th.

    Times in doubt are refused if the user asked for times. Otherwise they stay as they are.
    """
    order, has_looked, has_read_one = options.date_order, False, False
    is_needed = bool(options.time_column or options.needs_time)
    for rows in stretches:
        if any(map(date_order_of, _not_iso(rows))):
            if not (order or has_looked):
                order, has_looked = _find_order(chain([rows], again)), True
            _respell(rows, order, is_needed)
        if is_needed:
            unread = [time for time in _not_iso(rows) if math.isnan(seconds_of(time))]
            has_read_one |= len(unread) < rows.size - rows.times.count(None)
            if unread:
                cause = f"a time such as {unread[0]!r} cannot be read"
                _doubt(cause if has_read_one else f"{cause}: choose --time-column", rows, not has_read_one)
        yield rows


def _respell(rows: Rows, order: str | None, is_needed: bool) -> None:
    for tweet in rows.tweets:
        if not (time := tweet.created_at) or _is_iso(time) or not (its_order := date_order_of(time)):
            continue
        tweet.created_at = iso_time(time, order or "dmy")
        if order and its_order not in (order, "either") and tweet.created_at == time:
            _doubt(f"its dates mix day/month and month/day, as {time!r} shows", rows, is_needed)
        elif not order and tweet.created_at != iso_time(time, "mdy"):
            tweet.created_at = time
            cause = f"a date such as {time!r} may be day/month or month/day"
            _doubt(f"{cause}: say which with --date-order dmy or mdy", rows, is_needed)


def _not_iso(rows: Rows) -> list[str]:
    return [time for time in filter(None, rows.times) if not _is_iso(time)]


def _is_iso(time: str) -> bool:
    return time[4:8:3] == "--"


def _find_order(stretches: Iterable[Rows]) -> str | None:
    orders = (date_order_of(time) for rows in stretches for time in _not_iso(rows))
    return next((order for order in orders if order in ("dmy", "mdy")), None)


def _doubt(cause: str, rows: Rows, refuse: bool) -> None:
    if refuse:
        raise FileFault(cause)
    rows.remarks.setdefault("times", f"{cause}; such times are left as they are")
