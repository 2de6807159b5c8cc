"""The store: counts of all tweets, and the watched ones themselves with a sample of the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from ..batch import SCHEMA
from ..errors import SkipstreamError
from ..search.watchlist import WatchList, stored_watch_list
from ..trends.events import Alert
from ..trends.floods import CAPACITY, MENTION, Floods, mentions_of
from ..tweet import Deletion
from . import tables
from .database import Database
from .migration import migrate
from .tables import FORMAT, PLACE_BITS, QUARTER
from .text_files import TextFiles

SAMPLE = 5_000  # unwatched tweets in a quarter of an hour, after which ever fewer are kept
REMEMBERED = 10_000_000  # the latest tweets, among which a repeat is recognised
SETTLED_AT_ONCE = 2 * 122_880  # DuckDB's row groups
FULL, _PRUNED = 0.9, 0.8  # shares of the size limit: past the first, tweets are dropped down to the second
_LIMIT_PER_REMEMBERED = 50  # bytes, so that recognising repeats takes about a quarter of a small store
HISTORY = "the history"  # in `positions`, where no Kafka topic can have this name
_JUDGED_AT_ONCE = 250_000  # of a file's mentions
_TEXT_AT_ONCE = 4 << 20  # bytes
_DEFINITIONS = "SELECT topic, arg_max(definition, rowid) FROM changes GROUP BY topic ORDER BY min(rowid)"
FLOOD_KEYS = ("account", "wording", "half_hour")  # the columns of `flood_keys`
_LABELLING = pa.schema(
    {
        "millis": pa.int64(),
        "origin": pa.string(),
        "label": pa.int8(),
        "confidence": pa.float32(),
        "model": pa.string(),
        "topics": pa.list_(pa.string()),
        "toward": pa.list_(pa.int8()),  # the label toward each of `topics`, or null if only the tone is known
        "deleted": pa.bool_(),
    }
    | dict.fromkeys(FLOOD_KEYS, pa.uint32())
)
ARRIVING = pa.unify_schemas([SCHEMA, _LABELLING])  # a batch of posts, and beside it what became of each

# Picks the deleted posts, given their ids, the ids that they retweet, and their authors' ids.
Among = Callable[[list[str], list[str | None], list[str | None]], Iterable[str]]


class Answer(NamedTuple):
    """A person's label for a post: toward a topic, or with `all` its tone. None takes a label back."""

    id: str
    text: str
    topic: str
    label: int | None
    random: bool  # the post was drawn at random from those of `topic`, and not picked
    reviewer: str = ""  # the sitting of Review; a correction has none


class Store(Database):
    """Any thread may read. One thread writes, inside `transaction`.

    A text is written before the row that points to it is committed, and erased before that row's removal is.
    So a crash can leave a row without its text, which no list shows, but never a text that was to be erased.
    """

    def __init__(self, path: Path | None, source: str = "", **settings: Any) -> None:
        """Without a `path` it lasts as long as the process. `source` names the stream, so two never mix."""
        super().__init__(path, **settings)
        self._texts = TextFiles(path and path.with_suffix(".texts"))
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if not self.rows("FROM duckdb_tables()"):
                with self.transaction():
                    self.writer.execute(tables.CREATE)
                    self.writer.execute("INSERT INTO store VALUES (?, ?, 0, 0, 0, 0)", [FORMAT, source])
            ((found, filled),) = self.rows("SELECT format, source FROM store")
            if found > FORMAT:
                raise SkipstreamError(f"{path} has format {found}: upgrade skipstream to open it")
            if filled != source:
                raise SkipstreamError(f"{path} holds the tweets of {filled}: choose another --data-dir")
            if found < FORMAT:
                migrate(self, self._texts)
            self._texts.truncate(self.value("SELECT text_end FROM store"))
            on_failure.pop_all()

    def close(self) -> None:
        super().close()
        self._texts.close()

    def reopen(self) -> None:
        super().reopen()
        self._texts.truncate(self.value("SELECT text_end FROM store"))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with super().transaction():
                yield
        except BaseException:
            vars(self).pop("_floods", None)  # it may hold what was rolled back
            raise

    @cached_property
    def _floods(self) -> Floods:
        pages = dict(self.rows("FROM mention_pages"))
        return Floods(CAPACITY, self.value("SELECT mentions FROM store"), pages.get)

    def size(self) -> int:
        return super().size() + self._texts.size()

    def with_text(self, rows: pa.Table) -> Iterator[pa.Table]:
        """Rows that have `text_at` and `text_bytes`, with their `text`, in pieces of a few megabytes.

        There is always at least one piece. A row whose text has been erased is left out.
        """
        addresses, sizes = rows["text_at"].to_numpy(), rows["text_bytes"].to_numpy()
        cuts = np.flatnonzero(np.diff(sizes.cumsum() // _TEXT_AT_ONCE)) + 1
        for start, end in zip([0, *cuts], [*cuts, len(rows)], strict=True):
            texts = self._texts.read(addresses[start:end], sizes[start:end])
            yield rows[start:end].append_column("text", texts).filter(texts.is_valid())

    def add(self, arriving: pa.Table, *, from_stream: bool = True, is_history: bool = False) -> None:
        """Count tweets and keep their text. A stream repeats itself and has no end; a file is kept whole.

        A topic's history has been counted in all traffic already.
        """
        write = self.writer.execute
        arriving = arriving.append_column("is_history", [np.full(len(arriving), is_history)])
        self.writer.register("arriving", arriving.append_column("number", [np.arange(len(arriving))]))
        if from_stream:
            millis = arriving["millis"].to_numpy()
            write(tables.UNSEEN_ROWS, {"earliest": int(millis.min()), "latest": int(millis.max())})
            write(tables.REMEMBER)
        else:
            write(tables.EVERY_ROW)
        self.writer.unregister("arriving")
        write(tables.COUNT)
        sample = SAMPLE if from_stream else float("inf")
        self._write_texts(
            arriving, self.writer.sql(tables.CHOOSE, params={"sample": sample}).to_arrow_table()
        )
        write(tables.KEEP)
        if from_stream:
            self._mark_floods(self._floods.add(self._mentions(tables.MAY_FLOOD)))
            self._save_floods()
        else:
            write(f"INSERT INTO file_mentions BY NAME {tables.MAY_FLOOD}")
        write("UPDATE store SET added = added + (SELECT count(*) FROM batch)")
        if from_stream and write("SELECT count(*) FROM fresh").fetchall()[0][0] >= SETTLED_AT_ONCE:
            write(tables.SETTLE)

    def find_floods(self) -> None:
        """Once all the files are added. Where they have one author, as an archive does, only copies flood."""
        write = self.writer.execute
        write("DROP TABLE IF EXISTS batch")
        if self.value("SELECT min(author) = max(author) AND count(author) = count(*) FROM tweets"):
            write("UPDATE file_mentions SET account = 0")
        for condition in "id = 0", "id != 0":  # apart, to save memory
            floods = Floods(2 + self.value(f"SELECT count(*) FROM file_mentions WHERE {condition}"))
            rows = range(0, self.value("SELECT count(*) FROM file_mentions"), _JUDGED_AT_ONCE)
            query = f"FROM file_mentions WHERE {condition} AND rowid >= {{}} AND rowid < {{}}"
            found = [floods.add(self._mentions(query.format(row, row + _JUDGED_AT_ONCE))) for row in rows]
            self._mark_floods(np.concatenate([np.empty(0, MENTION), *found]))
            if any(map(len, found)):
                write(tables.MARK_FILE_MENTIONS)

    def keys_of(self, topic: str, start: int, end: int) -> np.ndarray:
        """The `flood_keys` of a file's tweets in a topic that are no flood, between two Unix times."""
        low, high = (second * 1000 << PLACE_BITS for second in (start, end))
        own = f"id = {self._id_of(topic)} AND place >= {low} AND place < {high} AND NOT flood"
        return self._mentions(f"FROM file_mentions WHERE {own}")["keys"]

    def _mentions(self, query: str) -> np.ndarray:
        found = self.writer.execute(query).fetchnumpy()
        keys = np.column_stack([found[name] for name in FLOOD_KEYS])
        return mentions_of(keys, found["id"], found["place"], found["label"])

    def _mark_floods(self, flooded: np.ndarray) -> None:
        if len(flooded):
            columns = {"id": flooded["topic"], "place": flooded["place"], "label": flooded["label"]}
            self.writer.register("flooded", pa.table(columns))
            self.writer.execute(tables.COUNT_FLOODS + tables.MARK_FLOODS)

    def _save_floods(self) -> None:
        if pages := self._floods.unsaved():
            self.writer.register(
                "pages", pa.table([list(pages), list(pages.values())], ["number", "content"])
            )
            self.writer.execute("INSERT OR REPLACE INTO mention_pages FROM pages")
        self.writer.execute("UPDATE store SET mentions = ?", [self._floods.size])

    def edit(self, arriving: pa.Table) -> None:
        """Give stored posts the text and label of their last version here. Times, topics and counts stay."""
        self.writer.register("arriving", arriving.append_column("number", [np.arange(len(arriving))]))
        chosen = self.writer.sql(tables.EDITED).to_arrow_table()
        self.writer.unregister("arriving")
        self._write_texts(arriving, chosen)
        self._erase("id_hash IN (SELECT id_hash FROM chosen)")
        for table in ("fresh", "settled"):
            self.writer.execute(tables.EDIT.format(table))

    def _write_texts(self, arriving: pa.Table, chosen: pa.Table) -> None:
        """Those of the rows whose `number` is chosen. SQL then finds where they are in the view `chosen`."""
        ((end,),) = self.writer.execute("SELECT text_end FROM store").fetchall()
        addresses, sizes, end = self._texts.append(arriving["text"].take(chosen["number"]), end)
        self.writer.execute("UPDATE store SET text_end = ?", [end])
        placed = chosen.append_column("text_at", [addresses]).append_column("text_bytes", [sizes])
        self.writer.register("chosen", placed)

    def add_alert(self, alert: Alert) -> None:
        """Without its examples, so that a tweet's text is in one place when it has to be deleted."""
        record = msgspec.json.encode(msgspec.structs.replace(alert, examples=[])).decode()
        row = [alert.topic, int(alert.start.timestamp()), alert.kind, record]
        self.writer.execute("INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?)", row)

    def delete(self, deletions: Sequence[Deletion], among: Among = lambda ids, *_: ids) -> None:
        """Remove posts and their retweets, with those of closed accounts that `among` picks. Counts stay."""
        hashes = "(SELECT md5_number_lower(id) FROM deleting)"
        posts = [deletion.id for deletion in deletions if deletion.kind == "post"]
        if accounts := [deletion.id for deletion in deletions if deletion.kind == "account"]:
            self.writer.register("deleting", pa.table({"id": accounts}))
            theirs = f"SELECT id, retweet_of, author_id FROM tweets WHERE author_hash IN {hashes}"
            posts += among(*self.writer.sql(theirs).to_arrow_table().to_pydict().values())
        if posts:
            self.writer.register("deleting", pa.table({"id": posts}))
            for condition in f"id_hash IN {hashes}", f"original_hash IN {hashes}":
                if self._erase(condition):
                    self._remove(condition)

    def correct(self, answers: Sequence[Answer], now: int) -> None:
        """Note the labels that people gave to texts. Counts stay the model's, as they do in the trends."""
        latest = {answer._replace(id="", label=None): answer._asdict() for answer in answers}
        self.writer.register("answers", pa.Table.from_pylist(list(latest.values())))
        self.writer.execute(tables.CORRECT, {"now": now})
        self.writer.unregister("answers")

    def note_changes(self, watch_list: WatchList, time: int) -> None:
        """Follow the list. A new or changed topic is `unfilled`, and a renamed one keeps all that it has."""
        write = self.writer.execute
        known = dict(write(_DEFINITIONS).fetchall())
        listed = {name: msgspec.json.encode(topic).decode() for name, topic in watch_list.topics.items()}
        left = {definition: name for name, definition in known.items() if listed.get(name) != definition}
        for name in [name for name in listed if not known.get(name)]:
            if name in known:  # an earlier topic had this name
                self._clear(name, 0)
                write("DELETE FROM alerts WHERE topic = ?", [name])
                write("UPDATE changes SET time = 0 WHERE topic = ?", [name])
            if old := left.pop(listed[name], None):
                self._rename(old, name)
                known[name] = known.pop(old)
        write("DELETE FROM renames WHERE old IN ?", [["", *listed]])
        for name, definition in (dict.fromkeys(known, "") | listed).items():
            if known.get(name) != definition:
                row = [name, time if name in known else 0, definition, time]
                write("INSERT INTO changes VALUES (?, ?, ?, ?)", row)
                write("DELETE FROM unfilled WHERE topic = ?", [name])
                if definition:
                    write("INSERT INTO unfilled VALUES (?, NULL, NULL)", [name])

    def begin_history(self, since: int) -> None:
        """Empty the unfilled topics from the Unix time `since` on. What is older stays as it was counted."""
        write = self.writer.execute
        for (name,) in write("SELECT topic FROM unfilled").fetchall():
            self._clear(name, since)
            latest = "rowid = (SELECT max(rowid) FROM changes WHERE topic = $1)"
            moved = f"CASE WHEN {latest} THEN $2 WHEN time < $2 THEN time ELSE 0 END"
            write(f"UPDATE changes SET time = {moved} WHERE topic = $1", [name, since])
        write("UPDATE store SET added = added + 1")
        write("UPDATE unfilled SET attempt = (SELECT added FROM store), since = ?", [since])
        write("DELETE FROM positions WHERE topic = ?", [HISTORY])

    def _clear(self, topic: str, since: int) -> None:
        """Take tweets out of a topic. The rows that stand for them in all traffic stay there."""
        write, values = self.writer.execute, {"topic": topic, "since": since}
        own = f"topic = $topic AND place >= $since::BIGINT * 1000 << {PLACE_BITS}"
        others = f"SELECT text_at FROM tweets WHERE first OR NOT ({own})"
        self._erase(f"{own} AND text_at NOT IN ({others})", **values)
        for table in ("fresh", "settled"):
            write(f"UPDATE {table} SET topic = 'all', toward = label WHERE {own} AND first", values)
            write(f"DELETE FROM {table} WHERE {own}", values)
        for statement in tables.UNCOUNT:
            write(statement, values)
        self._floods.rename(self._id_of(topic), None)
        self._save_floods()

    def _rename(self, old: str, new: str) -> None:
        write = self.writer.execute
        write("DELETE FROM changes WHERE topic = ?", [new])
        for table in ("fresh", "settled", "seconds", "quarters", "alerts", "changes", "unfilled"):
            write(f"UPDATE {table} SET topic = ? WHERE topic = ?", [new, old])
        for (record,) in write("SELECT record FROM alerts WHERE topic = ?", [new]).fetchall():
            self.add_alert(msgspec.structs.replace(msgspec.json.decode(record, type=Alert), topic=new))
        write("UPDATE renames SET new = ? WHERE new = ?", [new, old])
        write("INSERT INTO renames VALUES (?, ?)", [old, new])
        self._floods.rename(self._id_of(old), self._id_of(new))
        self._save_floods()

    def _id_of(self, topic: str) -> int:
        return self.value(f"SELECT {tables.TOPIC_ID} FROM (SELECT $topic AS topic)", topic=topic)

    def watch_list(self) -> WatchList:
        """The topics as `note_changes` last saw them."""
        known = self.rows(_DEFINITIONS)
        return stored_watch_list({"topics": {name: msgspec.json.decode(own) for name, own in known if own}})

    def note_topic_ids(self, ids: dict[str, str]) -> None:
        """A Kafka topic with another id was made again, so the positions in it no longer mean anything."""
        known = dict(self.rows("FROM topic_ids"))
        for topic, id in ids.items() - known.items():
            self.writer.execute("INSERT OR REPLACE INTO topic_ids VALUES (?, ?)", [topic, id])
            if topic in known:
                self.writer.execute("DELETE FROM positions WHERE topic IN (?, ?)", [topic, HISTORY])

    def note_positions(self, lasts: Sequence[tuple[str, int, int, int]]) -> None:
        """The topic, partition, offset and timestamp of the last record stored from some partitions."""
        rows = "SELECT unnest(?), unnest(?), unnest(?), unnest(?)"
        self.writer.execute(f"INSERT OR REPLACE INTO positions {rows}", list(zip(*lasts, strict=True)))

    def prune(self, oldest: int, max_bytes: int) -> None:
        """Drop all that is from before the Unix time `oldest`, then the oldest tweets until the files fit."""
        write = self.writer.execute
        with self.transaction():
            oldest -= oldest % QUARTER
            for table in ("quarters", "corrections"):
                write(f"DELETE FROM {table} WHERE time < ?", [oldest])
            write("DELETE FROM alerts WHERE start < ?", [oldest])
            remembered = min(REMEMBERED, max_bytes // _LIMIT_PER_REMEMBERED)
            write("DELETE FROM seen WHERE number < (SELECT added FROM store) - ?", [remembered])
            self._drop_tweets(oldest * 1000 << PLACE_BITS)
        while self.size() > FULL * max_bytes:
            free = self.checkpoint()
            excess = 1 - _PRUNED * max_bytes / (self.size() - free)
            if dropping := excess > 0 and self.value("SELECT count(*) FROM tweets"):
                self._drop_oldest(max(excess, FULL - _PRUNED))
            if self.size() > FULL * max_bytes:
                self.compact()
            if not dropping:
                break

    def _drop_oldest(self, share: float) -> None:
        quantile = f"SELECT approx_quantile(place >> {PLACE_BITS}, $share::FLOAT) FROM tweets"
        with self.transaction():
            self._drop_tweets(self.value(quantile, share=share) + 1 << PLACE_BITS)
            self.writer.execute("DELETE FROM seen WHERE millis < (SELECT detail_from * 1000 FROM store)")
        self.checkpoint()

    def _drop_tweets(self, before: int) -> None:
        """Counts by the quarter of an hour outlive them."""
        write, older = self.writer.execute, f"place < {before}"
        if write(f"SELECT 1 FROM tweets WHERE {older} LIMIT 1").fetchall():
            file = f"text_at // {self._texts.file_bytes}"
            needed = f"SELECT DISTINCT {file} FROM tweets WHERE NOT {older}"
            self._texts.keep_only({number for (number,) in write(needed).fetchall()})
            self._erase(f"{older} AND {file} IN ({needed})")
            self._remove(older)
        second = (before >> PLACE_BITS) // 1000 // QUARTER * QUARTER
        if write("DELETE FROM seconds WHERE time < ?", [second]).fetchall()[0][0]:
            write("UPDATE store SET detail_from = greatest(detail_from, ?)", [second])

    def _erase(self, condition: str, **values: Any) -> bool:
        """Overwrite the text of these tweets, and return whether there were any."""
        found = self.writer.execute(
            f"SELECT text_at, text_bytes FROM tweets WHERE {condition}", values
        ).fetchnumpy()
        self._texts.erase(*found.values())
        return len(found["text_at"]) > 0

    def _remove(self, condition: str) -> None:
        for table in ("fresh", "settled"):
            self.writer.execute(f"DELETE FROM {table} WHERE {condition}")
