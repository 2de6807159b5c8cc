"""Labelled tweets as Parquet."""

from io import BytesIO
from typing import BinaryIO

import pyarrow as pa
from pyarrow import parquet

_GROUP_BYTES = 16 << 20


class ParquetFile:
    """Only `finish` passes the footer on, so what a failed run leaves does not open as Parquet.

    That takes a buffer in between, because a ParquetWriter writes its footer even when it is abandoned.
    """

    def __init__(self, out: BinaryIO) -> None:
        self._out, self._buffer = out, BytesIO()
        self._writer: parquet.ParquetWriter = None
        self._group: list[pa.RecordBatch] = []
        self._group_bytes = 0

    def render(self, table: pa.RecordBatch, kept_count: int) -> pa.RecordBatch:
        return table

    def write(self, table: pa.RecordBatch) -> None:
        if self._group_bytes > _GROUP_BYTES and len(table):
            self._write_group()
            self._pass_on()
        self._group.append(table)
        self._group_bytes += table.get_total_buffer_size()

    def finish(self) -> None:
        self._write_group()
        self._writer.close()
        self._pass_on()

    def _write_group(self) -> None:
        group, self._group, self._group_bytes = pa.Table.from_batches(self._group), [], 0
        # Ids and texts seldom repeat, and nobody filters on the least and greatest text.
        self._writer = self._writer or parquet.ParquetWriter(
            self._buffer,
            group.schema,
            use_dictionary=[name for name in group.schema.names if name not in ("id", "text")],
            write_statistics=[name for name in group.schema.names if name != "text"],
        )
        self._writer.write_table(group)

    def _pass_on(self) -> None:
        self._out.write(self._buffer.getbuffer()[: self._buffer.tell()])
        self._buffer.seek(0)
