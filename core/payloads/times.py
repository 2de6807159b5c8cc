"""Times, from their usual spellings to ISO 8601. One that names no zone is in UTC."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import repeat
from textwrap import wrap

import numpy as np

_MONTHS = {name: f"{n:02}" for n, name in enumerate(wrap("JanFebMarAprMayJunJulAugSepOctNovDec", 3), 1)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII)
_EPOCH = re.compile(r"\d{9,19}(\.\d+)?|1\.\d+[eE]\+\d\d", re.ASCII)
_DIGITS_OF_A_DATE = re.compile(r"(19|20)\d{10}(\d\d)?", re.ASCII)  # as milliseconds, in 1976 or after 2500
_SPREADSHEET_DAYS = re.compile(r"[3-6]\d{4}([.,]\d+)?", re.ASCII)
_CLOCK = re.compile(
    r"(?<![\d:+-])(\d\d?):([0-5]\d)(?::([0-5]\d)([.,]\d+)?)?(?: ?([ap])\.?m\b\.?)?", re.I | re.A
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])", re.ASCII)
# JavaScript writes "GMT+0100 (Central European Time)", whose sign dateutil would turn round.
_DECORATION = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)|·| - ")
ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONE_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_1970 = datetime(1970, 1, 1)
_1970_UTC = _1970.replace(tzinfo=UTC)
_MILLISECONDS = [f".{count:03}Z" for count in range(1000)]
_LONGEST = 100
_FIRST_EPOCH = 10**8


def iso_time(time: str | float | None, date_order: str | None = None) -> str | None:
    """A time in ISO 8601. One that cannot be read, or needs a `date_order` and has none, stays as it is.

    >>> iso_time("Mon Apr 06 22:19:45 PDT 2009"), iso_time("1/2/24 3:04 PM", "dmy"), iso_time("1/2/24")
    ('2009-04-06T22:19:45-07:00', '2024-02-01T15:04:00', '1/2/24')
    """
    if not isinstance(time, str):
        if time is None or (time >= _FIRST_EPOCH and not 19e10 < time < 21e10 and not 19e12 < time < 21e12):
            return None if time is None else from_epoch(time)
        spelled = iso_time(str(time))  # such as 20240131, or no time at all
        return None if spelled == str(time) else spelled
    if len(time) == 30 and (spelled := _from_twitters(time)):
        return spelled
    if time[4:17:3] == "--T::" and time[-1] == "Z":  # the commonest ISO, spared the pattern
        return time
    time = time.strip()
    if not time or len(time) > _LONGEST or _ISO.fullmatch(time):
        return time or None
    if _EPOCH.fullmatch(time) and not _DIGITS_OF_A_DATE.fullmatch(time):
        return from_epoch(int(time) if time.isdecimal() else float(time)) or time
    if _SPREADSHEET_DAYS.fullmatch(time):
        seconds = round(float(time.replace(",", ".")) * 86_400)
        return (datetime(1899, 12, 30) + timedelta(seconds=seconds)).isoformat()
    return _from_words(time, date_order) or time


def from_epoch(count: float) -> str | None:
    """Seconds, or their thousandths, millionths or billionths since 1970, told apart by their size."""
    if not 0 <= count < 10**20:
        return None
    if count > 10**17:
        count //= 1000
    milliseconds = count // 1000 if count > 10**14 else count if count > 10**11 else count * 1000
    second, rest = divmod(int(milliseconds), 1000)
    return _spell_second(second) + _MILLISECONDS[rest]


def date_numbers(time: str) -> tuple[str, ...] | None:
    """The first number, the separator and the other two numbers of a date such as 01/02/24."""
    return date.groups() if (date := _DAY_AND_MONTH.search(time)) else None


def date_order_of(time: str) -> str | None:
    """`dmy`, `mdy` or `ymd` if a date of numbers points to that, `either` if it does not, else None."""
    if not (date := _DAY_AND_MONTH.search(time)):
        return None
    first, second = int(date[1]), int(date[3])
    if first > 12 and second > 12:
        return None
    if first > 31:
        return "ymd" if len(date[4]) == 2 else None
    return "mdy" if second > 12 else "dmy" if first > 12 or date[2] == "." else "either"


def epoch_seconds(times: Sequence[str | None], zone: tzinfo | None = None) -> np.ndarray:
    """In seconds since 1970, or NaN if missing or unreadable. A time with no zone is in `zone`, or UTC."""
    return np.fromiter(map(seconds_of, times, repeat(zone)), np.float64, len(times))


def seconds_of(time: str | None, zone: tzinfo | None = None) -> float:
    try:
        moment = datetime.fromisoformat(time if time and time[4:5] == "-" else iso_time(time) or "")
    except ValueError:
        return math.nan if (spelled := iso_time(time)) == time else seconds_of(spelled, zone)
    if zone and not moment.tzinfo:
        moment = moment.replace(tzinfo=zone)
    return (moment - (_1970_UTC if moment.tzinfo else _1970)).total_seconds()


@lru_cache(maxsize=64)  # a stream has many posts in each second
def _from_twitters(time: str) -> str | None:
    month = time[19:26] == " +0000 " and _MONTHS.get(time[4:7])
    return f"{time[26:]}-{month}-{time[8:10]}T{time[11:19]}Z" if month else None


def _from_words(time: str, date_order: str | None) -> str | None:
    """dateutil is slow, so it sees each day once, with the time of day taken out."""
    clock = _CLOCK.search(time)
    if not clock:
        day = _read_day(time, date_order)
        return day and day.removesuffix("T00:00:00")
    day = _read_day(f"{time[: clock.start()]}00:00:00{time[clock.end() :]}", date_order)
    hour = int(clock[1]) % 12 + 12 * (clock[5] in "pP") if clock[5] else int(clock[1])
    if not day or hour > 23 or day[11:19] != "00:00:00":
        return None
    return f"{day[:11]}{hour:02}:{clock[2]}:{clock[3] or '00'}{(clock[4] or '').replace(',', '.')}{day[19:]}"


@lru_cache(maxsize=4096)
def _read_day(time: str, date_order: str | None) -> str | None:
    from dateutil import parser

    if date := _DAY_AND_MONTH.search(time):
        if not date_order:
            return None
        numbers = dict(zip(date_order, (date[1], date[3], date[4]), strict=True))
        day, month, year = numbers["d"], numbers["m"], numbers["y"]
        if int(month) > 12 or len(day) > 2:
            return None
        if len(year) < 4:  # as POSIX reads it
            year = f"{19 if int(year) >= 69 else 20}{year:0>2}"
        time = f"{time[: date.start()]}{year}-{month:0>2}-{day:0>2}{time[date.end() :]}"
    try:
        # Whatever is missing comes from the default, so two defaults agree only on a whole date.
        moment, other = (
            parser.parse(_DECORATION.sub(" ", time), default=default, tzinfos=_zone_seconds)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        return moment.isoformat().replace("+00:00", "Z") if moment == other else None
    except (ValueError, ArithmeticError, LookupError, TypeError):
        return None


def _zone_seconds(name: str | None, offset: int | None) -> int | None:
    return offset if offset is not None or name is None else ZONE_HOURS[name] * 3600


@lru_cache(maxsize=64)
def _spell_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:19]
