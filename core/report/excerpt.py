"""Which tweets a report carries: all that fit, and first those behind its alerts, themes and top authors."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import Any

from ..escaping import cell
from ..model import Model
from ..page.page import embedded
from ..search.query import parse
from ..search.topics import QueryMatcher, TopicMatcher
from ..search.watchlist import WatchList
from ..text.batch import pack
from ..text.scanner import scan
from .periods import Period
from .store import Store
from .tables import DRAWS, PLACE_BITS
from .tweets import COLUMNS, Selection, first_with_text, shown
from .words import moving_words

MOST_TWEETS = 20_000
_BEHIND_EACH = 30  # tweets for an alert, and for a theme
_EXPLAINED = 1_000  # texts
_CANDIDATES, _CANDIDATE_BYTES = 60_000, 16 << 20
_BY_EACH = 10  # tweets for a top author
_BEHIND_BYTES = 100_000  # of text for an alert


def excerpt(
    store: Store,
    period: Period,
    watch_list: WatchList,
    alerted: list[Selection],
    queries: list[str],
    authors: list[str],
    budget: int,
) -> list[dict[str, Any]]:
    """Newest first, in at most `budget` bytes of the page. `queries` are those of the themes."""
    spread = _spread(store, period)
    themed: dict[tuple[int, int], list[dict[str, Any]]] = defaultdict(list)
    theme_matcher = QueryMatcher([parse(query) for query in queries])
    for row, theme in _pairs(theme_matcher, spread):
        themed[theme, spread[row]["label"]].append(spread[row])
    groups = [_behind(store, selection) for selection in alerted] + [
        rows[:_BEHIND_EACH] for rows in themed.values()
    ]
    groups += _by(store, authors)
    wanted = chain(filter(None, chain.from_iterable(zip_longest(*groups))), spread)
    rows = list({(row["place"], row["id"]): row for row in wanted}.values())[:MOST_TWEETS]

    tweets: list[dict[str, Any]] = [shown(row) | {"topics": [], "themes": []} for row in rows]
    for row, topic in _pairs(TopicMatcher(watch_list), rows):
        tweets[row]["topics"].append(watch_list.names[topic])
    for row, theme in _pairs(theme_matcher, rows):
        tweets[row]["themes"].append(queries[theme])
    kept = []
    for tweet in tweets:
        for name in (
            "lang",
            "model",
            "author_id",
            "retweet_of",
            *(n for n in ("author", "url") if not tweet[n]),
        ):
            del tweet[name]
        plain = [tweet["id"], tweet["text"], tweet.get("author", "")]
        if (cells := list(map(cell, plain))) != plain:
            tweet["cells"] = cells
        if (size := len(embedded(tweet).encode()) + 1) <= budget:
            budget -= size
            kept.append(tweet)
    kept.sort(key=lambda tweet: -tweet["time"])
    return kept


def explain_first(tweets: list[dict[str, Any]], model: Model, budget: int) -> None:
    """Mark the words that moved their labels: first in those that top a list, then in those below."""
    ranks: dict[tuple[str, str], int] = defaultdict(int)
    ranked = []
    for tweet in tweets:
        lists = [(name, tweet["label"]) for name in ("", *tweet["topics"], *tweet["themes"])]
        ranked.append((min(ranks[name] for name in lists), tweet))
        for name in lists:
            ranks[name] += 1
    in_order = [tweet for _, tweet in sorted(ranked, key=lambda pair: pair[0]) if tweet["label"]]
    texts = list(dict.fromkeys(tweet["text"] for tweet in in_order))[:_EXPLAINED]
    explained = dict(zip(texts, moving_words(model, texts), strict=True))
    for tweet in in_order:
        if words := explained.get(tweet["text"]):
            budget -= len(embedded({"words": words}).encode())
            if budget <= 0:
                return
            tweet["words"] = words


def _spread(store: Store, period: Period) -> list[dict[str, Any]]:
    """A tweet from each step of each topic and label, then a second from each, and so on."""
    step = f"(place >> {PLACE_BITS}) // {1000 * max(period.step, 1)}"
    turn = f"row_number() OVER (PARTITION BY topic, label, {step} ORDER BY draw, place)"
    ranked = f"SELECT place, id_hash, {turn} * {DRAWS} + draw AS rank FROM tweets"
    query = f"""SELECT {COLUMNS} FROM tweets JOIN ({ranked} ORDER BY rank, place LIMIT {_CANDIDATES})
        USING (place, id_hash) WHERE first ORDER BY rank, place"""
    return first_with_text(store, store.table(query), _CANDIDATE_BYTES).to_pylist()


def _behind(store: Store, selection: Selection) -> list[dict[str, Any]]:
    condition, values = selection.where()
    query = f"SELECT {COLUMNS} FROM tweets WHERE {condition} ORDER BY draw, place LIMIT {_BEHIND_EACH}"
    return first_with_text(store, store.table(query, **values), _BEHIND_BYTES).to_pylist()


def _by(store: Store, authors: list[str]) -> list[list[dict[str, Any]]]:
    """A few tweets of each author in each topic."""
    turn = "row_number() OVER (PARTITION BY topic, author ORDER BY draw, place)"
    query = f"""SELECT {COLUMNS}, {turn} AS turn FROM tweets
        WHERE author IN (SELECT unnest($authors::VARCHAR[]))
        QUALIFY turn <= {_BY_EACH} ORDER BY turn, place LIMIT {MOST_TWEETS}"""
    groups = defaultdict(list)
    for row in first_with_text(store, store.table(query, authors=authors), _CANDIDATE_BYTES).to_pylist():
        groups[row["author"]].append(row)
    return list(groups.values())


def _pairs(matcher: QueryMatcher, rows: list[dict[str, Any]]) -> Iterable[tuple[int, int]]:
    found = matcher.find(scan(pack([row["text"] for row in rows]), for_matching=True))
    return zip(*(column.tolist() for column in found), strict=True)
