"""The worker's Prometheus metrics. They are updated once a batch, and every label has few values."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from ...core import payloads
from ...core.labels import LABELS
from ...core.output.json_lines import SKIP_REASONS

disable_created_metrics()


class ArrayHistogram(Collector):
    """A histogram that observes a whole array in one call."""

    def __init__(self, name: str, documentation: str, buckets: Sequence[float]) -> None:
        self._name, self._documentation = name, documentation
        self._bounds = np.array([*buckets, np.inf])
        self._counts = np.zeros(len(self._bounds), np.int64)
        self._sum = 0.0
        REGISTRY.register(self)

    def observe(self, values: np.ndarray) -> None:
        self._counts += np.bincount(self._bounds.searchsorted(values), minlength=len(self._bounds))
        self._sum += float(values.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        buckets = list(zip(map(floatToGoString, self._bounds), self._counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._documentation, buckets, self._sum)


RECEIVED = Counter("skipstream_messages_received_total", "Records read from the raw topic.")
LABELLED = Counter("skipstream_tweets_labelled_total", "Labelled tweets that Kafka acknowledged.", ["label"])
SKIPPED = Counter("skipstream_tweets_skipped_total", "Tweets written without a label.", ["reason"])
REJECTED = Counter("skipstream_messages_rejected_total", "Records sent to the rejected topic.", ["reason"])
NOTICES = Counter("skipstream_notices_total", "Feed notices, such as deletions.", ["kind"])
REVIEWS = Counter("skipstream_reviews_queued_total", "Tweets sent to the review topic.")

LAG_MESSAGES = Gauge("skipstream_lag_messages", "Records not yet handled in this worker's partitions.")
LAG_SECONDS = Gauge("skipstream_lag_seconds", "Age of the last record handled in a partition that is behind.")
PARTITIONS = Gauge("skipstream_assigned_partitions", "Partitions of the raw topic that this worker owns.")
THROTTLED = Counter("skipstream_throttled_seconds_total", "Time for which a quota held the worker back.")
READY = Gauge("skipstream_ready", "1 while the worker has its models and partitions and reaches Kafka.")

BATCH_SECONDS = Histogram(
    "skipstream_batch_duration_seconds",
    "Time to decode, label and encode one batch.",
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1),
)
END_TO_END_SECONDS = ArrayHistogram(
    "skipstream_end_to_end_latency_seconds",
    "From a raw record's timestamp until Kafka acknowledged its labelled tweet.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)

MODEL = Gauge("skipstream_model_info", "1 for each model in service.", ["language", "version", "recipe"])
LEXICON_SIZE = Gauge("skipstream_lexicon_entries", "Size of the lexicon in service.", ["language"])
MODEL_SWAPS = Counter("skipstream_model_swaps_total", "Models that took over from another.")
MODEL_FAILURES = Counter("skipstream_model_load_failures_total", "Published models that could not be loaded.")

# A series must exist before its first event, or `rate` and `increase` would miss that event.
_BY_LABEL = [*map(SKIPPED.labels, reversed(SKIP_REASONS)), *map(LABELLED.labels, LABELS)]
_BY_REASON = {reason: REJECTED.labels(reason) for reason in payloads.REASONS}
_BY_KIND = {kind: NOTICES.labels(kind) for kind in payloads.NOTICES}


def count_input(messages: int, rejections: list[payloads.Rejection], notices: Mapping[str, int]) -> None:
    RECEIVED.inc(messages)
    for rejection in rejections:
        _BY_REASON[rejection.reason].inc()
    for kind, count in notices.items():
        _BY_KIND[kind].inc(count)


def count_output_on(delivery: asyncio.Future, labels: np.ndarray, timestamps: np.ndarray) -> None:
    """Count the tweets once `delivery` has succeeded. A skipped tweet's label is negative."""

    def count(_: asyncio.Future) -> None:
        if not delivery.cancelled() and not delivery.exception():
            counts = np.bincount(labels + len(SKIP_REASONS)).tolist()
            for counter, tweets in zip(_BY_LABEL, counts, strict=False):
                if tweets:
                    counter.inc(tweets)
            END_TO_END_SECONDS.observe(np.maximum(time.time() - timestamps[timestamps >= 0] / 1000, 0))

    delivery.add_done_callback(count)


def totals(counter: Counter) -> dict[str, int]:
    """The counts of a counter that has one label."""
    samples = (sample for family in counter.collect() for sample in family.samples)
    return {value: int(sample.value) for sample in samples for value in sample.labels.values()}
