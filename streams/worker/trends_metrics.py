"""Prometheus metrics of the watched topics. Only the worker that tracks windows has them."""

import time
from collections import Counter
from collections.abc import Iterator
from math import nan

from prometheus_client import REGISTRY, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ...core.labels import LABELS
from ...core.trends.events import KINDS
from ...core.trends.matching import Watched
from ...core.trends.tracker import Checkpoint

_SLACK_SECONDS = 5  # for heartbeats and commits


class TopicMetrics(Collector):
    """The series are made when they are scraped, as a backlog closes thousands of windows between scrapes."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._tweets: Counter[tuple[str, str]] = Counter()
        self._alerts: Counter[tuple[str, str]] = Counter()
        self._late = 0
        self._sentiment: dict[str, float | None] = {}
        self._newest, self._fresh_until = 0.0, 0.0

    def observe(self, checkpoint: Checkpoint, watched: Watched) -> None:
        self._names, self._late = watched.names, self._late + checkpoint.stragglers.late
        self._alerts.update((alert.topic, alert.kind) for alert in checkpoint.alerts)
        self._tweets += checkpoint.counted
        latest = max((trend.end for trend in checkpoint.trends), default=None)
        if latest and latest.timestamp() >= self._newest:  # an older window does not set the gauge
            trends = [trend for trend in checkpoint.trends if trend.end == latest]
            if not trends[0].revised:
                settings = watched.watch_list
                lifetime = settings.window_seconds + settings.grace_seconds + _SLACK_SECONDS
                self._sentiment, self._fresh_until = {}, time.monotonic() + lifetime
            self._newest = latest.timestamp()
            self._sentiment |= {trend.topic: trend.net_sentiment for trend in trends}

    def forget_sentiment(self) -> None:
        self._sentiment = {}

    def collect(self) -> Iterator[Metric]:
        tweets = CounterMetricFamily(
            "skipstream_topic_tweets", "Labelled tweets in published windows.", labels=["topic", "label"]
        )
        alerts = CounterMetricFamily(
            "skipstream_topic_alerts", "Bursts, silences and shifts in sentiment.", labels=["topic", "kind"]
        )
        sentiment = GaugeMetricFamily(
            "skipstream_topic_net_sentiment",
            "Positive minus negative share in the last window; NaN if it had no tweets.",
            labels=["topic"],
        )
        for topic in self._names:  # zeros too: increase() misses the first step of a series that starts at 1
            for label in LABELS:
                tweets.add_metric([topic, label], self._tweets[topic, label])
            for kind in KINDS:
                alerts.add_metric([topic, kind], self._alerts[topic, kind])
        fresh = time.monotonic() < self._fresh_until
        for topic, net in self._sentiment.items():
            sentiment.add_metric([topic], net if fresh and net is not None else nan)
        yield from (tweets, alerts, sentiment)
        yield CounterMetricFamily(
            "skipstream_late_tweets", "Tweets that came too late to revise their window.", self._late
        )


TOPIC_METRICS = TopicMetrics()
REGISTRY.register(TOPIC_METRICS)
