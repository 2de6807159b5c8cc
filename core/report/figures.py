"""The counts behind every chart and table, and the alerts that go with them."""

from collections import defaultdict
from typing import Any

import msgspec
import numpy as np

from ..trends.baselines import LEARNING_SECONDS
from ..trends.events import Alert
from .periods import Period
from .store import Store
from .tables import QUARTER

MOST_ALERTS = 200
_SUMS = "sum(negative), sum(neutral), sum(positive), sum(skipped)"


class Figures(msgspec.Struct):
    """One topic in one period. Counts are of negative, neutral, positive and skipped tweets."""

    name: str
    counts: list[int]
    series: list[list[int]]  # the counts of each step
    before: list[int] | None = None  # those of the period before, if the store covers it
    changed: list[int] = []  # when the topic's definition changed, in either period
    learning: bool = False  # what is usual for it, so that its alerts are fewer


def span(store: Store) -> tuple[int, int] | None:
    """From the first tweet's second to just after the last one's. A tweet with no time is at 0."""
    dated = "SELECT min(earliest), max(latest) + 1 FROM quarters WHERE topic = 'all' AND time > 0"
    first, last = store.rows(dated)[0]
    return None if first is None else (first, last)


def series(store: Store, edges: list[int], topic: str | None = None) -> dict[str, np.ndarray]:
    """For each topic that has tweets, or just the one, a row of counts for each step between the edges."""
    # Whole quarters of an hour are read from their own table, and only those that an edge cuts by the second.
    cut = sorted({edge - edge % QUARTER for edge in edges if edge % QUARTER})
    chosen = "time >= $start AND time < $end AND ($topic IS NULL OR topic = $topic)"
    parts = [f"SELECT * EXCLUDE (earliest, latest) FROM quarters WHERE {chosen} AND time NOT IN $cut"]
    parts += [f"FROM seconds WHERE {chosen} AND time >= {low} AND time < {high}" for low, high in _runs(cut)]
    found = store.rows(
        f"""SELECT topic, step, {_SUMS} FROM ({" UNION ALL ".join(parts)})
        ASOF JOIN (SELECT unnest($edges) AS edge, generate_subscripts($edges, 1) - 1 AS step) ON time >= edge
        GROUP BY ALL""",
        start=edges[0],
        end=edges[-1],
        topic=topic,
        cut=cut or [-1],
        edges=edges,
    )
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(edges) - 1, 4), np.int64))
    for name, step, *sums in found:
        counts[name][step] = sums
    return counts


def figures(store: Store, period: Period, names: list[str]) -> list[Figures]:
    earlier = 2 * period.start - period.end
    # Where only quarters of an hour are left, the period before starts on one, and its counts are scaled.
    read_from = earlier - earlier % QUARTER * (earlier < store.value("SELECT detail_from FROM store"))
    scale = (period.start - earlier) / (period.start - read_from)
    counts = series(store, [read_from, *period.edges])
    began = dict(store.rows("SELECT topic, min(earliest) FROM quarters GROUP BY topic"))
    changes = defaultdict(list)
    changed = "SELECT topic, time FROM changes WHERE time > greatest($start, 0) AND time < $end"
    for name, time in store.rows(changed, start=earlier, end=period.end):
        changes[name].append(time)
    found, (_, latest) = [], span(store) or (0, 0)
    redefined = dict(store.rows("SELECT topic, max(time) FROM changes GROUP BY topic"))
    for name in names:
        before, steps = (
            [round(count * scale) for count in counts[name][0].tolist()],
            counts[name][1:].tolist(),
        )
        covered = began.get(name, period.end) < earlier + period.step and not changes[name]
        totals = counts[name][1:].sum(axis=0).tolist()
        learning = latest - max(began.get(name, 0), redefined.get(name, 0)) < LEARNING_SECONDS
        found.append(Figures(name, totals, steps, before if covered else None, changes[name], learning))
    return found


def alerts(store: Store, start: int, end: int, topic: str | None) -> list[Alert]:
    """The newest first."""
    found = store.rows(
        f"""SELECT record FROM alerts WHERE start >= $start AND start < $end
        AND ($topic IS NULL OR topic = $topic) ORDER BY start DESC, topic, kind LIMIT {MOST_ALERTS}""",
        topic=topic,
        start=start,
        end=end,
    )
    return [msgspec.json.decode(record, type=Alert) for (record,) in found]


def overview(period: Period, topics: list[Figures], raised: list[Alert]) -> dict[str, Any]:
    """What the page draws, live or in a report."""
    return {"step": period.step, "edges": period.edges, "topics": topics, "alerts": raised}


def _runs(quarters: list[int]) -> list[list[int]]:
    """The stretches of time that these quarters cover."""
    runs: list[list[int]] = []
    for quarter in quarters:
        if runs and runs[-1][1] == quarter:
            runs[-1][1] += QUARTER
        else:
            runs.append([quarter, quarter + QUARTER])
    return runs
