"""Labelled tweets as columns, beside the user's own."""

from collections.abc import Collection
from typing import Annotated, Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa

from ..batch import from_choices, from_numpy, from_strings
from ..errors import SkipstreamError
from ..files import Kept
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..model.labelling import LabelledBatch
from .json_lines import SKIP_REASONS
from .optional_columns import Matches, column_lines

# Our columns, in the order that they are written.
OWN = pa.schema(
    {
        **dict.fromkeys(("id", "text", "lang", "created_at"), pa.string()),
        "retweet": pa.bool_(),
        "label": pa.string(),
        **dict.fromkeys(("confidence", "score"), pa.float64()),
        **dict.fromkeys(("model", "skipped", "author", "language"), pa.string()),
    }
)
# With a watch list, these follow.
WATCHED = pa.schema({"topics": pa.list_(pa.string()), "toward": pa.map_(pa.string(), pa.string())})
_MAX_KEPT_COLUMNS = 2000
_decode_kept = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_decode_scalar = msgspec.json.Decoder(str | bool | _Int64 | float | None).decode

KeptColumn: TypeAlias = pa.StringArray | list[Any]  # a list may mix kinds of value, as JSON does
Kinds = dict[str, set[type]]  # of the values in each kept column


class Table(NamedTuple):
    own: pa.RecordBatch
    kept: dict[str, KeptColumn]
    topics: Matches | None

    def kept_column(self, name: str) -> KeptColumn:
        return self.kept[name] if name in self.kept else [None] * len(self.own)


def table_of(batch: LabelledBatch, kept: Kept | None, topics: Matches | None) -> Table:
    probabilities, is_skipped = batch.probabilities, batch.labels < 0
    confidence = probabilities[np.arange(len(batch.labels)), batch.labels]
    verdicts = {
        "label": from_choices(LABELS, batch.labels),
        "confidence": from_numpy(confidence.round(4), is_skipped),
        "score": from_numpy((probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]).round(4), is_skipped),
        "model": from_choices(tuple(model.version for model in batch.models), batch.model_indices),
        "skipped": from_choices(SKIP_REASONS, np.where(is_skipped, batch.is_empty, -1)),
        "language": batch.languages(),
    }
    own = [verdicts[name] if name in verdicts else batch.posts[name] for name in OWN.names]
    kept_columns = {} if kept is None else _kept_columns(kept)
    return Table(pa.RecordBatch.from_arrays(own, schema=OWN), kept_columns, topics)


def watched_columns(topics: Matches, count: int) -> list[pa.Array]:
    """Those of `WATCHED`, for so many tweets."""

    def offsets_and_names(found: Matches) -> tuple[pa.Array, pa.Array]:
        offsets = found.rows.searchsorted(np.arange(count + 1)).astype(np.int32)
        return from_numpy(offsets), from_choices(tuple(found.names), found.numbers)

    labelled = topics.labelled()
    return [
        pa.ListArray.from_arrays(*offsets_and_names(topics)),
        pa.MapArray.from_arrays(*offsets_and_names(labelled), from_choices(LABELS, labelled.labels)),
    ]


def own_names(kept: Collection[str], is_watched: bool) -> dict[str, str]:
    """The name of each of our columns beside these.

    The user's keep their names. Ours gives way if it only repeats the input, and is renamed otherwise.
    """
    names = {}
    for field in OWN.names + WATCHED.names * is_watched:
        if not (field in kept and field in ("id", "text", "lang", "author")):
            names[field] = field
            while names[field] in kept:
                names[field] = f"skipstream_{names[field]}"
    return names


def check_width(columns: int) -> None:
    if columns > _MAX_KEPT_COLUMNS:
        raise SkipstreamError(f"--keep-all would make over {_MAX_KEPT_COLUMNS:,} columns: choose with --keep")


def as_strings(column: KeptColumn) -> pa.StringArray:
    """A value of another kind is spelled as JSON."""
    if not isinstance(column, list):
        return column
    return from_strings(
        [
            value if value is None or type(value) is str else msgspec.json.encode(value).decode()
            for value in column
        ]
    )


def _kept_columns(kept: Kept) -> dict[str, KeptColumn]:
    if isinstance(kept, list):
        return _columns_of_objects(kept)
    others = [field.name for field in kept.schema if field.type != pa.string()]
    converted = _columns_of_objects(kept.select(others).to_pylist()) if others else {}
    return {name: converted[name] if name in converted else kept[name] for name in kept.schema.names}


def _columns_of_objects(objects: list[Any]) -> dict[str, KeptColumn]:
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
