"""Brings a store of format 1, which kept text in the database, to today's format."""

from contextlib import closing

import duckdb
import pyarrow as pa

from ..errors import SkipstreamError
from . import tables
from .database import COPY, Database
from .text_files import TextFiles

_UNCHANGED = ("positions", "seconds", "quarters", "seen", "corrections", "alerts", "changes")
_ROWS_READ = 1_024  # at once, which is 200 MB of the longest posts
_ROWS_WRITTEN, _BYTES_WRITTEN = 122_880, 32 << 20
# Format 1 kept the input's tag, and not the language that was read.
_LANGUAGE = f"""CASE WHEN label = {tables.SKIPPED} THEN '{tables.UNREAD}'
    ELSE coalesce(nullif(regexp_extract(lower(lang), '^([a-z][a-z])([-_]|$)', 1), ''), 'en') END"""


def migrate(database: Database, texts: TextFiles) -> None:
    """Into a new file, so that no deleted text is left in free blocks. Until that is whole, the old stays."""
    write, end = database.writer.execute, 0
    texts.truncate(0)
    try:
        with database.replacing(), closing(database.writer.cursor()) as reader:
            old = '"{}".main'.format(database.value("SELECT current_database()"))
            write(f"SET memory_limit = '768MiB'; USE {COPY}; {tables.CREATE}")
            for table in _UNCHANGED:
                write(f"INSERT INTO {table} BY NAME FROM {old}.{table}")
            write("UPDATE changes SET noticed = time")
            waiting, size = [], 0
            for rows in reader.sql(f"FROM {old}.tweets").to_arrow_reader(_ROWS_READ):
                waiting.append(rows)
                size += rows.nbytes
                if size > _BYTES_WRITTEN or len(waiting) * _ROWS_READ >= _ROWS_WRITTEN:
                    end, waiting, size = _move(database, texts, waiting, end), [], 0
            end = _move(database, texts, waiting, end) if waiting else end
            write(f"INSERT INTO store BY NAME SELECT *, {end} AS text_end FROM {old}.store")
            write(f"UPDATE store SET format = {tables.FORMAT}")
    except (OSError, duckdb.Error) as error:
        texts.truncate(0)
        cause = str(error).partition("\n")[0]
        raise SkipstreamError(f"cannot upgrade the store, which is unchanged: {cause}") from error


def _move(database: Database, texts: TextFiles, batches: list[pa.RecordBatch], end: int) -> int:
    rows = pa.Table.from_batches(batches)
    addresses, sizes, end = texts.append(rows["text"], end)
    moved = (
        rows.drop_columns("text").append_column("text_at", [addresses]).append_column("text_bytes", [sizes])
    )
    database.writer.register("moved", moved)
    added = f"{tables.ACCOUNT_IN_ID} AS author_id, label AS toward"
    database.writer.execute(
        f"INSERT INTO settled BY NAME SELECT * REPLACE ({_LANGUAGE} AS lang), {added} FROM moved"
    )
    return end
