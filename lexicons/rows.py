"""A lexicon as rows that a person can read: a term, and its numbers in JSON.

A model keeps its lexicon in arrays, a term to each index. A section turns some of those arrays into rows and
back, exactly. It works a slice at a time, so that a worker's other threads are never kept waiting.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from .errors import LexiconError
from .skipgrams import key_for, terms_of

Arrays = dict[str, np.ndarray]
Row = tuple[str, bytes]
Fields = str | tuple[str, ...]  # one field for an array's whole row, or one for each of its columns

_SLICE = 2048
_FLOAT32_DIGITS = 9


class Section(ABC):
    """The terms of one kind. `columns` names the arrays that have a row for each, and their fields."""

    own_arrays: tuple[str, ...]  # those that say what the terms are
    unnamed_rows = 0  # at the top of each column, before the first term's

    def __init__(self, name: str, columns: Mapping[str, Fields], packed: Iterable[str] = ()) -> None:
        """The columns in `packed` mean nothing to a reader, and are written in base64."""
        self.name, self._columns, self._packed = name, columns, set(packed)
        fields: list[Any] = [("id", int)]
        for array, names in columns.items():
            fields += [(name, bytes if array in self._packed else Any) for name in _listed(names)]
        self._row = msgspec.defstruct(name, fields, gc=False)

    @abstractmethod
    def terms(self, arrays: Mapping[str, np.ndarray], words: list[str]) -> list[str]:
        """In the order of the columns. `words` are the terms of the sections before this one."""

    @abstractmethod
    def index(self, terms: list[str], words: list[str]) -> Arrays:
        """The `own_arrays` that `terms` was read from."""

    def is_in(self, arrays: Mapping[str, np.ndarray]) -> bool:
        return self._columns.keys() <= arrays.keys()

    def without(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        """The arrays, less what the rows hold. Each column keeps its type and its unnamed rows."""
        rest = {name: array for name, array in arrays.items() if name not in self.own_arrays}
        return rest | {name: arrays[name][: self.unnamed_rows] for name in self._columns}

    def to_rows(self, terms: list[str], arrays: Mapping[str, np.ndarray]) -> Iterator[list[Row]]:
        encode = msgspec.json.Encoder().encode
        for start in range(0, len(terms), _SLICE):
            fields: list[Iterable[Any]] = [range(start + 1, len(terms) + 1)]
            for name, names in self._columns.items():
                part = arrays[name][self.unnamed_rows :][start : start + _SLICE]
                if name in self._packed:
                    fields.append(part.view(f"V{part[0].nbytes}").ravel().tolist())
                else:
                    fields += [_short(part).tolist()] if isinstance(names, str) else _short(part).T.tolist()
            yield list(zip(terms[start : start + _SLICE], map(encode, map(self._row, *fields)), strict=False))

    def from_rows(self, rows: Iterable[Row], rest: Arrays, words: list[str]) -> tuple[list[str], Arrays]:
        """The terms, and the arrays that `without` left out. The rows may come in any order."""
        decode = msgspec.json.Decoder(self._row).decode
        terms: list[str] = []
        ids: list[int] = []
        parts = {name: [rest[name][:0]] for name in self._columns}
        rows = iter(rows)
        try:
            while some := list(islice(rows, _SLICE)):
                records = [decode(value) for _, value in some]
                terms += [term for term, _ in some]
                ids += map(attrgetter("id"), records)
                for name, found in parts.items():
                    found.append(self._column(name, records, found[0]))
            order = np.argsort(ids)
            if not np.array_equal(np.take(ids, order), np.arange(1, len(ids) + 1)):
                raise ValueError("their ids do not count from 1 without a gap")
            terms = [terms[place] for place in order.tolist()]
            columns = {
                name: np.concatenate((rest[name], np.concatenate(found)[order]))
                for name, found in parts.items()
            }
            return terms, columns | self.index(terms, words)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise LexiconError(f"the lexicon's {self.name} rows are damaged: {error}") from error

    def _column(self, name: str, records: list[Any], like: np.ndarray) -> np.ndarray:
        values: list[Any] = list(map(attrgetter(*_listed(self._columns[name])), records))
        packed = name in self._packed
        array = np.frombuffer(b"".join(values), like.dtype) if packed else np.array(values, like.dtype)
        return array.reshape(len(records), *like.shape[1:])


class Skipgrams(Section):
    """A skipgram is written as its words, with a space between."""

    own_arrays = ("skipgram_keys",)
    unnamed_rows = 1  # for the skipgrams that the lexicon lacks

    def terms(self, arrays: Mapping[str, np.ndarray], words: list[str]) -> list[str]:
        try:
            keys = arrays["skipgram_keys"].tolist()
            return [" ".join([words[word - 1] for word in terms_of(key)]) for key in keys]
        except IndexError as error:
            raise LexiconError("the model has a skipgram of words that it lacks") from error

    def index(self, terms: list[str], words: list[str]) -> Arrays:
        ids = {word: place for place, word in enumerate(words, 1)}
        keys = [key_for([ids[word] for word in term.split(" ")]) for term in terms]
        return {"skipgram_keys": np.array(keys, np.uint64)}


def _listed(fields: Fields) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else fields


def _short(array: np.ndarray) -> np.ndarray:
    """Floats with only the digits that they need to be read back the same."""
    if array.dtype.kind != "f":
        return array
    wide = array.astype(np.float64)
    scale = 10 ** (_FLOAT32_DIGITS - np.ceil(np.log10(np.abs(wide) + (wide == 0))))
    return np.rint(wide * scale) / scale
