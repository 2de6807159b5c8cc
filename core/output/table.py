"""Labelled tweets as columns, after the user's own."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from ..encoding import STRIDE
from ..errors import SkipstreamError
from ..files import Kept
from ..labelling import LabelledBatch
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..output_columns import column_lines
from ..text.batch import TextBatch, pack
from ..tweet import OPTIONAL_FIELDS, Labelled

_MAX_KEPT_COLUMNS = 2000
_decode_kept = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_decode_scalar = msgspec.json.Decoder(str | bool | _Int64 | float | None).decode


class Choice(NamedTuple):
    """A column of a few values. Row i has `values[codes[i]]`, so the code -1 means the last."""

    values: Sequence[str | bool | None]
    codes: np.ndarray


Column = TextBatch | Choice | np.ndarray | list[str | None]  # an array has NaN for null
Kinds = dict[str, set[type]]  # of the values in each kept column


class Table(NamedTuple):
    size: int
    own: dict[str, Column]
    kept: dict[str, list[Any]]

    def kept_column(self, name: str) -> list[Any]:
        return self.kept.get(name) or [None] * self.size


def table_of(batch: LabelledBatch, kept: Kept | None) -> Table:
    tweets, probabilities = batch.tweets, batch.probabilities
    is_skipped = batch.labels < 0
    confidence = probabilities[np.arange(len(tweets)), batch.labels]
    own: dict[str, Column] = {
        "id": pack([tweet.id for tweet in tweets]),
        "text": batch.tokens.batch,
        "lang": _optional([tweet.lang for tweet in tweets]),
        "created_at": _optional([tweet.created_at for tweet in tweets]),
        "retweet": Choice((False, True), np.frombuffer(bytes([tweet.retweet for tweet in tweets]), np.int8)),
        "label": Choice((*LABELS, None), batch.labels),
        "confidence": np.where(is_skipped, np.nan, confidence),
        "score": np.where(is_skipped, np.nan, probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]),
        "model": Choice((*(model.version for model in batch.models), None), batch.readers),
        "skipped": Choice((None, "language"), is_skipped.astype(np.int8)),
    }
    return Table(len(tweets), own, _as_columns(kept) if isinstance(kept, list) else kept or {})


def _optional(values: list[str | None]) -> Column:
    """Many files have no such field, and that is quicker to write."""
    return Choice((None,), np.zeros(len(values), np.int8)) if values.count(None) == len(values) else values


def own_names(kept: Collection[str]) -> dict[str, str]:
    """The name of each of our columns beside these.

    The user's keep their names. Ours gives way if it only repeats the input, and is renamed otherwise.
    """
    names = {}
    for field in Labelled.__struct_fields__:
        if field not in OPTIONAL_FIELDS and not (field in kept and field in ("id", "text", "lang")):
            names[field] = field
            while names[field] in kept:
                names[field] = f"skipstream_{names[field]}"
    return names


def _as_columns(objects: list[Any]) -> dict[str, list[Any]]:
    records = _decode_kept(column_lines(objects, len(objects)))
    names = {name: None for record in records for name in record}
    check_width(len(names))
    return {name: [_scalar(record[name]) if name in record else None for record in records] for name in names}


def _scalar(value: msgspec.Raw) -> object:
    """An object, an array or a number too large for a column stays as JSON."""
    try:
        return _decode_scalar(value)
    except msgspec.DecodeError:
        return bytes(value).decode()


def check_width(columns: int) -> None:
    if columns > _MAX_KEPT_COLUMNS:
        raise SkipstreamError(f"--keep-all would make over {_MAX_KEPT_COLUMNS:,} columns: choose with --keep")


def texts_of(column: TextBatch | Choice | list[str | None]) -> TextBatch:
    """A null is an empty text."""
    if isinstance(column, Choice):
        data, starts, ends = pack(["" if value is None else str(value) for value in column.values])
        return TextBatch(data, starts[column.codes], ends[column.codes])
    return pack([value or "" for value in column]) if isinstance(column, list) else column


def padded(data: np.ndarray) -> np.ndarray:
    """With the room that `copy_bytes` needs."""
    return np.concatenate((data, np.zeros(STRIDE, np.uint8)))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
