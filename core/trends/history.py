"""Four weeks of every topic, a day at a time: its volume by the hour, and the day's extremes."""

import numpy as np

HOUR, DAY = 3_600, 86_400
DAYS = 28  # remembered, besides today
# The volume of an hour in a reported silence. That may be a nightly close, so no tweets are due in that hour
# next day. It may be a fault, so their return is no burst.
OUTAGE = -1
_PEAKS = ("volume", "rise", "fall", "tweets")  # each has a value for every length of time


def blank_day(subjects: np.ndarray, lengths: int) -> np.ndarray:
    """A row for each topic. NaN stands for what was not watched."""
    fields: list[tuple] = [
        ("subject", "<i8"),
        ("hourly", "<f4", 24),  # tweets a window, in each hour of UTC
        *((name, "<f4", (lengths,)) for name in _PEAKS),
        ("missed", "<f4"),  # the most tweets that were due in one silence
        ("silence", "<f4"),  # the longest one, in seconds
    ]
    rows = np.array([(0, *[np.nan] * (len(fields) - 1))], fields).repeat(len(subjects))
    rows["subject"] = subjects
    return rows


def carry_over(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Copy into `new` the rows of `old` that have the same subject."""
    _, source, target = np.intersect1d(old["subject"], new["subject"], return_indices=True)
    new[target] = old[source]
    return new


class History:
    """What the days before one day say about it. Every array has a row for each topic."""

    def __init__(self, days: dict[int, np.ndarray], number: int) -> None:
        """`days` are by their number since 1970, and include this one."""
        self.number, self.today = number, days[number]
        blank = blank_day(self.today["subject"], self.today["volume"].shape[1])
        numbers = np.arange(number - 1, number - DAYS - 1, -1)
        self._past = past = np.stack([days.get(earlier, blank) for earlier in numbers.tolist()])
        is_weekend = (np.append(numbers, number) + 3) % 7 >= 5  # 1970 began on a Thursday
        is_like = is_weekend[:-1] == is_weekend[-1]
        with_outages = np.maximum(past["hourly"], 0)
        self.least_hourly = np.minimum(_quantile(with_outages[is_like], 0.5), _quantile(with_outages, 0.5))
        hourly = np.where(past["hourly"] == OUTAGE, np.nan, past["hourly"])
        self.hourly = _quantile(hourly[is_like], 0.5)
        if is_weekend[-1]:
            # Far from Greenwich, a working day reaches into only one of UTC's Saturday and Sunday. Weekdays
            # stand in for a first one, which is seldom the busier.
            same_day = _quantile(hourly[6::7], 0.5)
            self.hourly = np.fmax(self.hourly, np.where(np.isnan(same_day), _quantile(hourly, 0.5), same_day))
        # A peak that one day in ten reaches is part of the topic's tail. A mood spills over more days.
        shares = {"volume": 0.9, "missed": 0.9, "rise": 0.75, "fall": 0.75}
        self.usual_peaks = {name: np.nan_to_num(_quantile(past[name], q)) for name, q in shares.items()}

    def note_peaks(self, **values: np.ndarray) -> None:
        for name, value in values.items():
            self.today[name] = np.fmax(self.today[name], value)

    def days_without(self, name: str, place: tuple[int, ...], value: float) -> int:
        """For how many whole days before today the peak at `place` has been below this value."""
        if self.today[name][place] > np.float32(value):
            return 0
        peaks = np.moveaxis(self._past[name], 0, -1)[place]
        is_below = np.append(peaks < value, False)
        days = int(is_below.argmin())
        # The earliest day that was watched is seldom whole.
        return max(0, days - 1) if days < DAYS and np.isnan(peaks[days]) else days


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the first axis, ignoring NaN. NumPy's own loops over the other axes in Python."""
    place = share * np.maximum(np.isfinite(values).sum(axis=0) - 1, 0)
    ordered = np.sort(values, axis=0)
    low, high = (
        np.take_along_axis(ordered, way(place).astype(int)[None], 0)[0] for way in (np.floor, np.ceil)
    )
    return low + (high - low) * (place % 1)
