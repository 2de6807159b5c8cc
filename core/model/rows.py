"""A whole model as keys and values, and back: what a worker keeps in RocksDB and scores from.

`en/3fa9c1d07b22/skipgram/wonderful` is a language, a version, a section of the lexicon and a term. The key
`en/3fa9c1d07b22` holds what is not about any term, such as the classifier, as a small model file.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import msgspec
import numpy as np

from ...lexicons.rows import Section
from ..errors import ModelError, lexicon_errors_as
from ..language.glossary import entries_in, table_of
from ..recipes.base import Arrays
from ..recipes.known import recipe_class
from . import modelfile
from .glossing import TABLE
from .model import Model

Pair = tuple[bytes, bytes]
_SLICE = 2048


class _Gloss(msgspec.Struct, gc=False):
    id: int
    gloss: str


def model_key(language: str, version: str) -> bytes:
    return f"{language}/{version}".encode()


def _sections(recipe: str, arrays: Arrays) -> list[Section]:
    kind = recipe_class(recipe)
    return [*kind.SECTIONS, *(section for section in kind.OPTIONAL_SECTIONS if section.is_in(arrays))]


def to_rows(model: Model) -> Iterator[list[Pair]]:
    """A slice at a time. The model's own key comes last, so a table that has it has every row."""
    key, rest = model_key(model.language, model.version), dict(model.arrays)
    words: list[str] = []
    with lexicon_errors_as(ModelError):
        for section in _sections(model.recipe, model.arrays):
            terms, prefix = section.terms(model.arrays, words), b"%b/%b/" % (key, section.name.encode())
            for rows in section.to_rows(terms, model.arrays):
                yield [(prefix + term.encode(), value) for term, value in rows]
            words, rest = words + terms, section.without(rest)
    for language in model.header.glosses:
        entries = enumerate(entries_in(rest.pop(TABLE + language)), 1)
        prefix, encode = _gloss_prefix(key, language), msgspec.json.Encoder().encode
        while some := list(islice(entries, _SLICE)):
            yield [(prefix + term.encode(), encode(_Gloss(id, gloss))) for id, (term, gloss) in some]
    yield [(key, modelfile.encode(model.header, rest))]


@lexicon_errors_as(ModelError)
def from_rows(key: bytes, value: bytes, starting_with: Callable[[bytes], Iterable[Pair]]) -> Model:
    """The model whose own key has this value, built from the rows that a table gives for each prefix."""
    header, arrays = modelfile.decode(value)
    words: list[str] = []
    for section in _sections(header.options.recipe, arrays):
        prefix = b"%b/%b/" % (key, section.name.encode())
        start = len(prefix)
        rows = ((term[start:].decode(), scores) for term, scores in starting_with(prefix))
        terms, found = section.from_rows(rows, dict(arrays), words)
        words, arrays = words + terms, {**arrays, **found}
    tables = {TABLE + each: _gloss_table(_gloss_prefix(key, each), starting_with) for each in header.glosses}
    return Model.from_parts(key.decode().partition("/")[2], header, {**arrays, **tables})


def _gloss_prefix(key: bytes, language: str) -> bytes:
    return b"%b/gloss/%b/" % (key, language.encode())


def _gloss_table(prefix: bytes, starting_with: Callable[[bytes], Iterable[Pair]]) -> np.ndarray:
    decode, entries = msgspec.json.Decoder(_Gloss).decode, {}
    try:
        for term, value in starting_with(prefix):
            row = decode(value)
            entries[row.id] = term[len(prefix) :].decode(), row.gloss
        return table_of(entries[id] for id in range(1, len(entries) + 1))
    except (ValueError, KeyError) as error:
        raise ModelError(f"the lexicon's gloss rows are damaged: {error}") from error
