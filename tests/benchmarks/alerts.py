"""The detectors on real companies' tweet volumes: the NAB standard score, and injected rises."""

import argparse
import csv
from typing import NamedTuple

import numpy as np

from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.detectors import Detectors, judge_all
from skipstream.core.trends.matching import Watched
from tests.support import DATA

WINDOW = 300  # seconds
HOUR, DAY, WEEK = 12, 288, 2016  # windows
UNSCORED = 750  # windows
OTHER_ALERT_COST = 0.11
CALM_SHARE = 0.2  # of negative tweets. The series have no labels, so moods are simulated.
# What multiplies each window's volume, and the negative share meanwhile. A rise stays at its top for an hour.
CHANGES = {
    **{
        f"Tenfold over {minutes} minutes": (
            np.r_[np.linspace(1, 10, minutes // 5 + 1)[1:], [10] * HOUR],
            CALM_SHARE,
        )
        for minutes in (10, 30, 120)
    },
    "A day at twice the volume, 40% negative": (np.full(DAY, 2.0), 0.4),
    "A day at twice the volume, 60% negative": (np.full(DAY, 2.0), 0.6),
}


class Series(NamedTuple):
    name: str
    start: int  # of the first window, in Unix time
    tweets: np.ndarray
    incidents: list[tuple[int, int]]  # the first and last window of each


class Score(NamedTuple):
    raw: float
    incidents: int
    caught: int
    others: int
    weeks: float

    @property
    def standard(self):
        """From 0 for a detector that never alerts, to 100."""
        return 100 * (self.raw + self.incidents) / (2 * self.incidents)


def read_series(folder):
    def windows(times):
        return np.array(times, "datetime64[s]").astype(int) // WINDOW

    with (folder / "incidents.csv").open() as file:
        incidents = list(csv.DictReader(file))
    for path in sorted(set(folder.glob("*.csv")) - {folder / "incidents.csv"}):
        times, tweets = np.loadtxt(path, str, delimiter=",", skiprows=1).T
        numbers = windows(times)
        own = [windows([row["start"], row["end"]]) for row in incidents if row["topic"] == path.stem]
        counts = np.bincount(numbers - numbers[0], tweets.astype(int)).astype(int)
        yield Series(path.stem, numbers[0] * WINDOW, counts, [tuple(span - numbers[0]) for span in own])


def score(series, raised):
    """Of alerts in these windows, by the Numenta Anomaly Benchmark's standard profile."""

    def worth(position):
        return 2 / (1 + np.exp(5 * position)) - 1 if position <= 3 else -1

    raised, raw, caught = sorted(window for window in raised if window >= UNSCORED), 0.0, 0
    for first, last in series.incidents:
        inside = [window for window in raised if first <= window <= last]
        raw += worth((inside[0] - last - 1) / (last - first + 1)) / worth(-1) if inside else -1
        caught += bool(inside)
    others = [own for own in raised if not any(first <= own <= last for first, last in series.incidents)]
    for window in others:
        since = [(window - last) / (last - first) for first, last in series.incidents if last < window]
        raw += OTHER_ALERT_COST * worth(since[-1] if since else np.inf)
    return Score(raw, len(series.incidents), caught, len(others), (len(series.tweets) - UNSCORED) / WEEK)


def total(scores):
    return Score(*map(sum, zip(*scores, strict=True)))


def window_of(series, alert):
    return (int(alert.end.timestamp()) - series.start) // WINDOW - 1


def alert_windows(series, sensitivity="normal"):
    """When each alert of any kind is raised, with the company as a stream of its own."""
    rows = np.zeros((len(series.tweets), 6), np.int64)
    rows[:, 0], rows[:, 3] = series.start + WINDOW * np.arange(len(rows)), series.tweets
    alerts, _ = judge_all(WatchList(window_seconds=WINDOW, sensitivity=sensitivity), rows[series.tweets > 0])
    return [window_of(series, alert) for alert in alerts]


def inject(series, tries, random):
    """For each change and try: whether an alert was raised during it, and how many tweets it added.

    Each try is a topic, which is a copy of the series with one change. That begins after the first week, at a
    random time that is a day or more from any marked incident.
    """
    size = len(series.tweets)
    is_free = (np.arange(size) >= WEEK) & (np.arange(size) < size - DAY)
    for first, last in series.incidents:
        is_free[max(0, first - DAY) : last + DAY] = False
    changes = [change for change in CHANGES.values() for _ in range(tries)]
    starts, added = random.choice(np.flatnonzero(is_free), len(changes)), []
    tweets = np.tile(series.tweets[:, None], 1 + len(changes))
    shares = np.full(tweets.shape, CALM_SHARE)
    for topic, (start, (factors, share)) in enumerate(zip(starts, changes, strict=True), 1):
        during = slice(start, start + len(factors)), topic
        extra = random.poisson(tweets[during] * (factors - 1))
        tweets[during], shares[during] = tweets[during] + extra, share
        added.append(extra.sum())
    negative = random.binomial(tweets, shares)
    topics = {str(number): Topic(["word"]) for number in range(len(changes))}
    detectors, caught = Detectors(Watched(WatchList(topics, WINDOW))), np.zeros(len(changes), bool)
    for window, (own, bad) in enumerate(zip(tweets, negative, strict=True)):
        span = series.start + window * WINDOW, series.start + (window + 1) * WINDOW
        for alert in detectors.judge(span, np.column_stack((bad, own - bad, 0 * own, 0 * own))):
            if alert.topic != "all" and alert.kind in ("burst", "more_negative"):
                number = int(alert.topic)
                caught[number] |= 0 <= window - starts[number] < len(changes[number][0])
    return caught.reshape(-1, tries), np.reshape(added, (-1, tries))


def main(tries, sensitivities):
    companies, random = list(read_series(DATA / "volumes")), np.random.default_rng(0)
    print("| Sensitivity | Company | Score | Incidents caught | Other alerts | A topic-week |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for sensitivity in sensitivities:
        scores = {series.name: score(series, alert_windows(series, sensitivity)) for series in companies}
        for name, own in (scores | {"All": total(scores.values())}).items():
            figures = f"{own.caught} of {own.incidents} | {own.others} | {own.others / own.weeks:.2f}"
            print(f"| {sensitivity} | {name} | {own.standard:.1f} | {figures} |", flush=True)
    if not tries:
        return
    caught, added = np.stack([inject(series, tries, random) for series in companies], axis=2)
    print(
        "\n| Injected | "
        + " | ".join(series.name for series in companies)
        + " | All | Adding 100 tweets or more |"
    )
    print("| --- |" + " ---: |" * (len(companies) + 2))
    for name, own, large in zip(CHANGES, caught, added >= 100, strict=True):
        rates = [*own.mean(axis=1), own.mean(), own[large].mean()]
        print(f"| {name} | " + " | ".join(f"{rate:.0%}" for rate in rates) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=50, help="of each change, for each company")
    parser.add_argument("--sensitivities", nargs="+", default=["normal"], choices=["low", "normal", "high"])
    main(**vars(parser.parse_args()))
