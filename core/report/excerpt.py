"""Which tweets a report carries: all of them if they fit, and otherwise an even sample of each list."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import msgspec
import pyarrow as pa

from ..search.query import parse
from ..search.topics import QueryMatcher
from ..search.watchlist import ALL, Topic, WatchList
from ..text.batch import pack
from ..text.scanner import scan
from .store import Store
from .tables import DRAWS, PLACE_BITS
from .tweets import COLUMNS, Selection, label_name, shown

_MOST_TEXT = 24 << 20  # bytes, which are more than could be packed into a page
_EXPLAINED = 1_000  # pairs of a text and a topic
_BEHIND_AN_ALERT, _BY_AN_AUTHOR = 300, 20  # tweets, at most
CARRIED = (
    *("id", "time", "confidence", "text", "author", "author_id", "url", "lang", "retweet"),
    *("draw", "toward", "floods", "words"),
)

# The words that moved the labels of some texts, given their reader, the texts and their topic. The
# reader is the model's version or, where the store has none, the language.
Explain = Callable[[str | None, list[str], Topic | None], list[dict[str, float]]]
Sized = list[tuple[Selection, int]]  # lists, and how many tweets each has


def samples(topics: Sized, alerts: Sized, authors: Sized, most: int) -> list[Selection]:
    """Each list with the `under` that gives it its part of `most` tweets. Short lists stay whole.

    Any list inside one of these is then evenly sampled too.
    """
    parts = (topics, 0.7, most), (alerts, 0.2, _BEHIND_AN_ALERT), (authors, 0.1, _BY_AN_AUTHOR)
    return [
        msgspec.structs.replace(each, under=min(each.under, int(DRAWS * quota / max(size, 1))))
        for lists, share, limit in parts
        for each, size in lists
        for quota in [min(limit, share * most / len(lists))]
    ]


def excerpt(store: Store, lists: list[Selection]) -> list[dict[str, Any]] | None:
    """The tweets in any of the lists, newest first, or None if they have far too much text.

    Each has its label `toward` each of its topics, and those in which it `floods`.
    """
    kind = "STRUCT(topic VARCHAR, author VARCHAR, under INTEGER, low BIGINT, high BIGINT)[]"
    wanted = f"(SELECT unnest($lists::{kind}, recursive := true))"
    listed = """SELECT topic, author, place, id_hash, draw FROM tweets WHERE topic != 'all'
        UNION ALL SELECT 'all', author, place, id_hash, draw FROM tweets WHERE first"""
    chosen = " UNION ALL ".join(
        f"""FROM ({listed}) AS own SEMI JOIN {wanted} AS list
        ON own.topic = list.topic AND {whose} AND place >= low AND place < high AND draw < under"""
        for whose in ("list.author = ''", "list.author != '' AND own.author = list.author")
    )
    rows = store.table(
        f"""WITH carried AS (FROM tweets SEMI JOIN ({chosen}) USING (place, id_hash))
        SELECT {COLUMNS}, topics, labels, floods, flood_in_all FROM carried JOIN (
            SELECT place, id_hash, list(topic) AS topics, list(toward) AS labels,
                list(topic) FILTER (flood) AS floods FROM carried GROUP BY ALL
        ) USING (place, id_hash) WHERE first ORDER BY place DESC""",
        lists=[
            {"topic": each.topic, "author": each.author, "under": each.under}
            | {"low": each.start * 1000 << PLACE_BITS, "high": each.end * 1000 << PLACE_BITS}
            for each in lists
        ],
    )
    if rows["text_bytes"].to_numpy().sum() > _MOST_TEXT:
        return None
    return [_carried(row) for row in pa.concat_tables(store.with_text(rows)).to_pylist()]


def _carried(row: dict[str, Any]) -> dict[str, Any]:
    toward = {name: label_name(label) for name, label in zip(row["topics"], row["labels"], strict=True)}
    tweet: dict[str, Any] = shown(row) | {"draw": row["draw"], "retweet": row["retweet"], "words": {}}
    floods = [name for name in row["floods"] or () if name != ALL] + [ALL] * row["flood_in_all"]
    return tweet | {"toward": toward | {ALL: tweet["label"]}, "floods": floods}


def explain_first(
    tweets: list[dict[str, Any]],
    lists: list[Selection],
    themes: list[str],
    watch_list: WatchList,
    explain: Explain,
) -> None:
    """Mark the words that moved labels: first in the tweets that top a list, then in those below them."""
    matched: dict[int, list[int]] = defaultdict(list)
    spans: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    found = QueryMatcher(list(map(parse, themes))).find(
        scan(pack([t["text"] for t in tweets]), for_matching=True)
    )
    for row, theme in zip(*(column.tolist() for column in found), strict=True):
        matched[row].append(theme)
    for each in lists:
        spans[each.topic] += [] if each.author else [(each.start, each.end, each.under)]
    ranks, ranked = Counter[tuple[Any, ...]](), []
    for row, tweet in enumerate(tweets):
        time, draw = tweet["time"], tweet["draw"]
        for name, label in tweet["toward"].items():
            within = [start for start, end, under in spans[name] if draw < under and start <= time < end]
            if label and within:
                own = [(name, label, start, theme) for start in within for theme in (None, *matched[row])]
                ranked.append((min(map(ranks.__getitem__, own)), row, name))
                ranks.update(own)
    groups: dict[tuple[str | None, str], dict[str, list[dict[str, Any]]]] = defaultdict(dict)
    room = _EXPLAINED
    for _, row, name in sorted(ranked):
        copies, text = groups[tweets[row]["model"] or tweets[row]["lang"], name], tweets[row]["text"]
        if text in copies or (room := room - 1) >= 0:
            copies.setdefault(text, []).append(tweets[row])
    for (reader, name), copies in groups.items():
        explained = explain(reader, list(copies), watch_list.topics.get(name)) if copies else []
        for same, words in zip(copies.values(), explained, strict=True):
            for tweet in same:
                tweet["words"][name] = words
