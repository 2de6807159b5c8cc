"""Labelled tweets as columns, beside the user's own."""

import pickle
from collections.abc import Iterator
from typing import IO, Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa

from ..batch import from_choices, from_numpy, from_strings, from_texts
from ..errors import SkipstreamError
from ..files import Kept
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..model.labelling import LabelledBatch
from .json_lines import SKIP_REASONS
from .optional_columns import Matches, source_lines

_MAX_KEPT_COLUMNS = 2000
_KEPT_TYPES: list[tuple] = [({bool}, pa.bool_()), ({int}, pa.int64()), ({int, float}, pa.float64())]
_decode_kept = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_decode_scalar = msgspec.json.Decoder(str | bool | _Int64 | float | None).decode


def table_of(batch: LabelledBatch, topics: Matches | None, is_flat: bool) -> pa.RecordBatch:
    """Our own columns, in the order that they are written. A flat table has its lists and maps as JSON."""
    posts, probabilities, is_skipped = batch.posts, batch.probabilities, batch.labels < 0
    confidence = probabilities[np.arange(len(posts)), batch.labels]
    columns = {name: posts[name] for name in ("id", "text", "lang", "created_at", "retweet")} | {
        "label": from_choices(LABELS, batch.labels),
        "confidence": from_numpy(confidence.round(4), is_skipped),
        "score": from_numpy((probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]).round(4), is_skipped),
        "model": from_choices([model.version for model in batch.models], batch.model_indices),
        "skipped": from_choices(SKIP_REASONS, np.where(is_skipped, batch.is_empty, -1)),
        "author": posts["author"],
        "language": batch.languages(),
    }
    if topics and is_flat:
        columns |= {name: from_texts(texts) for name, texts in topics.as_json(len(posts)).items()}
    elif topics:
        columns |= topics.as_arrow(len(posts))
    return pa.record_batch(columns)


class Spool:
    """Holds tables in a file until all their kept columns, and the kinds of value in each, are known."""

    def __init__(self, file: IO[bytes], is_flat: bool) -> None:
        self.kinds: dict[str, set[type]] = {}
        self._file, self._is_flat, self._count = file, is_flat, 0

    def add(self, table: tuple[pa.RecordBatch, Kept | None]) -> None:
        own, columns = table[0], _columns_of(table[1] or [])
        for name, column in columns.items():
            kinds = set(map(type, column)) - {type(None)} if isinstance(column, list) else {str}
            self.kinds.setdefault(name, set()).update(kinds)
        _check_width(len(self.kinds))
        pickle.dump((own, columns), self._file)
        self._count += 1

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        """The user's columns come first, and keep their names.

        Ours gives way if it only repeats the input, and is renamed otherwise.
        """
        self._file.seek(0)
        for own, kept in (pickle.load(self._file) for _ in range(self._count)):
            columns = {name: self._typed(name, kept.get(name, [None] * len(own))) for name in self.kinds}
            for name, column in zip(own.schema.names, own.columns, strict=True):
                while name in columns and name not in ("id", "text", "lang", "author"):
                    name = f"skipstream_{name}"
                columns.setdefault(name, column)
            yield pa.record_batch(columns)

    def _typed(self, name: str, values: Any) -> pa.Array:
        """A column with several kinds of value is text, in which the other kinds are spelled as JSON."""
        if not isinstance(values, list):
            return values
        for fitting, kind in () if self._is_flat or not self.kinds[name] else _KEPT_TYPES:
            if self.kinds[name] <= fitting:
                is_float = kind == pa.float64()
                return pa.array(
                    [float(each) if is_float and each is not None else each for each in values], kind
                )
        return from_strings([each if isinstance(each, str | None) else _as_json(each) for each in values])


def _columns_of(kept: Kept) -> dict[str, Any]:
    if not isinstance(kept, list):
        return {name: kept[name] for name in kept.schema.names}
    records = _decode_kept(source_lines(kept))
    names = {name: None for record in records for name in record}
    _check_width(len(names))
    return {name: [_scalar(record.get(name)) for record in records] for name in names}


def _check_width(columns: int) -> None:
    if columns > _MAX_KEPT_COLUMNS:
        raise SkipstreamError(f"--keep-all would make over {_MAX_KEPT_COLUMNS:,} columns: choose with --keep")


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _scalar(value: msgspec.Raw | None) -> object:
    """An object, an array or a number too large for a column stays as JSON."""
    try:
        return None if value is None else _decode_scalar(value)
    except msgspec.DecodeError:
        return _as_json(value)
