"""A file's alerts, from the workers' own detectors."""

import numpy as np
from msgspec.structs import replace

from ..errors import SkipstreamError
from ..labels import LABELS
from ..search.watchlist import WatchList
from ..trends.detectors import judge_all
from ..trends.events import Alert, Example, duration
from ..trends.evidence import explain
from ..trends.history import DAY
from . import tweets
from .periods import Period, step_for
from .store import Store
from .tweets import Selection

EXPLAINED = 100  # the latest alerts, which get terms and examples
_USUAL_WINDOW_SECONDS = 300
_USUAL_MOST_WINDOWS, _MOST_WINDOWS = 20_000, 200_000
_SAMPLE = 1_000


def window_for(period: Period, grain: int, asked: int | None) -> int:
    """In seconds. A window shorter than the `grain` of the file's times would be mostly empty."""
    span = period.end - period.start
    if not asked:
        usual = max(_USUAL_WINDOW_SECONDS, step_for(span, _USUAL_MOST_WINDOWS, least=grain))
        return min(usual, period.step, DAY)
    if span > asked * _MOST_WINDOWS:
        raise SkipstreamError(
            f"the tweets span {duration(span)}, or over {_MOST_WINDOWS:,} windows of {duration(asked)}: "
            "give a longer --window"
        )
    return max(asked, grain)


def find_alerts(
    store: Store, watch_list: WatchList, period: Period, window: int
) -> tuple[list[Alert], set[str]]:
    """The alerts, oldest first, and the topics that were still learning at the end."""
    counts = store.table(
        """SELECT time - time % $window AS start, number,
            sum(negative), sum(neutral), sum(positive), sum(skipped)
        FROM seconds
        JOIN (SELECT unnest($names) AS topic, generate_subscripts($names, 1) - 1 AS number) USING (topic)
        WHERE time >= $first AND time < $end GROUP BY ALL ORDER BY start""",
        window=window,
        names=watch_list.names,
        first=period.start,
        end=period.end,
    )
    rows = np.column_stack([column.cast("int64") for column in counts.columns])
    alerts, detectors = judge_all(
        replace(watch_list, window_seconds=window),
        rows,
        lambda topic, *span: store.keys_of(watch_list.names[topic], *span),
    )
    calm: dict[str, Selection] = {}
    latest: dict[str, int] = {}
    for number, alert in enumerate(alerts):
        during = behind(alert)
        before = replace(during, start=max(1, during.start - max(DAY, 30 * window)), end=during.start)
        # A day that holds an earlier incident is not calm, so that incident's own calm day serves again.
        if latest.get(alert.topic, 0) < before.start:
            calm[alert.topic] = before
        latest[alert.topic] = during.end
        if number >= len(alerts) - EXPLAINED:
            usual = _examples(store, replace(calm[alert.topic], label=during.label))
            explain(alert, _examples(store, during), usual, watch_list.topics.get(alert.topic))
    return alerts, {watch_list.names[number] for number in np.flatnonzero(detectors.is_learning)}


def behind(alert: Alert) -> Selection:
    start, end = int(alert.start.timestamp()), int(alert.end.timestamp())
    return Selection(alert.topic, start, end, "negative" if alert.kind == "more_negative" else "")


def _examples(store: Store, selection: Selection) -> list[Example]:
    rows = tweets.sample(store, selection, _SAMPLE).to_pylist()
    return [Example(row["id"], row["text"], LABELS[row["label"]]) for row in rows]
