"""A DuckDB file that can be opened again, or replaced by a copy, while other threads read from it."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from ..errors import SkipstreamError

COPY = "the_copy"  # the name of the database that `replacing` attaches
_SETTINGS: dict[str, Any] = {
    "memory_limit": "208MiB",
    "threads": 2,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "checkpoint_threshold": "64MiB",
}


class Database:
    """Any thread may call `rows`, `value` and `table`. One thread does all else."""

    def __init__(self, path: Path | None, **settings: Any) -> None:
        """Without a `path` it is in memory."""
        self._path, self._settings = path, _SETTINGS | settings
        self._gate, self._readers = threading.Condition(), 0
        self._connect()
        self._remove_leftovers()

    def close(self) -> None:
        with self._gate:
            self._gate.wait_for(lambda: not self._readers)
            self._connection.close()

    def reopen(self) -> None:
        """After a checkpoint has failed, as on a full disk, DuckDB refuses every query until this is done."""
        with self._gate:
            Database.close(self)
            self._connect()

    def rows(self, query: str, /, **values: Any) -> list[tuple[Any, ...]]:
        with self._cursor() as cursor:
            return cursor.execute(query, values).fetchall()

    def value(self, query: str, /, **values: Any) -> Any:
        return self.rows(query, **values)[0][0]

    def table(self, query: str, /, **values: Any) -> pa.Table:
        with self._cursor() as cursor:
            return cursor.sql(query, params=values).to_arrow_table()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes are on disk when it ends, or none of them."""
        self.writer.begin()
        try:
            yield
        except BaseException:
            self.writer.rollback()
            raise
        self.writer.commit()

    def size(self) -> int:
        """The bytes on disk, with the log and the free blocks."""
        return sum(path.stat().st_size for path in map(self._beside, ("", ".wal")) if path.exists())

    def checkpoint(self) -> int:
        """Empty the log into the file, and return how many of the file's bytes are free."""
        self.writer.execute("CHECKPOINT")
        return self.value("SELECT max(free_blocks * block_size) FROM pragma_database_size()")

    def compact(self) -> None:
        """DuckDB uses free blocks again, but only a copy gives them back."""
        with self.replacing():
            self.writer.execute(f'COPY FROM DATABASE "{self.value("SELECT current_database()")}" TO {COPY}')

    @contextmanager
    def replacing(self) -> Iterator[None]:
        """Attach an empty database as `COPY`. Once the block has filled it, it takes this one's place."""
        copy = self._beside(".copy")
        self.checkpoint()  # this file's log must not be left beside the copy
        try:
            self.writer.execute("ATTACH '{}' AS {}".format(str(copy).replace("'", "''"), COPY))
            yield
            self.writer.execute(f"CHECKPOINT {COPY}")
            with self._gate:
                Database.close(self)
                copy.replace(self._beside(""))
                self._connect()
        finally:
            with suppress(duckdb.Error):
                self.writer.execute(f"DETACH DATABASE IF EXISTS {COPY}")
            self._remove_leftovers()

    def _connect(self) -> None:
        try:
            self._connection = duckdb.connect(self._path or ":memory:", config=self._settings)
        except duckdb.Error as error:
            held = "Could not set lock" in str(error)
            cause = "another dashboard is using it" if held else str(error).partition("\n")[0]
            raise SkipstreamError(f"cannot open {self._path}: {cause}; choose another --data-dir") from error
        self.writer = self._connection.cursor()
        self.writer.execute("SET enable_progress_bar = false")

    def _remove_leftovers(self) -> None:
        """An unfinished copy, and what a query had spilled when its process was killed."""
        if self._path:
            for suffix in ".copy", ".copy.wal":
                self._beside(suffix).unlink(missing_ok=True)
            if not self.rows("FROM duckdb_temporary_files()"):
                shutil.rmtree(self._beside(".tmp"), ignore_errors=True)

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self._path}{suffix}")

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._gate:
            self._readers += 1
        try:
            with self._connection.cursor() as cursor:
                yield cursor
        finally:
            with self._gate:
                self._readers -= 1
                self._gate.notify_all()
