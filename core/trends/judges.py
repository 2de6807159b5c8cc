"""Every topic's detectors, shown one window after another. The workers and `report` share them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from ..search.watchlist import ALL, WatchList
from .detectors import Detectors, Readers
from .events import Alert, Trend, trends_of

_LONGEST_SILENCE = 120  # windows; by then the baseline has forgotten that tweets were due
_NO_TWEETS = (0, 0, 0, 0)


class Judges(msgspec.Struct):
    judged: int = 0  # the end of the last window with tweets that the detectors saw
    window_seconds: int = 0
    topics: dict[str, Detectors] = {}
    quiet: int = 0  # the end of the last window without any
    definitions: dict[str, int] = {}

    def redefine(self, definitions: dict[str, int]) -> None:
        """A topic with new terms starts again, so that a wider net is no burst."""
        kept = (name for name, own in definitions.items() if self.definitions.get(name, own) == own)
        self.topics = {name: self.topics[name] for name in kept if name in self.topics}
        self.definitions = definitions

    def judge(
        self, trends: list[Trend], watch_list: WatchList, readers: Sequence[Readers] = ()
    ) -> list[Alert]:
        """One window's trends, with all traffic first. Partial counts would mislead, and are passed over."""
        everything = trends[0]
        start, end = int(everything.start.timestamp()), int(everything.end.timestamp())
        self.judged = end
        if everything.partial:
            return []
        if self.window_seconds != end - start:
            self.window_seconds, self.topics = end - start, {}
        usual = self._detectors(ALL).volume.baseline.mean
        traffic = min(1.0, everything.tweets / usual) if usual else 1.0
        alerts = []
        for number, trend in enumerate(trends):
            if not trend.partial:
                own = readers[number] if readers else None
                alerts += self._detectors(trend.topic).judge(trend, watch_list, own, traffic)
        return alerts

    def judge_silence(self, until: int, watch_list: WatchList) -> list[Alert]:
        """No tweet came between the last window and `until`. That is one alert, not one for each topic."""
        seconds, alerts = self.window_seconds, []
        if ALL not in self.topics:
            return []
        ends = range(max(self.judged, self.quiet) + seconds, until + 1, seconds)
        for end in ends[:_LONGEST_SILENCE]:
            (nothing,) = trends_of(end - seconds, end, [ALL], [_NO_TWEETS])
            alerts += self.topics[ALL].judge_empty(nothing, watch_list)
        self.quiet = ends[-1] if ends else self.quiet
        return alerts

    def _detectors(self, topic: str) -> Detectors:
        if topic not in self.topics:
            self.topics[topic] = Detectors()
        return self.topics[topic]


def alerts_in(watch_list: WatchList, rows: Iterable[Sequence]) -> list[Alert]:
    """The alerts that workers would raise over these counts, without their terms and examples.

    A row is a window's start in Unix seconds, a topic, then its counts in the order of `trends_of`.
    """
    windows: dict[int, dict[str, Sequence[int]]] = defaultdict(dict)
    for start, topic, *counts in rows:
        windows[int(start)][topic] = counts
    judges, names, alerts = Judges(), watch_list.names, []
    for start, by_topic in sorted(windows.items()):
        counts = [by_topic.get(name, _NO_TWEETS) for name in names]
        alerts += judges.judge_silence(start, watch_list)
        alerts += judges.judge(trends_of(start, start + watch_list.window_seconds, names, counts), watch_list)
    return alerts
