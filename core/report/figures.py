"""The counts behind every chart and table, and the alerts that go with them."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from ..search.watchlist import ALL
from ..trends.baselines import LEARNING_SECONDS
from ..trends.events import Alert
from .estimates import Estimate
from .periods import Period
from .store import SAMPLE, Store
from .tables import DRAWS, PLACE_BITS, QUARTER

MOST_ALERTS = 200
COUNTS = ("negative", "neutral", "positive", "skipped", "flood")  # a flood's tweets are in none of the others
TWEETS = " + ".join(COUNTS)
_MOST_RUNS = 3
_IS_CUT = f"time - time % {QUARTER} IN (SELECT unnest($cut))"  # an edge lies inside its quarter of an hour
# For each quarter of an hour: a stream's sample has every tweet whose draw is under `DRAWS / thinning`.
_THINNING = f"""SELECT time AS quarter, greatest(1, ({TWEETS}) / $sample) AS thinning FROM quarters
    WHERE topic = 'all' AND time > $start - {QUARTER} AND time < $end"""

Read = TypeVar("Read")


class Figures(msgspec.Struct):
    """One topic in one period. Counts are in the order of `COUNTS`."""

    name: str
    counts: list[int]
    series: list[list[int]]  # the counts of each step
    before: list[int] | None = None  # those of the period before, if the store covers it
    changed: list[int] = []  # when the topic's definition changed, in either period
    learning: bool = False  # what is usual for it, so that its alerts are fewer
    since: int = 0  # how far back its present definition has been counted
    estimate: Estimate | None = None


def between_batches(store: Store, read: Callable[[], Read]) -> tuple[Read, int]:
    """What `read` gives, and the store's `added` then. It tries again if a batch came meanwhile."""
    for _ in range(3):
        added, found = store.value("SELECT added FROM store"), read()
        if added == store.value("SELECT added FROM store"):
            break
    return found, added


def span(store: Store) -> tuple[int, int] | None:
    """From the first tweet's second to just after the last one's. A tweet with no time is at 0."""
    dated = "SELECT min(earliest), max(latest) + 1 FROM quarters WHERE topic = 'all' AND time > 0"
    first, last = store.rows(dated)[0]
    return None if first is None else (first, last)


def cells(store: Store, edges: list[int], topic: str | None = None, lang: str = "") -> pa.Table:
    """The `topic`, `step` and counts of each step between the edges that has tweets, in all topics or one."""
    cut = sorted({edge - edge % QUARTER for edge in edges if edge % QUARTER})
    rows = _in_language(edges) if lang else _in_any_language(cut)
    values = {"lang": lang, "sample": _sample(store)} if lang else {}
    sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in COUNTS)
    return store.table(
        f"""SELECT topic, step, {sums} FROM (FROM ({rows}) WHERE $topic IS NULL OR topic = $topic)
        ASOF JOIN (SELECT unnest($edges) AS edge, generate_subscripts($edges, 1) - 1 AS step) ON time >= edge
        GROUP BY ALL ORDER BY topic, step""",
        start=edges[0],
        end=edges[-1],
        topic=topic,
        edges=edges,
        cut=cut or [-1],
        **values,
    )


def _in_any_language(cut: list[int]) -> str:
    """Whole quarters of an hour come from their own table, and only those that an edge cuts by the second."""
    chosen = "time >= $start AND time < $end"
    parts = [f"SELECT * EXCLUDE (earliest, latest) FROM quarters WHERE {chosen} AND NOT {_IS_CUT}"]
    for low, high in _runs(cut):
        parts.append(f"FROM seconds WHERE {chosen} AND time >= {low} AND time < {high} AND {_IS_CUT}")
    return " UNION ALL ".join(parts)


def _in_language(edges: list[int]) -> str:
    """Only stored tweets have a language, so a thinned stream's traffic is scaled up from its sample."""
    low, high = (second * 1000 << PLACE_BITS for second in (edges[0], edges[-1]))
    own = f"""(SELECT *, (place >> {PLACE_BITS}) // 1000 AS time FROM tweets
        WHERE lang = $lang AND place >= {low} AND place < {high})"""
    counts = ", ".join(f"sum(if(label = {at}, weight, 0)) AS {name}" for at, name in enumerate(COUNTS))
    flood = COUNTS.index("flood")
    return f"""SELECT topic, if({_IS_CUT}, time, time - time % {QUARTER}) AS time, {counts} FROM (
        SELECT topic, time, if(flood, {flood}, toward) AS label, 1 AS weight FROM {own} WHERE topic != 'all'
        UNION ALL SELECT 'all', time, if(flood_in_all, {flood}, label), thinning FROM {own}
        JOIN ({_THINNING}) ON quarter = time - time % {QUARTER} WHERE first AND draw * thinning < {DRAWS})
        GROUP BY 1, 2"""


def even_draws(store: Store, topic: str, start: int, end: int) -> int:
    """The store was sent every tweet of the period whose draw is under this, so those are an even sample."""
    most = f"SELECT coalesce(max(thinning), 1) FROM ({_THINNING})"
    return (
        int(DRAWS / store.value(most, start=start, end=end, sample=_sample(store))) if topic == ALL else DRAWS
    )


def _sample(store: Store) -> float:
    """A store that names no stream holds files, which are kept whole."""
    return SAMPLE if store.value("SELECT source FROM store") else float("inf")


def series(store: Store, edges: list[int], topic: str | None = None, lang: str = "") -> dict[str, np.ndarray]:
    """For each topic, a row of counts for each step."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(edges) - 1, len(COUNTS)), np.int64))
    for name, step, *sums in zip(*cells(store, edges, topic, lang).to_pydict().values(), strict=True):
        counts[name][step] = sums
    return counts


def languages(store: Store) -> list[str]:
    """Those of the stored tweets, the commonest first."""
    found = store.rows("SELECT lang FROM tweets WHERE lang != '' GROUP BY lang ORDER BY count(*) DESC, lang")
    return [lang for (lang,) in found]


def figures(store: Store, period: Period, names: list[str], lang: str = "") -> list[Figures]:
    earlier = 2 * period.start - period.end
    # Where only quarters of an hour are left, the period before starts on one, and its counts are scaled.
    read_from = earlier - earlier % QUARTER * (earlier < store.value("SELECT detail_from FROM store"))
    scale = (period.start - earlier) / (period.start - read_from)
    counts = series(store, [read_from, *period.edges], None if names[1:] else names[0], lang)
    stored_from = store.value("SELECT detail_from FROM store") if lang else 0
    began = dict(store.rows("SELECT topic, min(earliest) FROM quarters GROUP BY topic"))
    changes = defaultdict(list)
    changed = "SELECT topic, time FROM changes WHERE time > greatest($start, 0) AND time < $end"
    for name, time in store.rows(changed, start=earlier, end=period.end):
        changes[name].append(time)
    found, (_, latest) = [], span(store) or (0, 0)
    redefined = dict(store.rows("SELECT topic, max(noticed) FROM changes GROUP BY topic"))
    since = dict(store.rows("SELECT topic, max(time) FROM changes GROUP BY topic"))
    for name in names:
        before, steps = (
            [round(count * scale) for count in counts[name][0].tolist()],
            counts[name][1:].tolist(),
        )
        covered = (
            began.get(name, period.end) < earlier + period.step
            and earlier >= stored_from
            and not changes[name]
        )
        totals = counts[name][1:].sum(axis=0).tolist()
        learning = latest - max(began.get(name, 0), redefined.get(name, 0)) < LEARNING_SECONDS
        compared = before if covered else None
        found.append(Figures(name, totals, steps, compared, changes[name], learning, since.get(name, 0)))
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


def _runs(quarters: list[int]) -> list[list[int]]:
    """A few stretches of time that cover these quarters."""
    runs: list[list[int]] = []
    for quarter in quarters:
        if runs and runs[-1][1] == quarter:
            runs[-1][1] += QUARTER
        else:
            runs.append([quarter, quarter + QUARTER])
    return runs if len(runs) <= _MOST_RUNS else [[runs[0][0], runs[-1][1]]]
