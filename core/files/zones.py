"""The zone that a heading such as "Date (EST)", "Time UTC+2" or "Posted (Europe/Berlin)" gives its times."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from ..payloads.times import ZONE_HOURS

_AMERICAN = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}
_ZONE = re.compile(
    r"(?<![A-Za-z])(?:(?P<place>(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/[\w/-]+)"
    r"|(?:(?i:UTC|GMT) ?|\()(?P<sign>[-+\u2212]) ?(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
    r"|(?P<american>[ECMP]T|(?:Eastern|Central|Mountain|Pacific)(?= [Tt]ime|\)))"
    rf"|(?P<short>(?i:UTC|GMT|{'|'.join(ZONE_HOURS)})))(?![A-Za-z])"
)


def without_zone(heading: str) -> str:
    return _ZONE.sub("", heading)


@lru_cache(maxsize=8)
def zone_in(heading: str) -> tzinfo | None:
    """None for UTC, in which a time with no zone is anyway."""
    if not (zones := list(_ZONE.finditer(heading))):
        return None
    zone = zones[-1]  # as in "(GMT-05:00) Eastern Time", where the offset holds only in winter
    if zone["place"] or zone["american"]:
        with suppress(LookupError, ValueError, OSError):
            return ZoneInfo(zone["place"] or f"America/{_AMERICAN[zone['american'][0]]}")
        return None
    hours = ZONE_HOURS.get(zone["short"].upper(), 0) if zone["short"] else int(zone["hours"])
    offset = timedelta(hours=hours, minutes=int(zone["minutes"] or 0))
    return timezone(offset if zone["sign"] in (None, "+") else -offset) if offset else None


def in_zone(time: str | None, zone: tzinfo) -> str | None:
    """A date alone, a time with a zone of its own and what is not ISO 8601 stay as they are."""
    with suppress(ValueError):
        if time and ":" in time and not (moment := datetime.fromisoformat(time)).tzinfo:
            return moment.replace(tzinfo=zone).isoformat()
    return time
