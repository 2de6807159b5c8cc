"""Labelled tweets as Parquet."""

from typing import BinaryIO

import pyarrow as pa
from pyarrow import parquet

from .table import OWN, WATCHED, KeptColumn, Kinds, Table, as_strings, own_names, watched_columns

_KEPT_TYPES: list[tuple[set[type], pa.DataType]] = [
    ({bool}, pa.bool_()),
    ({int}, pa.int64()),
    ({int, float}, pa.float64()),
]
_GROUP_BYTES = 32 << 20


class ParquetFile:
    """A kept column whose values are of several kinds becomes text.

    Only `finish` lets the footer through, so what a failed run leaves does not open as Parquet.
    """

    def __init__(self, out: BinaryIO, kept: Kinds, is_watched: bool) -> None:
        self._out, self._own = _Valve(out), own_names(kept, is_watched)
        self._kept = {
            name: next((kind for fit, kind in _KEPT_TYPES if found and found <= fit), pa.string())
            for name, found in kept.items()
        }
        types = {field.name: field.type for field in (*OWN, *WATCHED)}
        own = ((name, types[field]) for field, name in self._own.items())
        self._schema = pa.schema([*self._kept.items(), *own])
        self._writer: parquet.ParquetWriter | None = None
        self._group: list[pa.RecordBatch] = []
        self._group_bytes = 0

    def render(self, table: Table) -> pa.RecordBatch:
        kept = [_kept(table.kept_column(name), kind) for name, kind in self._kept.items()]
        own = [table.own[field] for field in self._own if field in OWN.names]
        watched = watched_columns(table.topics, len(table.own)) if table.topics else []
        return pa.RecordBatch.from_arrays(kept + own + watched, schema=self._schema)

    def write(self, rendered: pa.RecordBatch) -> None:
        if self._group_bytes > _GROUP_BYTES:
            self._write_group(is_last=False)
        self._group.append(rendered)
        self._group_bytes += rendered.nbytes

    def finish(self) -> None:
        self._write_group(is_last=True)

    def _write_group(self, is_last: bool) -> None:
        self._out.is_open = True
        try:
            self._writer = self._writer or self._new_writer()
            self._writer.write_table(pa.Table.from_batches(self._group, self._schema))
            if is_last:
                self._writer.close()
        finally:
            self._out.is_open = False
        self._group, self._group_bytes = [], 0

    def _new_writer(self) -> parquet.ParquetWriter:
        # Ids and texts seldom repeat, and nobody filters on the least and greatest text.
        names = self._schema.names
        return parquet.ParquetWriter(
            self._out,
            self._schema,
            compression="zstd",
            use_dictionary=[name for name in names if name not in ("id", "text")],
            write_statistics=[name for name in names if name != "text"],
        )


class _Valve:
    """Drops what is written while it is shut. A ParquetWriter writes its footer even when it is abandoned."""

    closed = False

    def __init__(self, out: BinaryIO) -> None:
        self._out, self.is_open = out, False

    def write(self, data: bytes) -> None:
        if self.is_open:
            self._out.write(data)


def _kept(column: KeptColumn, kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        return as_strings(column)
    if kind == pa.float64():
        column = [None if value is None else float(value) for value in column]
    return pa.array(column, kind)
