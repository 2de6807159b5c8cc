"""A whole model as keys and values, and back: what a worker keeps in RocksDB and scores from.

`en/3fa9c1d07b22/skipgram/wonderful` is a language, a version, a section of the lexicon and a term. The key
`en/3fa9c1d07b22` holds what is not about any term, such as the classifier, as a small model file.
"""

from collections.abc import Callable, Iterable, Iterator

from ..errors import ModelError, lexicon_errors_as
from ..recipes.known import recipe_class
from . import modelfile
from .model import Model

Pair = tuple[bytes, bytes]


def model_key(language: str, version: str) -> bytes:
    return f"{language}/{version}".encode()


def to_rows(model: Model) -> Iterator[list[Pair]]:
    """A slice at a time. The model's own key comes last, so a table that has it has every row."""
    key, rest = model_key(model.language, model.version), dict(model.arrays)
    words: list[str] = []
    with lexicon_errors_as(ModelError):
        for section in recipe_class(model.recipe).SECTIONS:
            terms, prefix = section.terms(model.arrays, words), b"%b/%b/" % (key, section.name.encode())
            for rows in section.to_rows(terms, model.arrays):
                yield [(prefix + term.encode(), value) for term, value in rows]
            words, rest = words + terms, section.without(rest)
    yield [(key, modelfile.encode(model.header, rest))]


@lexicon_errors_as(ModelError)
def from_rows(key: bytes, value: bytes, starting_with: Callable[[bytes], Iterable[Pair]]) -> Model:
    """The model whose own key has this value, built from the rows that a table gives for each prefix."""
    header, arrays = modelfile.decode(value)
    words: list[str] = []
    for section in recipe_class(header.options.recipe).SECTIONS:
        prefix = b"%b/%b/" % (key, section.name.encode())
        start = len(prefix)
        rows = ((term[start:].decode(), scores) for term, scores in starting_with(prefix))
        terms, found = section.from_rows(rows, dict(arrays), words)
        words, arrays = words + terms, {**arrays, **found}
    return Model.from_parts(key.decode().partition("/")[2], header, arrays)
