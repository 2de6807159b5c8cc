"""The state of the feeds, for Prometheus."""

from prometheus_client import Counter, Gauge, disable_created_metrics

disable_created_metrics()

CAUSES = ("closed", "silent", "network", "http", "rate_limit")
DROPS = ("repeat", "partial", "too_large")

CONNECTED = Gauge("skipstream_feed_connected", "1 while the feed's connection is open.", ["feed"])
LAST_MESSAGE = Gauge(
    "skipstream_feed_last_message_timestamp_seconds", "When the last message or heartbeat came.", ["feed"]
)
LAG = Gauge("skipstream_feed_lag_seconds", "Age of the newest message when Kafka acknowledged it.", ["feed"])
MESSAGES = Counter("skipstream_feed_messages_total", "Messages that Kafka acknowledged.", ["feed"])
RECONNECTS = Counter("skipstream_feed_reconnects_total", "Connections lost or refused.", ["feed", "cause"])
DROPPED = Counter("skipstream_feed_dropped_total", "Messages not written to Kafka.", ["feed", "reason"])


def start_series(feed: str) -> None:
    """Export zeros from the start, so that `increase` sees the first event of each kind."""
    for metric in (CONNECTED, LAG, MESSAGES):
        metric.labels(feed)
    for cause in CAUSES:
        RECONNECTS.labels(feed, cause)
    for reason in DROPS:
        DROPPED.labels(feed, reason)
    LAST_MESSAGE.labels(feed).set_to_current_time()
