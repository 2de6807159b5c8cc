"""Labelled tweets as Parquet. Our own columns go to Arrow as buffers, with no Python object for a value."""

from typing import BinaryIO

import numpy as np
import pyarrow as arrow
from pyarrow import parquet

from ...lexicons.native.compiled import kernel
from ..batch import STRIDE, copy_bytes, padded
from ..text.batch import TextBatch
from .table import Choice, Column, KeptColumn, Kinds, Table, kept_texts, own_names, texts_of

_OWN_TYPES = {"retweet": arrow.bool_(), "confidence": arrow.float64(), "score": arrow.float64()}
_KEPT_TYPES: list[tuple[set[type], arrow.DataType]] = [
    ({bool}, arrow.bool_()),
    ({int}, arrow.int64()),
    ({int, float}, arrow.float64()),
]
_GROUP_BYTES = 32 << 20


class ParquetFile:
    """A kept column whose values are of several kinds becomes text."""

    def __init__(self, out: BinaryIO, kept: Kinds) -> None:
        self._out, self._own = out, own_names(kept)
        self._kept = {
            name: next((kind for fit, kind in _KEPT_TYPES if found and found <= fit), arrow.string())
            for name, found in kept.items()
        }
        own = ((name, _OWN_TYPES.get(field, arrow.string())) for field, name in self._own.items())
        self._schema = arrow.schema([*self._kept.items(), *own])
        self._writer: parquet.ParquetWriter | None = None
        self._group: list[arrow.RecordBatch] = []
        self._group_bytes = 0

    def render(self, table: Table) -> arrow.RecordBatch:
        kept = [_kept(table.kept_column(name), kind) for name, kind in self._kept.items()]
        own = [_own(table.own[field], _OWN_TYPES.get(field)) for field in self._own]
        return arrow.RecordBatch.from_arrays(kept + own, schema=self._schema)

    def write(self, rendered: arrow.RecordBatch) -> None:
        if self._group_bytes > _GROUP_BYTES:
            self._write_group()
        self._group.append(rendered)
        self._group_bytes += rendered.get_total_buffer_size()

    def finish(self) -> None:
        self._write_group().close()

    def _write_group(self) -> parquet.ParquetWriter:
        if not self._writer:
            # Ids and texts seldom repeat, and nobody filters on the least and greatest text.
            names = self._schema.names
            self._writer = parquet.ParquetWriter(
                self._out,
                self._schema,
                compression="zstd",
                use_dictionary=[name for name in names if name not in ("id", "text")],
                write_statistics=[name for name in names if name != "text"],
            )
        self._writer.write_table(arrow.Table.from_batches(self._group, self._schema))
        self._group, self._group_bytes = [], 0
        return self._writer


def _kept(column: KeptColumn, kind: arrow.DataType) -> arrow.Array:
    if kind == arrow.string():
        return _strings(*kept_texts(column))
    if kind == arrow.float64():
        column = [None if value is None else float(value) for value in column]
    return arrow.array(column, kind)


def _own(column: Column, kind: arrow.DataType | None) -> arrow.Array:
    if isinstance(column, np.ndarray):
        return _array(kind, np.isnan(column), column.round(4))
    if isinstance(column, Choice) and kind == arrow.bool_():
        return _array(kind, np.zeros(len(column.codes), bool), _bits(np.array(column.values)[column.codes]))
    return _strings(*texts_of(column))


def _strings(texts: TextBatch, nulls: np.ndarray) -> arrow.Array:
    data, starts, ends = padded(texts)
    offsets = np.zeros(len(starts) + 1, np.int32)
    np.cumsum(ends - starts, out=offsets[1:])
    joined = np.empty(offsets[-1] + STRIDE, np.uint8)
    _concatenate(data, starts, ends, joined)
    return _array(arrow.string(), nulls, offsets, joined)


def _array(kind: arrow.DataType, nulls: np.ndarray, *buffers: np.ndarray) -> arrow.Array:
    return arrow.Array.from_buffers(kind, len(nulls), list(map(arrow.py_buffer, (_bits(~nulls), *buffers))))


def _bits(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, bitorder="little")


@kernel
def _concatenate(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    at = 0
    for row in range(len(starts)):
        at = copy_bytes(data, starts[row], ends[row], out, at)
