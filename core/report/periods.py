"""A range of time, cut into steps that start on the viewer's own hours and days."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .tables import QUARTER

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
MONTH = 30 * DAY  # as a step, it stands for the calendar's
STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, QUARTER, 1_800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK)
_OFFERED, _MOST_OFFERED = (1, 10, 60, 300, QUARTER, HOUR, 6 * HOUR, DAY, WEEK, MONTH), 400
LAST_SECOND = 2**32  # the year 2106
MOST_STEPS = 100
UTC = ZoneInfo("UTC")


class Period(NamedTuple):
    """Step i runs from `edges[i]` to `edges[i + 1]`, in Unix time. The first and last may be cut short."""

    step: int
    edges: list[int]

    @property
    def start(self) -> int:
        return self.edges[0]

    @property
    def end(self) -> int:
        return self.edges[-1]


def step_for(seconds: int, most: int = MOST_STEPS, least: int = 1) -> int:
    """The shortest round step of which `seconds` holds at most `most`."""
    fitting = (step for step in STEPS if step >= least and step * most >= seconds)
    return next(fitting, -(-seconds // (most * WEEK)) * WEEK)


def offered_steps(seconds: int, usual: int, least: int = 1) -> list[int]:
    """Those that a reader may choose among."""
    return sorted({usual, *(step for step in _OFFERED if least <= step < seconds <= step * _MOST_OFFERED)})


def cut(start: int, end: int, step: int, zone: ZoneInfo = UTC) -> Period:
    """A report's page does the same for its reader's zone, in calendar.js."""
    if step < HOUR:
        inner = list(range(start - start % step, end, step))
    elif step < DAY:  # by the clock on the wall, which repeats or leaves out an hour twice a year
        quarters = range(start - start % QUARTER, end, QUARTER)
        inner = [moment for moment in quarters if _second_of_day(moment, zone) % step == 0]
    else:
        first, last = (datetime.fromtimestamp(moment, zone).date() for moment in (start, end))
        monday = first - timedelta(first.weekday())
        apart = 1 if step == MONTH else step // DAY
        days = (monday + timedelta(day) for day in range(0, (last - monday).days + 1, apart))
        inner = [_midnight(day, zone) for day in days if step != MONTH or day.day == 1]
    return Period(step, [start, *sorted({edge for edge in inner if start < edge < end}), end])


def iso(seconds: float, zone: ZoneInfo = UTC) -> str:
    """
    >>> iso(0), iso(0, ZoneInfo("Asia/Kolkata"))
    ('1970-01-01T00:00:00Z', '1970-01-01T05:30:00+05:30')
    """
    return datetime.fromtimestamp(int(seconds), zone).isoformat().replace("+00:00", "Z")


def _second_of_day(moment: int, zone: ZoneInfo) -> int:
    local = datetime.fromtimestamp(moment, zone)
    return local.hour * HOUR + local.minute * 60 + local.second


def _midnight(day: date, zone: ZoneInfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())
