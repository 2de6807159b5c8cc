"""Labelled tweets as Parquet."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as arrow
from pyarrow import parquet

from ..text.batch import TextBatch
from .table import Choice, Table, as_text, own_names

_OWN_TYPES = {"retweet": arrow.bool_(), "confidence": arrow.float64(), "score": arrow.float64()}
_KEPT_TYPES: list[tuple[set[type], arrow.DataType]] = [
    ({bool}, arrow.bool_()),
    ({int}, arrow.int64()),
    ({int, float}, arrow.float64()),
]
_GROUP_BYTES = 32 << 20


def write_parquet(tables: Iterable[Table], kept: dict[str, set[type]], out: BinaryIO) -> None:
    """A kept column whose values are of several kinds becomes text."""
    names = own_names(list(kept))
    kept_types = {
        name: next((kind for fit, kind in _KEPT_TYPES if found and found <= fit), arrow.string())
        for name, found in kept.items()
    }
    own_types = {field: _OWN_TYPES.get(field, arrow.string()) for field in names}
    schema = arrow.schema([*kept_types.items(), *zip(names.values(), own_types.values(), strict=True)])
    group: list[arrow.RecordBatch] = []
    with parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for table in tables:
            columns = [
                _kept(table.kept.get(name, [None] * table.size), kind) for name, kind in kept_types.items()
            ]
            columns += [_own(table.own[field], kind) for field, kind in own_types.items()]
            group.append(arrow.record_batch(columns, schema))
            if sum(batch.nbytes for batch in group) > _GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(arrow.Table.from_batches(group))


def _kept(values: list[Any], kind: arrow.DataType) -> arrow.Array:
    convert = {arrow.string(): as_text, arrow.float64(): float}.get(kind)
    return arrow.array(
        [None if each is None else convert(each) for each in values] if convert else values, kind
    )


def _own(column: Any, kind: arrow.DataType) -> arrow.Array:
    if isinstance(column, TextBatch):
        data = column.data.tobytes()
        spans = zip(column.starts.tolist(), column.ends.tolist(), strict=True)
        return arrow.array([data[start:end] for start, end in spans], kind)
    if isinstance(column, Choice):
        return arrow.array(column.values, kind).take(column.codes % len(column.values))
    if isinstance(column, np.ndarray):
        return arrow.array(column.round(4), kind, mask=np.isnan(column))
    return arrow.array(column, kind)
