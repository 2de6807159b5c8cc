"""The tweets behind a figure: listed, searched, exported, and sampled for their themes."""

import csv
import io
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..escaping import cell
from ..labels import LABELS
from ..search.query import parse
from ..search.themes import find_themes
from ..search.topics import QueryMatcher, search
from ..search.watchlist import ALL, Topic
from ..text.batch import pack
from ..text.scanner import scan
from .figures import series
from .links import post_url
from .periods import LAST_SECOND
from .store import Store
from .tables import DRAWS, PLACE_BITS

PAGE = 30
THEME_SAMPLE = 10_000
_STRETCH = 8_192  # tweets read at once, in a search or an export
_SEARCH_SECONDS = 0.15  # after which a search answers with what it has, and says where to go on from
_LONGEST_SAMPLED = 1_000  # characters of a text that themes are looked for in
_SAMPLED_BYTES = 4 << 20
_NEARLY_ALL = 1.02  # a count this near to the tweets read differs only by deleted ones
COLUMNS = f"""place, place >> {PLACE_BITS} AS millis, id, text_at, text_bytes, lang, label, confidence, model,
    written, author, author_id, retweet, retweet_of, toward"""

Second = Annotated[int, msgspec.Meta(ge=0, le=LAST_SECOND)]


class Selection(msgspec.Struct):
    """`theme` and `search` are queries. `before` is the `next` of the page before."""

    topic: str = ALL
    start: Second = 0
    end: Second = LAST_SECOND
    label: Literal["", "negative", "neutral", "positive"] = ""
    theme: str = ""
    search: str = ""
    author: str = ""
    before: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{0,19}\Z")] = ""

    @property
    def label_column(self) -> str:
        """All traffic counts the tone, and a topic the label toward it."""
        return "label" if self.topic == ALL else "toward"

    def where(self) -> tuple[str, dict[str, Any]]:
        """The condition, but for the queries, and the values that it names."""
        low, high = (second * 1000 << PLACE_BITS for second in (self.start, self.end))
        condition = f"place >= {low} AND place < {min(high, int(self.before or high))}"
        if self.label:
            condition += f" AND {self.label_column} = {LABELS.index(self.label)}"
        values = {"author": self.author} if self.author else {}
        condition += " AND author = $author" * bool(self.author)
        if self.topic == ALL:
            return f"{condition} AND first", values
        return f"{condition} AND topic = $topic", values | {"topic": self.topic}

    def narrow(self, rows: pa.Table) -> pa.Table:
        for query in filter(None, (self.theme, self.search)):
            rows = rows.filter(search(query, rows))
        return rows


def stretches(store: Store, selection: Selection, size: int) -> Iterator[tuple[pa.Table, int | None]]:
    """The selected tweets, newest first, and the place that each stretch reached, or None at the end.

    A stretch reads `size` tweets, or fewer if they are long.
    """
    while True:
        rows, bound = _newest(store, selection, size)
        pieces = store.with_text(rows)
        piece = next(pieces)
        for following in pieces:
            if len(piece):
                yield selection.narrow(piece), piece["place"][-1].as_py()
            piece = following
        yield selection.narrow(piece), bound
        if bound is None:
            return
        selection = msgspec.structs.replace(selection, before=str(bound))


def latest(store: Store, count: int, size: int) -> pa.Table:
    """The newest `count` tweets, or fewer if they have more than `size` bytes of text."""
    return first_with_text(store, _newest(store, Selection(), count)[0], size)


def first_with_text(store: Store, rows: pa.Table, size: int) -> pa.Table:
    """As many of the rows as it takes to have `size` bytes of text."""
    count = rows["text_bytes"].to_numpy().cumsum().searchsorted(size) + 1
    return pa.concat_tables(store.with_text(rows[:count]))


def _newest(store: Store, selection: Selection, count: int) -> tuple[pa.Table, int | None]:
    """Without their text, and with the last one's place if there may be more."""
    condition, values = selection.where()
    bound = _place_of(store, selection, count)
    rows = store.table(f"SELECT {COLUMNS} FROM tweets WHERE {condition} AND place >= {bound or 0}", **values)
    return rows.sort_by([("place", "descending")]), bound


def _place_of(store: Store, selection: Selection, rank: int) -> int | None:
    """Of the `rank`th newest tweet. Looking ever further back spares sorting all of a long period."""
    condition, values = selection.where()
    end = min(selection.end, store.value("SELECT coalesce(max(latest), 0) + 1 FROM quarters"))
    top, reach = min(end * 1000 << PLACE_BITS, int(selection.before or 1 << 63)), 4_000 << PLACE_BITS
    while True:
        query = f"SELECT place FROM tweets WHERE {condition} AND place >= {max(0, top - reach)}"
        if len(places := store.table(query, **values)["place"].to_numpy()) >= rank:
            return int(np.partition(places, -rank)[-rank])
        if top - reach <= selection.start * 1000 << PLACE_BITS:
            return None
        reach *= 8


def page(store: Store, selection: Selection) -> dict[str, Any]:
    deadline = time.monotonic() + _SEARCH_SECONDS
    found: list[dict[str, Any]] = []
    size = _STRETCH if selection.theme or selection.search else PAGE + 1
    for rows, reached in stretches(store, selection, size):
        found += rows.slice(0, PAGE + 1).to_pylist()
        place = found[PAGE - 1]["place"] if len(found) > PAGE else reached
        if len(found) >= PAGE or time.monotonic() > deadline:
            break
    tweets = [shown(row, selection.label_column) for row in found[:PAGE]]
    labels = """SELECT (text, topic, random OR reviewer != ''), arg_max(label, time)
        FROM unnest($texts::VARCHAR[]) AS _(text) JOIN corrections ON text_hash = md5_number_lower(text)
        GROUP BY ALL"""
    given = dict(store.rows(labels, texts=[tweet["text"] for tweet in tweets]))
    for tweet, row in zip(tweets, found, strict=False):
        for name, in_review in ("corrected", False), ("reviewed", True):
            tone = given.get((row["text"], ALL, in_review)) if row["toward"] == row["label"] else None
            tweet[name] = label_name(given.get((row["text"], selection.topic, in_review), tone))
    if place is None:
        return {"tweets": tweets, "next": None}
    return {"tweets": tweets, "next": str(place), "reached": (place >> PLACE_BITS) // 1000}


def shown(row: dict[str, Any], label_column: str = "label") -> dict[str, Any]:
    """A stored row as the page wants it. The confidence is the tone's, so another label has none."""
    confidence = row["confidence"] if row[label_column] == row["label"] else None
    return {
        **{name: row[name] for name in ("id", "text", "lang", "model", "author", "author_id", "retweet_of")},
        "url": post_url(row["id"], row["written"] or row["millis"] / 1000),
        "time": row["millis"] / 1000,
        "label": label_name(row[label_column]),
        "confidence": confidence and round(confidence, 3),
    }


def as_csv(store: Store, selection: Selection) -> Iterator[bytes]:
    """In pieces. The first has a byte order mark, without which Excel misreads UTF-8."""
    head = "\ufeffid,time,label,confidence,text,author,url\r\n"
    for rows, _ in stretches(store, selection, _STRETCH):
        output = io.StringIO()
        csv.writer(output).writerows(_cells(shown(row, selection.label_column)) for row in rows.to_pylist())
        yield (head + output.getvalue()).encode()
        head = ""


def _cells(tweet: dict[str, Any]) -> tuple[Any, ...]:
    id, text, author = cell(tweet["id"]), cell(tweet["text"]), cell(tweet["author"] or "")
    return id, iso(tweet["time"]), tweet["label"], tweet["confidence"], text, author, tweet["url"]


def sample(store: Store, selection: Selection, size: int) -> pa.Table:
    """All of the selected tweets that have a label, or about `size` of them at random: fewer if long."""
    condition, values = selection.where()
    condition += f" AND label < {len(LABELS)}" + " AND sampled" * (selection.topic == ALL)
    sizes = f"SELECT count(*), avg(least(text_bytes, {_LONGEST_SAMPLED})) FROM tweets WHERE {condition}"
    ((count, mean_bytes),) = store.rows(sizes, **values)
    size = min(size, int(_SAMPLED_BYTES / (mean_bytes or 1)))
    drawn = f"draw <= {min(DRAWS - 1, DRAWS * size // max(count, 1))}"
    columns = f"id, {selection.label_column} AS label, author, author_id, retweet_of, text_at, text_bytes"
    rows = store.table(f"SELECT {columns} FROM tweets WHERE {condition} AND {drawn} ORDER BY place", **values)
    return pa.concat_tables(
        piece.drop_columns("text").append_column(
            "text", pc.utf8_slice_codeunits(piece["text"], 0, _LONGEST_SAMPLED)
        )
        for piece in store.with_text(rows)
    )


def themes(store: Store, selection: Selection, topic: Topic | None) -> dict[str, Any]:
    """Counts from a sample are scaled to the whole selection, and marked as `estimated`."""
    rows = sample(store, selection, THEME_SAMPLE)
    labels = rows["label"].to_numpy()
    totals = series(store, [selection.start, selection.end], selection.topic)[selection.topic][0]
    scales = totals[: len(LABELS)] / np.maximum(np.bincount(labels, minlength=len(LABELS)), 1)
    estimated = bool(totals[: len(LABELS)].sum() > _NEARLY_ALL * len(rows) > 0)
    found: dict[str, Any] = {"estimated": estimated, "read": len(rows)}
    for label, listed in find_themes(rows["text"].to_pylist(), labels, topic).items():
        scale = scales[LABELS.index(label)] if estimated else 1
        found[label] = [theme._asdict() | {"tweets": round(theme.tweets * scale)} for theme in listed]
    return found


def count_matches(store: Store, selection: Selection, queries: list[str]) -> list[int]:
    """How many of the selected tweets match each query."""
    matcher, counts = QueryMatcher([parse(query) for query in queries]), np.zeros(len(queries), np.int64)
    condition, values = selection.where()
    for rows in store.with_text(
        store.table(f"SELECT text_at, text_bytes FROM tweets WHERE {condition}", **values)
    ):
        matched = matcher.find(scan(pack(rows["text"].to_pylist()), for_matching=True))[1]
        counts += np.bincount(matched, minlength=len(queries))
    return counts.tolist()


def iso(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def label_name(label: int | None) -> str | None:
    return LABELS[label] if label is not None and label < len(LABELS) else None
