"""The tweets behind a figure: listed, searched, exported, and sampled for their themes."""

import csv
import io
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..batch import to_texts
from ..escaping import cell
from ..labels import LABELS
from ..search.query import parse
from ..search.themes import find_themes
from ..search.topics import QueryMatcher, search
from ..search.watchlist import ALL, Topic
from ..text.scanner import scan
from .figures import COUNTS, between_batches, even_draws, series
from .links import post_url
from .periods import LAST_SECOND, UTC, iso
from .store import Store
from .tables import DRAWS, PLACE_BITS

PAGE = 30
THEME_SAMPLE = 10_000
_STRETCH = 8_192  # tweets read at once, in a search or an export
_SCANNED = 2_048  # tweets tokenised at once, since tokens take ten times the room of their text
_SEARCH_SECONDS = 0.15  # after which a search answers with what it has, and says where to go on from
_LONGEST_SAMPLED = 1_000  # characters of a text that themes are looked for in
_SAMPLED_BYTES = 4 << 20
_SEARCHED_SAMPLES = 5  # a search leaves only some of a sample, so it starts from one so many times as large
_COUNTED = 50_000  # tweets, beyond which a theme's count is scaled up from the sample
_ALWAYS = 1 << 53
COLUMNS = f"""place, place >> {PLACE_BITS} AS millis, id, text_at, text_bytes, lang, label, confidence, model,
    written, author, author_id, retweet, retweet_of, toward, draw"""

Second = Annotated[int, msgspec.Meta(ge=0, le=LAST_SECOND)]


class Selection(msgspec.Struct):
    """`theme` and `search` are queries. `before` is the `next` of the page before.

    With the same `as_of` and `under`, a count, a list and an export are of the same tweets.
    """

    topic: str = ALL
    start: Second = 0
    end: Second = LAST_SECOND
    label: Literal["", "negative", "neutral", "positive", "flood"] = ""  # only "flood" lists a flood's tweets
    theme: str = ""
    search: str = ""
    author: str = ""
    lang: str = ""
    as_of: Annotated[int, msgspec.Meta(ge=0, le=_ALWAYS)] = _ALWAYS  # the store's `added` at some moment
    under: Annotated[int, msgspec.Meta(ge=0, le=DRAWS)] = DRAWS  # only the tweets whose draw is under this
    before: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{0,19}\Z")] = ""

    @property
    def label_column(self) -> str:
        """All traffic counts the tone, and a topic the label toward it."""
        return "label" if self.topic == ALL else "toward"

    def where(self) -> tuple[str, dict[str, Any]]:
        """The condition, but for the queries, and the values that it names."""
        low, high = (second * 1000 << PLACE_BITS for second in (self.start, self.end))
        condition = f"place >= {low} AND place < {min(high, int(self.before or high))}"
        condition += f" AND {'flood_in_all' if self.topic == ALL else 'flood'} = {self.label == 'flood'}"
        if self.label in LABELS:
            condition += f" AND {self.label_column} = {LABELS.index(self.label)}"
        condition += f" AND arrival < {self.as_of}" + f" AND draw < {self.under}" * (self.under < DRAWS)
        values = {name: value for name in ("author", "lang") if (value := getattr(self, name))}
        condition += "".join(f" AND {name} = ${name}" for name in values)
        if self.topic == ALL:
            return f"{condition} AND first", values
        return f"{condition} AND topic = $topic", values | {"topic": self.topic}

    def narrow(self, rows: pa.Table) -> pa.Table:
        for query in filter(None, (self.theme, self.search)):
            rows = rows.filter(search(query, rows))
        return rows


def evened(store: Store, selection: Selection) -> Selection:
    """A search, or an author's list, looks through all that is kept. Any other list is an even sample."""
    if selection.search or selection.author:
        return selection
    return replace(selection, under=even_draws(store, selection.topic, selection.start, selection.end))


def extent(store: Store, selection: Selection) -> dict[str, int]:
    """Before its queries and its author narrow it: the tweets that a list draws on, and how many it lacks."""
    whole = replace(evened(store, selection), author="")

    def lacking() -> int:
        counts = series(store, [whole.start, whole.end], whole.topic, whole.lang)[whole.topic][0]
        total = counts[COUNTS.index(whole.label)] if whole.label else counts[:-1].sum()
        return max(0, int(total) - _kept(store, replace(whole, as_of=_ALWAYS)))

    kept = _kept(store, whole)
    return {"kept": kept, "total": kept + between_batches(store, lacking)[0], "under": whole.under}


def _kept(store: Store, selection: Selection) -> int:
    condition, values = selection.where()
    return store.value(f"SELECT count(*) FROM tweets WHERE {condition}", **values)


def count(store: Store, selection: Selection) -> dict[str, Any]:
    """As many of the selected tweets as it finds in a short time, and where to go on from."""
    if not (selection.theme or selection.search):
        return {"count": _kept(store, selection), "next": None}
    deadline, found = time.monotonic() + 3 * _SEARCH_SECONDS, 0
    for rows, reached in stretches(store, selection, 4 * _STRETCH):
        found += len(rows)
        if reached is not None and time.monotonic() > deadline:
            return {"count": found, "next": str(reached)}
    return {"count": found, "next": None}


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
        selection = replace(selection, before=str(bound))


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


def as_csv(store: Store, selection: Selection, zone: ZoneInfo = UTC, part: str = "") -> Iterator[bytes]:
    """In pieces. The first has a byte order mark, without which Excel misreads UTF-8.

    `part` says how much of its list a sample is, such as "40 of 127", and gets a column.
    """
    head = f"\ufeffid,time,label,confidence,text,author,url{',sample' * bool(part)}\r\n"
    for rows, _ in stretches(store, selection, _STRETCH):
        output = io.StringIO()
        listed = (shown(row, selection.label_column) for row in rows.to_pylist())
        csv.writer(output).writerows(_cells(tweet, zone) + [cell(part)] * bool(part) for tweet in listed)
        yield (head + output.getvalue()).encode()
        head = ""


def _cells(tweet: dict[str, Any], zone: ZoneInfo) -> list[Any]:
    id, text, author = cell(tweet["id"]), cell(tweet["text"]), cell(tweet["author"] or "")
    return [id, iso(tweet["time"], zone), tweet["label"], tweet["confidence"], text, author, tweet["url"]]


def sample(store: Store, selection: Selection, size: int) -> pa.Table:
    """All of the selected tweets that have a label, or about `size` of them at random: fewer if long."""
    condition, values = selection.where()
    condition += f" AND label < {len(LABELS)}"
    sizes = f"SELECT count(*), avg(least(text_bytes, {_LONGEST_SAMPLED})) FROM tweets WHERE {condition}"
    ((kept, mean_bytes),) = store.rows(sizes, **values)
    read = min(size, int(_SAMPLED_BYTES / (mean_bytes or 1))) * (_SEARCHED_SAMPLES if selection.search else 1)
    condition += f" AND draw <= {min(DRAWS - 1, selection.under * read // max(kept, 1))}"
    query = f"SELECT * REPLACE ({selection.label_column} AS label) FROM (SELECT {COLUMNS} FROM tweets"
    rows = store.table(f"{query} WHERE {condition}) ORDER BY place", **values)
    return pa.concat_tables(
        piece.drop_columns("text").append_column(
            "text", pc.utf8_slice_codeunits(piece["text"], 0, _LONGEST_SAMPLED)
        )
        for piece in map(selection.narrow, store.with_text(rows))
    )


def themes(
    store: Store, selection: Selection, topic: Topic | None, counted: int = _COUNTED
) -> dict[str, Any]:
    """They are found in a sample. Past `counted` tweets so are their counts, which are then `estimated`."""
    selection = evened(store, selection)
    rows, size = sample(store, selection, THEME_SAMPLE), extent(store, selection)
    estimated = size["kept"] > counted
    found: dict[str, Any] = {"estimated": estimated, "read": len(rows), **size}
    for label, listed in find_themes(rows["text"].to_pylist(), rows["label"].to_numpy(), topic).items():
        if estimated and listed:
            counts = [
                theme.tweets * selection.under // (pc.max(rows["draw"]).as_py() + 1) for theme in listed
            ]
        else:
            counts = count_matches(store, replace(selection, label=label), [theme.query for theme in listed])
        found[label] = [theme._asdict() | {"tweets": n} for theme, n in zip(listed, counts, strict=True)]
    return found


def count_matches(store: Store, selection: Selection, queries: list[str]) -> list[int]:
    """How many of the selected tweets match each query."""
    matcher, counts = QueryMatcher([parse(query) for query in queries]), np.zeros(len(queries), np.int64)
    condition, values = selection.where()
    filtered = ", lang, author, author_id, retweet" * bool(selection.theme or selection.search)
    chosen = f"SELECT text_at, text_bytes{filtered} FROM tweets WHERE {condition}"
    for rows in map(selection.narrow, store.with_text(store.table(chosen, **values)) if queries else ()):
        for batch in rows.select(["text"]).to_batches(_SCANNED):
            tokens = scan(to_texts(batch["text"].cast(pa.string())), for_matching=True)
            counts += np.bincount(matcher.find(tokens)[1], minlength=len(queries))
    return counts.tolist()


def label_name(label: int | None) -> str | None:
    return LABELS[label] if label is not None and label < len(LABELS) else None
