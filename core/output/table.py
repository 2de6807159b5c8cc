"""Labelled tweets as columns, after the user's own."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from ..batch import packed, with_nulls
from ..errors import SkipstreamError
from ..files import Kept
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..model.labelling import LabelledBatch
from ..text.batch import TextBatch
from ..tweet import OPTIONAL_FIELDS, Labelled
from .json_lines import SKIP_REASONS
from .optional_columns import column_lines

_MAX_KEPT_COLUMNS = 2000
_decode_kept = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_decode_scalar = msgspec.json.Decoder(str | bool | _Int64 | float | None).decode


class Choice(NamedTuple):
    """A column of a few values. Row i has `values[codes[i]]`, so the code -1 means the last."""

    values: Sequence[str | bool | None]
    codes: np.ndarray


Column = TextBatch | Choice | np.ndarray | list[str | None]  # an array has NaN for null
KeptColumn = TextBatch | list[Any]
Kinds = dict[str, set[type]]  # of the values in each kept column


class Table(NamedTuple):
    size: int
    own: dict[str, Column]
    kept: Mapping[str, KeptColumn]

    def kept_column(self, name: str) -> KeptColumn:
        return self.kept.get(name) or [None] * self.size


def table_of(batch: LabelledBatch, kept: Kept | None) -> Table:
    tweets, probabilities = batch.tweets, batch.probabilities
    is_skipped = batch.labels < 0
    confidence = probabilities[np.arange(tweets.size), batch.labels]
    own: dict[str, Column] = {
        "id": packed(tweets.ids),
        "text": batch.tokens.batch,
        "lang": tweets.langs,
        "created_at": tweets.times,
        "retweet": Choice((False, True), np.frombuffer(tweets.retweets, np.int8)),
        "label": Choice((*LABELS, None), batch.labels),
        "confidence": np.where(is_skipped, np.nan, confidence),
        "score": np.where(is_skipped, np.nan, probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]),
        "model": Choice((*(model.version for model in batch.models), None), batch.model_indices),
        "skipped": Choice((*SKIP_REASONS, None), np.where(is_skipped, batch.is_empty, -1)),
    }
    return Table(tweets.size, own, _as_columns(kept) if isinstance(kept, list) else kept or {})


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


def texts_of(column: TextBatch | Choice | list[str | None]) -> tuple[TextBatch, np.ndarray]:
    """As texts, and which of them stand for null."""
    if isinstance(column, Choice):
        (data, starts, ends), nulls = with_nulls(
            [None if each is None else str(each) for each in column.values]
        )
        return TextBatch(data, starts[column.codes], ends[column.codes]), nulls[column.codes]
    return with_nulls(column) if isinstance(column, list) else (column, np.zeros(len(column.starts), bool))


def kept_texts(column: KeptColumn) -> tuple[TextBatch, np.ndarray]:
    """A value of another kind is spelled as JSON."""
    if isinstance(column, list):
        column = [value if value is None or type(value) is str else _as_json(value) for value in column]
    return texts_of(column)


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
