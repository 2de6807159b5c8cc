"""Prometheus metrics of the watched topics. Only the worker that tracks windows has them."""

from math import nan

from prometheus_client import Counter, Gauge

from ...core.labels import LABELS
from ...core.trends.events import KINDS
from ...core.trends.tracker import Checkpoint

TWEETS = Counter("skipstream_topic_tweets_total", "Labelled tweets in closed windows.", ["topic", "label"])
NET_SENTIMENT = Gauge(
    "skipstream_topic_net_sentiment", "Positive minus negative share in the last closed window.", ["topic"]
)
ALERTS = Counter("skipstream_topic_alerts_total", "Bursts and shifts in sentiment.", ["topic", "kind"])
LATE = Counter("skipstream_late_tweets_total", "Tweets that came after their window had closed.")


def observe(checkpoint: Checkpoint) -> None:
    for trend in checkpoint.trends:
        for label in LABELS:
            TWEETS.labels(trend.topic, label).inc(getattr(trend, label))
        for kind in KINDS:
            ALERTS.labels(trend.topic, kind)  # increase() misses the first alert of a series that starts at 1
        NET_SENTIMENT.labels(trend.topic).set(nan if trend.net_sentiment is None else trend.net_sentiment)
        LATE.inc(trend.late)
    for alert in checkpoint.alerts:
        ALERTS.labels(alert.topic, alert.kind).inc()
