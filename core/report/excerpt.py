"""Which tweets a report carries: all that fit, and first those behind its alerts, themes and top authors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest
from operator import itemgetter
from typing import Any

from ..escaping import cell
from ..model import Model
from ..model.labelling import model_for
from ..page.page import embedded
from ..search.query import parse
from ..search.topics import QueryMatcher
from ..search.watchlist import ALL, WatchList
from ..text.batch import pack
from ..text.scanner import scan
from .periods import Period
from .store import Store
from .tables import DRAWS, PLACE_BITS
from .tweets import COLUMNS, Selection, first_with_text, label_name, shown
from .words import moving_words

MOST_TWEETS = 20_000
_BEHIND_EACH = 30  # tweets for an alert, and for a theme
_EXPLAINED = 1_000  # pairs of a text and a topic
_CANDIDATES, _CANDIDATE_BYTES = 60_000, 16 << 20
_BY_EACH = 10  # tweets for a top author
_BEHIND_BYTES = 100_000  # of text for an alert


def excerpt(
    store: Store,
    period: Period,
    alerted: list[Selection],
    queries: list[str],
    authors: list[str],
    budget: int,
) -> list[dict[str, Any]]:
    """Newest first, in at most `budget` bytes of the page. `queries` are those of the themes."""
    spread = _spread(store, period)
    themed: dict[tuple[int, int, int], list[dict[str, Any]]] = defaultdict(list)
    theme_matcher = QueryMatcher([parse(query) for query in queries])
    for row, theme in _pairs(theme_matcher, spread):
        themed[theme, spread[row]["label"], spread[row]["toward"]].append(spread[row])
    groups = [_behind(store, selection) for selection in alerted] + [
        rows[:_BEHIND_EACH] for rows in themed.values()
    ]
    groups += _by(store, authors)
    wanted = chain(filter(None, chain.from_iterable(zip_longest(*groups))), spread)
    rows = list({(row["place"], row["id"]): row for row in wanted}.values())[:MOST_TWEETS]

    labelled = zip(rows, _toward(store, rows), strict=True)
    tweets: list[dict[str, Any]] = [shown(row) | {"toward": own, "themes": []} for row, own in labelled]
    for row, theme in _pairs(theme_matcher, rows):
        tweets[row]["themes"].append(queries[theme])
    kept = []
    for tweet in tweets:
        for name in (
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


def explain_first(
    tweets: list[dict[str, Any]], models: Mapping[str, Model], watch_list: WatchList, budget: int
) -> None:
    """Mark the words that moved their labels, by topic: first in those that top a list, then below."""
    ranks: dict[tuple[str, str, str], int] = defaultdict(int)
    ranked = []
    for tweet in tweets:
        for name, label in ({ALL: tweet["label"]} | tweet["toward"]).items():
            lists = [(name, label, theme) for theme in ("", *tweet["themes"])]
            ranked.append((min(ranks[each] for each in lists), tweet, name))
            for each in lists:
                ranks[each] += 1
    in_order = [(tweet, name) for _, tweet, name in sorted(ranked, key=itemgetter(0)) if tweet["label"]]
    readers = {(tweet["text"], name): tweet["lang"] for tweet, name in in_order}
    explained: dict[tuple[str, str], dict[str, float]] = {}
    for model in models.values():
        pairs = [pair for pair in list(readers)[:_EXPLAINED] if model_for(models, readers[pair]) is model]
        texts, topics = [text for text, _ in pairs], [watch_list.topics.get(name) for _, name in pairs]
        explained.update(zip(pairs, moving_words(model, texts, topics), strict=True))
    for tweet, name in in_order:
        if words := explained.get((tweet["text"], name)):
            budget -= len(embedded({"words": {name: words}}).encode())
            if budget <= 0:
                return
            tweet.setdefault("words", {})[name] = words


def _toward(store: Store, rows: list[dict[str, Any]]) -> list[dict[str, str | None]]:
    """Each tweet's topics, with its label toward them."""
    found: dict[tuple[int, str], dict[str, str | None]] = {(row["place"], row["id"]): {} for row in rows}
    query = f"""SELECT (place, id), topic, toward FROM tweets
        WHERE place IN (SELECT unnest($places::BIGINT[])) AND topic != '{ALL}'"""
    for key, topic, label in store.rows(query, places=[place for place, _ in found]):
        found.get(key, {})[topic] = label_name(label)
    return list(found.values())


def _spread(store: Store, period: Period) -> list[dict[str, Any]]:
    """A tweet from each step of each topic and label, then a second from each, and so on."""
    step = f"(place >> {PLACE_BITS}) // {1000 * max(period.step, 1)}"
    turn = f"row_number() OVER (PARTITION BY topic, toward, {step} ORDER BY draw, place)"
    ranked = f"SELECT place, id_hash, topic, {turn} * {DRAWS} + draw AS rank FROM tweets"
    query = f"""SELECT {COLUMNS} FROM tweets JOIN ({ranked} ORDER BY rank, place LIMIT {_CANDIDATES})
        USING (place, id_hash, topic) ORDER BY rank, place"""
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
