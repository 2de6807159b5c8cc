"""Labelled tweets as columns, after the user's own."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np

from ..errors import SkipstreamError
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


class Table(NamedTuple):
    size: int
    own: dict[str, TextBatch | Choice | np.ndarray | list[str | None]]  # an array has NaN for null
    kept: dict[str, list[Any]]


def table_of(batch: LabelledBatch, kept: list[Any] | None) -> Table:
    tweets, probabilities = batch.tweets, batch.probabilities
    is_skipped = batch.labels < 0
    confidence = probabilities[np.arange(len(tweets)), batch.labels]
    own: dict[str, Any] = {
        "id": pack([tweet.id for tweet in tweets]),
        "text": batch.tokens.batch,
        "lang": [tweet.lang for tweet in tweets],
        "created_at": [tweet.created_at for tweet in tweets],
        "retweet": Choice((False, True), np.frombuffer(bytes([tweet.retweet for tweet in tweets]), np.int8)),
        "label": Choice((*LABELS, None), batch.labels),
        "confidence": np.where(is_skipped, np.nan, confidence),
        "score": np.where(is_skipped, np.nan, probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]),
        "model": Choice((*(model.version for model in batch.models), None), batch.readers),
        "skipped": Choice((None, "language"), is_skipped.astype(np.int8)),
    }
    return Table(len(tweets), own, _kept_columns(kept) if kept else {})


def own_names(kept: Sequence[str]) -> dict[str, str]:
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


def _kept_columns(kept: list[Any]) -> dict[str, list[Any]]:
    if not isinstance(kept[0], dict) or not all(isinstance(value, str) for value in kept[0].values()):
        records = _decode_kept(column_lines(kept, len(kept)))
        kept = [{name: _scalar(bytes(raw)) for name, raw in record.items()} for record in records]
    names = {name: None for record in kept for name in record}
    _check_width(len(names))
    return {name: [record.get(name) for record in kept] for name in names}


def _scalar(value: bytes) -> object:
    """An object, an array or a number too large for a column stays as JSON."""
    try:
        return _decode_scalar(value)
    except msgspec.DecodeError:
        return value.decode()


def _check_width(columns: int) -> None:
    if columns > _MAX_KEPT_COLUMNS:
        raise SkipstreamError(f"--keep-all would make over {_MAX_KEPT_COLUMNS:,} columns: choose with --keep")


class Spool:
    """Holds tables on disk until all their kept columns, and the types of each, are known."""

    def __init__(self) -> None:
        self.kinds: dict[str, set[type]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, table: Table) -> None:
        for name, column in table.kept.items():
            self.kinds.setdefault(name, set()).update(set(map(type, column)) - {type(None)})
        _check_width(len(self.kinds))
        pickle.dump(table, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Table]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
