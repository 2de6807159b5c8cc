"""The detectors in the windows table: one value for the present, and one for each day of history."""

from io import BytesIO
from math import sin
from typing import Any

import msgspec
import numpy as np

from .baselines import Baselines
from .detectors import Detectors
from .history import DAY, DAYS
from .matching import Watched
from .store import Change, Read, load, stored

_PRESENT = b"detectors"
_FORMAT = 2  # format 1 had moving averages in place of baselines
_DAY_KEYS = DAYS + 2  # they are used in turn; the spare one is for a crash just after midnight
_FORMER_MEMORY = 30  # windows


class _Day(msgspec.Struct):
    number: int = 0
    window_seconds: int = 0
    rows: bytes = b""


class _Present(msgspec.Struct):
    judged: int = 0
    quiet: int = 0
    window_seconds: int = 0
    latest: int = 0
    lineages: dict[str, str] = {}
    rows: bytes = b""
    today: bytes = b""
    topics: dict[str, Any] = {}  # in format 1, as is `definitions`
    definitions: dict[str, int] = {}


class SavedDetectors:
    def __init__(self, watched: Watched, read: Read) -> None:
        present = load(read(_PRESENT), _Present)
        self.detectors = detectors = Detectors(watched)
        detectors.judged, detectors.quiet, detectors.lineages = (
            present.judged,
            present.quiet,
            present.lineages,
        )
        seconds = present.window_seconds or watched.watch_list.window_seconds
        detectors.baselines = baselines = Baselines(seconds, watched.subjects)
        baselines.latest, self._day = present.latest, present.latest // DAY
        if present.rows:
            days = (load(read(_key(number)), _Day) for number in range(_DAY_KEYS))
            baselines.days = {day.number: _array(day.rows) for day in days if day.window_seconds == seconds}
            baselines.days = {number: day for number, day in baselines.days.items() if number < self._day}
            baselines.topics, baselines.days[self._day] = _array(present.rows), _array(present.today)
            detectors.follow(watched)
        _migrate(present, detectors)

    @property
    def has_new_day(self) -> bool:
        return self.detectors.baselines.latest // DAY != self._day

    def changes(self) -> list[Change]:
        """The days that have ended since the last call, and then the present."""
        detectors, baselines = self.detectors, self.detectors.baselines
        history, seconds = baselines.history, baselines.window_seconds
        changes: list[Change] = [
            (_key(number), stored(_Day(number, seconds, _bytes(day))))
            for number, day in sorted(baselines.days.items())
            if self._day <= number < history.number
        ]
        self._day = history.number
        times = detectors.judged, detectors.quiet, seconds, baselines.latest
        present = _Present(*times, detectors.lineages, _bytes(baselines.topics), _bytes(history.today))
        return [*changes, (_PRESENT, stored(present, _FORMAT))]


def _migrate(present: _Present, detectors: Detectors) -> None:
    """A topic keeps its usual volume and mood, and any alert in force, so its next window is judged."""
    watched, seconds = detectors.watched, present.window_seconds
    for name, former in present.topics.items():
        number = watched.numbers.get(name)
        if number is None or present.definitions.get(name) not in (None, watched.definitions[number]):
            continue
        row, volume, mood = detectors.baselines.topics[number], former["volume"], former["mood"]
        row["windows"] = min(volume["baseline"]["windows"], _FORMER_MEMORY)
        row["mean"] = row["recent_mean"] = volume["baseline"]["mean"]
        row["mean_of_rest"] = max(0, present.topics["all"]["volume"]["baseline"]["mean"] - row["mean"])
        row["mean_weight"] = volume["baseline"]["weight"]
        row["share"], row["share_weight"] = sin(mood["baseline"]["mean"] / 2) ** 2, mood["baseline"]["weight"]
        row["retrained"] = mood.get("retrained", False)
        row["silence_reported"] = former.get("silence", {}).get("reported", False)
        detectors.lineages = detectors.lineages | mood.get("lineages", {})
        if resting := max(volume["resting"], mood["resting"]):
            detectors.open_incident(
                number, "more_negative" if mood["resting"] else "burst", resting * seconds
            )


def _key(day: int) -> bytes:
    return b"day-%d" % (day % _DAY_KEYS)


def _bytes(rows: np.ndarray) -> bytes:
    np.save(file := BytesIO(), rows)
    return file.getvalue()


def _array(content: bytes) -> np.ndarray:
    return np.load(BytesIO(content))
