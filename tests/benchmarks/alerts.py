"""False alerts and detection, on shuffled SemEval tweets with Poisson arrivals."""

import argparse

import numpy as np

from skipstream.core import load_model
from skipstream.core.files import read_examples
from skipstream.core.search.watchlist import WatchList
from skipstream.core.trends.detectors import Detectors
from skipstream.core.trends.events import trends_of
from tests.support import DATA

WEEK = 7 * 24 * 60  # windows
RATES = (2, 10, 20, 50, 200, 2000)


def negatives_of_real_tweets(data):
    """Whether the bundled model calls each tweet negative."""
    texts = read_examples(sorted((data / "semeval").glob("*2015*"))).texts
    return np.asarray(load_model().predict(texts)) == "negative"


def with_share(pool, share, random):
    """Tweets of the pool, drawn so that `share` of them are negative."""
    return random.choice(pool, 100_000, p=np.where(pool, share / pool.sum(), (1 - share) / (~pool).sum()))


def arrivals(pool, rates, random):
    """For each window, its tweets and how many of them are negative."""
    tweets = random.poisson(rates)
    negative = np.concatenate(([0], random.choice(pool, tweets.sum()).cumsum()))
    return list(zip(tweets.tolist(), np.diff(negative[tweets.cumsum()], prepend=0).tolist(), strict=True))


def alerts(windows):
    """The number and kind of each alert that fresh detectors raise, with the default settings."""
    detectors, settings = Detectors(), WatchList()
    counts = [(negative, tweets - negative, 0, 0) for tweets, negative in windows]
    judged = (detectors.judge(trend, settings) for trend in trends_of(0, 60, ["t"] * len(counts), counts))
    return [(number, alert.kind) for number, raised in enumerate(judged) for alert in raised]


def false_alerts_a_week(pool, rate, weeks, random, swing=0.0):
    rates = rate * (1 + swing * np.sin(np.arange(WEEK) * 2 * np.pi / (24 * 60)))
    return sum(len(alerts(arrivals(pool, rates, random))) for _ in range(weeks)) / weeks


def share_caught(before, after, factor, kind, trials, random):
    """How often a change after 10 to 120 calm windows of 200 tweets is reported in its first two windows."""
    caught = 0
    for calm in random.integers(10, 121, trials).tolist():
        windows = arrivals(before, [200] * calm, random) + arrivals(after, [200 * factor] * 2, random)
        caught += bool({(calm, kind), (calm + 1, kind)} & set(alerts(windows)))
    return caught / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=20)
    parser.add_argument("--trials", type=int, default=2000)
    size, random = parser.parse_args(), np.random.default_rng(0)
    pool = negatives_of_real_tweets(DATA)
    print("| Tweets a window | False alerts a week | With a daily swing of ±50% |\n| --- | --- | --- |")
    for rate in RATES:
        steady, daily = (false_alerts_a_week(pool, rate, size.weeks, random, swing) for swing in (0, 0.5))
        print(f"| {rate:,} | {steady:.2f} | {daily:.2f} |")
    print("\n| Change, at 200 tweets a window | Reported within two windows |\n| --- | --- |")
    calm = with_share(pool, 0.2, random)
    for share in (0.4, 0.35, 0.3):
        caught = share_caught(calm, with_share(pool, share, random), 1, "more_negative", size.trials, random)
        print(f"| Negative share from 20% to {share:.0%} | {caught:.1%} |")
    for factor in (5, 2, 1.5):
        caught = share_caught(calm, calm, factor, "burst", size.trials, random)
        print(f"| Volume times {factor} | {caught:.1%} |")


if __name__ == "__main__":
    main()
