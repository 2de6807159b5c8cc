"""The embedded DuckDB store: counts of all tweets, and the text of watched ones and a sample of the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import msgspec
import pyarrow as pa

from ..errors import SkipstreamError
from ..search.watchlist import WatchList
from ..trends.events import Alert
from ..tweet import Deletion
from . import tables
from .tables import FORMAT, PLACE_BITS, QUARTER

SAMPLE = 5_000  # unwatched tweets in a quarter of an hour, after which ever fewer are kept
REMEMBERED = 10_000_000  # the latest tweets, among which a repeat is recognised
SETTLED_AT_ONCE = 2 * 122_880  # DuckDB's row groups
ARRIVING = pa.schema(
    {
        "millis": pa.int64(),
        "origin": pa.string(),
        "id": pa.string(),
        "author": pa.string(),
        "text": pa.string(),
        "lang": pa.string(),
        "label": pa.int8(),
        "confidence": pa.float32(),
        "model": pa.string(),
        "topics": pa.list_(pa.string()),
        "deleted": pa.bool_(),
    }
)
_SETTINGS: dict[str, Any] = {
    "memory_limit": "208MiB",
    "threads": 2,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "checkpoint_threshold": "64MiB",
}


class Store:
    """Any thread may read. One thread writes, inside `transaction`."""

    def __init__(self, path: Path | None, source: str = "", **settings: Any) -> None:
        """Without a `path` it is in memory. `source` names the stream, so that two are never mixed."""
        try:
            self._database = duckdb.connect(path or ":memory:", config=_SETTINGS | settings)
        except duckdb.Error as error:
            held = "lock" in str(error)
            cause = "another dashboard is using it" if held else str(error).partition("\n")[0]
            raise SkipstreamError(f"cannot open {path}: {cause}; choose another --data-dir") from error
        self._writer = self._database.cursor()
        self._writer.execute("SET enable_progress_bar = false")
        if not self.rows("FROM duckdb_tables()"):
            with self.transaction():
                self._writer.execute(tables.CREATE)
                self._writer.execute("INSERT INTO store VALUES (?, ?, 0, 0)", [FORMAT, source])
        if (found := self.value("SELECT format FROM store")) != FORMAT:
            raise SkipstreamError(f"{path} has format {found}: upgrade skipstream to open it")
        if (filled := self.value("SELECT source FROM store")) != source:
            raise SkipstreamError(f"{path} holds the tweets of {filled}: choose another --data-dir")

    def close(self) -> None:
        self._database.close()

    def rows(self, query: str, /, **values: Any) -> list[tuple[Any, ...]]:
        with self._database.cursor() as cursor:
            return cursor.execute(query, values).fetchall()

    def value(self, query: str, /, **values: Any) -> Any:
        return self.rows(query, **values)[0][0]

    def table(self, query: str, /, **values: Any) -> pa.Table:
        with self._database.cursor() as cursor:
            return cursor.sql(query, params=values).to_arrow_table()

    def batches(self, query: str, /, **values: Any) -> Iterator[pa.RecordBatch]:
        with self._database.cursor() as cursor:
            yield from cursor.sql(query, params=values).to_arrow_reader(4_096)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes are on disk when it ends, or none of them."""
        self._writer.begin()
        try:
            yield
        except BaseException:
            self._writer.rollback()
            raise
        self._writer.commit()

    def add(self, arriving: pa.Table, *, from_stream: bool = True) -> None:
        """Count tweets and keep their text. A stream repeats itself and has no end; a file is kept whole."""
        write = self._writer.execute
        self._writer.register("arriving", arriving)
        if from_stream:
            millis = arriving["millis"].to_numpy()
            write(tables.UNSEEN_ROWS, {"earliest": int(millis.min()), "latest": int(millis.max())})
            write(tables.REMEMBER)
        else:
            write(tables.EVERY_ROW)
        self._writer.unregister("arriving")
        write(tables.COUNT)
        write(tables.KEEP, {"sample": SAMPLE if from_stream else float("inf")})
        write("UPDATE store SET added = added + (SELECT count(*) FROM batch)")
        if from_stream and write("SELECT count(*) FROM fresh").fetchall()[0][0] >= SETTLED_AT_ONCE:
            write(tables.SETTLE)

    def edit(self, arriving: pa.Table) -> None:
        """Give stored posts the text and label of their last version here. Times, topics and counts stay."""
        self._writer.register("arriving", arriving.append_column("number", [list(range(len(arriving)))]))
        for table in ("fresh", "settled"):
            self._writer.execute(tables.EDIT.format(table))
        self._writer.unregister("arriving")

    def add_alert(self, alert: Alert) -> None:
        """Without its examples, so that a tweet's text is in one place when it has to be deleted."""
        record = msgspec.json.encode(msgspec.structs.replace(alert, examples=[])).decode()
        row = [alert.topic, int(alert.start.timestamp()), alert.kind, record]
        self._writer.execute("INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?)", row)

    def delete(
        self, deletions: Sequence[Deletion], among: Callable[[list[str]], Iterable[str]] = list
    ) -> None:
        """Remove posts, and those of closed accounts' posts that `among` picks. Counts stay."""
        hashes = "(SELECT md5_number_lower(id) FROM deleting)"
        posts = [deletion.id for deletion in deletions if deletion.kind == "post"]
        if accounts := [deletion.id for deletion in deletions if deletion.kind == "account"]:
            self._writer.register("deleting", pa.table({"id": accounts}))
            theirs = self._writer.execute(f"SELECT id FROM tweets WHERE author_hash IN {hashes}").fetchall()
            posts += among([id for (id,) in theirs])
        if posts:
            self._writer.register("deleting", pa.table({"id": posts}))
            for table in ("fresh", "settled"):
                self._writer.execute(f"DELETE FROM {table} WHERE id_hash IN {hashes}")

    def correct(self, labels: dict[str, int | None], now: int) -> None:
        """Note the labels that people gave to texts. Counts stay the model's, as they do in the trends."""
        self._writer.execute(
            "INSERT OR REPLACE INTO corrections SELECT md5_number_lower(unnest(?)), unnest(?::TINYINT[]), ?",
            [list(labels), list(labels.values()), now],
        )

    def note_changes(self, watch_list: WatchList, time: int) -> None:
        """Remember when each topic came to mean something else, since counts then stop being comparable."""
        latest = "SELECT topic, arg_max(definition, rowid) FROM changes GROUP BY topic"
        known = dict(self._writer.execute(latest).fetchall())
        listed = {name: msgspec.json.encode(topic).decode() for name, topic in watch_list.topics.items()}
        for name, definition in (dict.fromkeys(known, "") | listed).items():
            if known.get(name) != definition:
                row = [name, time if name in known else 0, definition]
                self._writer.execute("INSERT INTO changes VALUES (?, ?, ?)", row)

    def note_positions(self, lasts: Sequence[tuple[str, int, int, int]]) -> None:
        """The topic, partition, offset and timestamp of the last record stored from some partitions."""
        rows = "SELECT unnest(?), unnest(?), unnest(?), unnest(?)"
        self._writer.execute(f"INSERT OR REPLACE INTO positions {rows}", list(zip(*lasts, strict=True)))

    def size(self) -> int:
        """In bytes. The file uses its free blocks again before it grows."""
        self._writer.execute("CHECKPOINT")
        return self.value("SELECT used_blocks * block_size FROM pragma_database_size() ORDER BY 1 DESC")

    def prune(self, oldest: int, max_bytes: int) -> None:
        """Drop all that is from before the Unix time `oldest`, then the oldest tweets until the rest fits."""
        write = self._writer.execute
        with self.transaction():
            oldest -= oldest % QUARTER
            for table in ("quarters", "corrections"):
                write(f"DELETE FROM {table} WHERE time < ?", [oldest])
            write("DELETE FROM alerts WHERE start < ?", [oldest])
            write("DELETE FROM seen WHERE number < (SELECT added FROM store) - ?", [REMEMBERED])
            self._drop_tweets(oldest * 1000 << PLACE_BITS)
        while (size := self.size()) > max_bytes and (count := self.value("SELECT count(*) FROM tweets")):
            # Space comes back only from whole row groups, so a store of just a few is written anew.
            small = count < 2 * SETTLED_AT_ONCE
            share = max(0.1, 1 - max_bytes / size, 0 if small else SETTLED_AT_ONCE / count)
            quantile = f"SELECT approx_quantile(place >> {PLACE_BITS}, $share::FLOAT) FROM tweets"
            with self.transaction():
                self._drop_tweets(self.value(quantile, share=share) + 1 << PLACE_BITS)
                write("DELETE FROM seen WHERE millis < (SELECT detail_from * 1000 FROM store)")
                if small:
                    write(tables.REWRITE)
            if self.size() >= size:  # a reader still holds the blocks, so the next turn will tell
                break

    def _drop_tweets(self, before: int) -> None:
        """Counts by the quarter of an hour outlive them."""
        second = (before >> PLACE_BITS) // 1000 // QUARTER * QUARTER
        for table in ("fresh", "settled"):
            self._writer.execute(f"DELETE FROM {table} WHERE place < ?", [before])
        if self._writer.execute("DELETE FROM seconds WHERE time < ?", [second]).fetchall()[0][0]:
            self._writer.execute("UPDATE store SET detail_from = greatest(detail_from, ?)", [second])
