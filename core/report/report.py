"""A report on files: the dashboard's figures, themes and alerts, by the tweets' own times."""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ..errors import SkipstreamError
from ..files import Examples, FileOptions
from ..model import Model
from ..model.labelling import model_for, skip_note
from ..search.watchlist import Topic, WatchList
from ..trends.events import Alert, duration
from . import checked, figures, tweets
from .alerts import find_alerts, window_for
from .authors import top_authors
from .document import Contents, Timeline, report_html
from .figures import COUNTS, TWEETS
from .loading import load
from .periods import DAY, LAST_SECOND, MOST_STEPS, UTC, Period, cut, iso, step_for
from .rising import find_rising
from .store import Store
from .tables import QUARTER, SKIPPED, UNREAD
from .tweets import Selection
from .words import moving_words

_MOST_STEPS = 200
_FEWEST_STEPS = 16
_TWEETS_A_STEP = 20  # of the busiest topic, on average: a small file gets longer steps


@contextmanager
def open_report(
    paths: Sequence[Path],
    reading: FileOptions,
    models: Model | Mapping[str, Model],
    watch_list: WatchList,
    window: int | None = None,
    zone: ZoneInfo | None = None,
    labels: Examples | None = None,
) -> Iterator["Report"]:
    """Alerts are judged on windows of `window` seconds, or by default on ones that suit the file.

    Days are cut in `zone`, and times that name none are in it. Without one it is UTC, and on the page the
    reader's own. `labels` are people's, on random posts of the files.
    """
    models = models if isinstance(models, Mapping) else {models.language: models}
    with (
        TemporaryDirectory(prefix="skipstream-report-") as overflow,
        closing(Store(None, temp_directory=overflow)) as store,
    ):
        repeats = load(store, paths, reading, models, watch_list, zone)
        pa.default_memory_pool().release_unused()
        if not store.value("SELECT added FROM store"):
            raise SkipstreamError("found no tweets to report on")
        checks = checked.from_file(store, labels, models.values()) if labels else checked.from_review(store)
        yield Report(store, models, watch_list, window, repeats, zone, checks)


class Report:
    def __init__(
        self,
        store: Store,
        models: Mapping[str, Model],
        watch_list: WatchList,
        window: int | None,
        repeats: int,
        zone: ZoneInfo | None,
        checks: checked.Checked,
    ) -> None:
        self._store, self._models, self._watch_list = store, models, watch_list
        self.repeats, self._checks = repeats, checks
        self.period, self._timeline = _period(store, zone)
        grain = self._timeline.least
        self._asked_window, self.window = window, window_for(self.period, grain, window) if grain else None
        self.alerts: list[Alert] = []
        learning: set[str] = set()
        if self.window:
            self.alerts, learning = find_alerts(store, watch_list, self.period, self.window)
        totals, steps = figures.series(store, [0, LAST_SECOND]), figures.series(store, self.period.edges)
        counted = [
            figures.Figures(
                name,
                totals[name][0].tolist(),
                steps[name].tolist() if self.period.step else [],
                learning=name in learning,
            )
            for name in watch_list.names
        ]
        self.topics = checked.with_estimates(store, counted, 0, LAST_SECOND, checks)
        self.themes = {name: self._themes(name) for name in watch_list.names}
        self.authors = {name: top_authors(store, Selection(name)) for name in watch_list.names}

    def as_json(self) -> dict[str, Any]:
        def summary(topic: figures.Figures) -> dict[str, Any]:
            steps = zip(self.period.edges, topic.series, strict=False)
            themes = {
                label: [
                    {key: theme[key] for key in ("phrase", "tweets")}
                    for theme in self.themes[topic.name][label]
                ]
                for label in ("negative", "positive")
            }
            series = [
                {"start": iso(start, self._timeline.zone or UTC), **_named(counts)} for start, counts in steps
            ]
            top = self.authors[topic.name]["authors"]
            authors = [{"author": each["author"], **_named(each["counts"])} for each in top]
            return {
                **_named(topic.counts),
                "estimate": topic.estimate,
                "series": series,
                "themes": themes,
                "authors": authors,
                "learning": topic.learning,
            }

        topics = {topic.name: summary(topic) for topic in self.topics}
        return {
            "window_seconds": self.period.step or None,
            "repeats": self.repeats,
            "alert_window_seconds": self.window,
            "topics": topics,
            "alerts": self.alerts,
            "rising": find_rising(self._store, self._timeline.start, self._timeline.end, self._watch_list),
        }

    def as_html(self, title: str) -> str:
        def explain(language: str | None, texts: list[str], topic: Topic | None) -> list[dict[str, float]]:
            model = model_for(self._models, language)
            return moving_words(model, texts, [topic] * len(texts)) if model else [{} for _ in texts]

        contents = Contents(
            title,
            ", ".join(model.version for model in self._models.values()),
            list(self.notes()),
            Selection(),
            self._timeline,
            self.topics,
            self.alerts[::-1],
            self.themes,
            self.authors,
        )
        return report_html(self._store, contents, self._watch_list, explain)

    def notes(self) -> Iterator[str]:
        everything = self.topics[0]
        outside = sum(everything.counts) - sum(map(sum, everything.series))
        if everything.counts[SKIPPED]:
            skipped = f"SELECT count(*) FROM tweets WHERE first AND label = {SKIPPED} AND lang"
            foreign, blank = (self._store.value(f"{skipped} {test}") for test in (f"= '{UNREAD}'", "IS NULL"))
            yield skip_note(sum(everything.counts), foreign, blank)
        if self._checks.note:
            yield self._checks.note
        if self.repeats:
            yield f"Rows that repeat an earlier post, and are not counted again: {self.repeats:,}."
        if not self.period.step:
            yield "No times were found, so there is no timeline or alert."
        elif outside:
            yield f"Off the timeline but in the totals: {outside:,} with no time, or a far-off one."
        if self.window and self._asked_window not in (None, self.window):
            yield f"Alerts are judged on windows of {duration(self.window)}, as the times are no finer."

    def _themes(self, name: str) -> dict[str, Any]:
        """With every tweet at hand, what a sample found is counted exactly."""
        return tweets.themes(self._store, Selection(name), self._watch_list.topics.get(name), sys.maxsize)


def _period(store: Store, zone: ZoneInfo | None) -> tuple[Period, Timeline]:
    """Whole steps that suit the tweets' span, and the span itself, whose `least` is the grain of their times.

    A few strays, such as a pinned post, do not stretch the span.
    """
    dated = "FROM seconds WHERE topic = 'all' AND time > 0"
    weights = store.table(f"SELECT time, {TWEETS} AS tweets {dated} ORDER BY time")
    if not len(weights):
        return Period(0, [0, LAST_SECOND]), Timeline(0, LAST_SECOND, 0, 0, zone)
    times, running = weights["time"].to_numpy(), weights["tweets"].to_numpy().cumsum()
    low, high = times[running.searchsorted([0.01 * running[-1], 0.99 * running[-1]])]
    reach = max(2 * (high - low), DAY)
    near = times[(times >= low - reach) & (times <= high + reach)]
    first, last = int(near[0]), int(near[-1])
    # Steps shorter than the times' own grain, as in an export that has only dates, would be mostly empty.
    grain = math.gcd(DAY, int(np.gcd.reduce(near - first)))
    if zone and grain >= QUARTER:  # days stay whole when the clocks change
        walls = np.array(
            [datetime.fromtimestamp(time, zone).replace(tzinfo=UTC).timestamp() for time in near], int
        )
        grain = max(grain, math.gcd(DAY, int(np.gcd.reduce(walls - walls[0]))))
    sizes = f"SELECT sum({TWEETS}) AS tweets FROM quarters WHERE topic != 'all' GROUP BY topic"
    busiest = store.value(f"SELECT max(tweets) FROM ({sizes})") or running[-1]
    most = int(np.clip(busiest // _TWEETS_A_STEP, _FEWEST_STEPS, _MOST_STEPS))
    step = step_for(last + 1 - first, most, least=grain)
    if not zone and grain == DAY and first % DAY == 0:  # dates alone, which must not move to the day before
        zone = UTC
    inner = cut(max(1, first - 2 * step), last + 2 * step, step, zone or UTC).edges
    edges = inner[max(0, bisect_right(inner, first) - 1) : bisect_right(inner, last) + 1]
    shown = step_for(last + 1 - first, min(most, MOST_STEPS), least=grain)
    return Period(step, edges), Timeline(first, last + 1, shown, grain, zone)


def _named(counts: list[int]) -> dict[str, Any]:
    """An author's counts have no flood."""
    negative, neutral, positive, *_ = counts
    labelled = negative + neutral + positive
    net = round((positive - negative) / labelled, 4) if labelled else None
    return {
        "tweets": sum(counts),
        **dict(zip(COUNTS, counts, strict=False)),
        "net_sentiment": net,
    }
