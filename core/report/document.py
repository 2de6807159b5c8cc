"""A report's page, made from a store: that of some files, or the dashboard's."""

import gzip
import math
from base64 import b64encode
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from ..page.page import report_page
from ..search.watchlist import WatchList
from ..trends.events import Alert
from . import figures, tweets
from .alerts import EXPLAINED, behind
from .excerpt import CARRIED, Explain, Sized, excerpt, explain_first, samples
from .periods import DAY, LAST_SECOND, UTC, cut, offered_steps
from .rising import find_rising
from .store import Store
from .tables import QUARTER
from .tweets import Selection

MAX_BYTES = 10_000_000
MOST_WHOLE, SAMPLED = 80_000, 20_000  # tweets: the most that may all fit, and those of a sample
_MOST_CELLS = 250_000


class Timeline(NamedTuple):
    """From the first tweet to just after the last. Without times, `step` is 0."""

    start: int
    end: int
    step: int
    least: int  # the shortest step that the counts allow
    zone: ZoneInfo | None  # None leaves it to the reader


class Contents(NamedTuple):
    title: str
    model: str
    notes: list[str]
    whole: Selection  # the period of the totals
    timeline: Timeline
    topics: list[figures.Figures]
    alerts: list[Alert]  # the newest first
    themes: dict[str, dict[str, Any]]  # by topic, as are the authors
    authors: dict[str, dict[str, Any]]


def report_html(store: Store, contents: Contents, watch_list: WatchList, explain: Explain) -> str:
    """At most `MAX_BYTES`. The counts and the tweets are packed, and offline.js answers from them."""
    languages = figures.languages(store)
    timeline, counts = _counts(store, contents, languages if languages[1:] else [])
    data = contents._asdict() | {
        "timeline": timeline,
        "topics": [replace(topic, series=[]) for topic in contents.topics],
        "alerts": [replace(alert, examples=[]) for alert in contents.alerts],
        "languages": languages,
        "rising": find_rising(store, contents.timeline.start, contents.timeline.end, watch_list),
    }
    found = (theme for own in contents.themes.values() for theme in own["negative"] + own["positive"])
    queries = sorted({theme["query"] for theme in found})
    topics, alerts, authors = _lists(store, contents)
    stored = sum(tweets.count(store, replace(contents.whole, label=each))["count"] for each in ("", "flood"))
    most = MOST_WHOLE if stored <= MOST_WHOLE else SAMPLED
    while True:
        whole = [each for each, _ in topics + alerts + authors]
        lists = whole if most == MOST_WHOLE else samples(topics, alerts, authors, most)
        if (carried := excerpt(store, lists)) is not None:
            explain_first(carried, lists, queries, watch_list, explain)
            columns = {name: [tweet[name] for tweet in carried] for name in CARRIED}
            packed = gzip.compress(msgspec.json.encode({"counts": counts, "tweets": columns}), 4, mtime=0)
            page = report_page(contents.title, data | {"lists": lists, "packed": b64encode(packed).decode()})
            if len(page.encode()) <= MAX_BYTES or not most:
                return page
        most = min(SAMPLED, most // 2)


def _lists(store: Store, contents: Contents) -> tuple[Sized, Sized, Sized]:
    """Those of the topics, the latest alerts and the top authors."""
    topics = [(replace(contents.whole, topic=topic.name), sum(topic.counts)) for topic in contents.topics]
    windows = [replace(behind(alert), label="") for alert in contents.alerts[:EXPLAINED]]
    edges = sorted({edge for each in windows for edge in (each.start, each.end)})
    counts = figures.series(store, edges) if edges else {}
    alerts = [
        (each, int(counts[each.topic][edges.index(each.start) : edges.index(each.end)].sum()))
        for each in windows
    ]
    authors = [
        (replace(contents.whole, topic=name, author=each["author"]), sum(each["counts"]))
        for name, own in contents.authors.items()
        for each in own["authors"]
    ]
    topics, alerts = ([(tweets.evened(store, each), size) for each, size in own] for own in (topics, alerts))
    return topics, alerts, authors


def _counts(store: Store, contents: Contents, languages: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The timeline, and by language the counts that the page adds up into steps.

    Any zone's days can be made of quarters of an hour. If those would be too many, the zone is fixed here.
    """
    start, end, step, least, zone = contents.timeline
    steps = offered_steps(end - start, step, least) if step else []
    whole, detail_from = contents.whole, store.value("SELECT detail_from FROM store")
    windows = {edge for each in map(behind, contents.alerts) for edge in (each.start, each.end)}
    fixed = {whole.start, whole.end, *(edge for edge in windows if max(start, detail_from) < edge < end)}
    finest = math.gcd(QUARTER, *steps)
    for grain in finest, math.gcd(DAY, step):
        if grain == finest and step and end - start > grain * _MOST_CELLS:
            continue
        edges = sorted(fixed.union(cut(start, end, grain, zone or UTC).edges if step else ()))
        cells = {lang: figures.cells(store, edges, lang=lang) for lang in ("", *languages)}
        if sum(map(len, cells.values())) <= _MOST_CELLS:
            break
    counts = {lang: table.to_pydict() for lang, table in cells.items()}
    for own in counts.values():  # a stray is far from the timeline, on whichever side
        own["time"] = [edges[at] if edges[at] < end else LAST_SECOND - 1 for at in own.pop("step")]
    zone = zone or (UTC if grain > QUARTER and step else None)
    steps = [each for each in steps if each % grain == 0]
    return {"start": start, "end": end, "step": step, "steps": steps, "zone": zone and zone.key}, counts
