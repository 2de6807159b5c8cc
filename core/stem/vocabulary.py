"""A model's word knowledge, checked and indexed for the compiled loops."""

from itertools import pairwise

import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.native.keytable import build_table
from ...lexicons.rows import Section
from ...lexicons.stem.sentiwordnet import PARTS_OF_SPEECH
from ...lexicons.stem.tagger import TAGS, TRAITS, Tagger, Weights
from ..errors import ModelError
from ..labels import LABELS
from ..recipes.base import Arrays
from ..text.tokens import Tokens
from .extraction import fill_rows
from .pipeline import Preprocessor, Replacements
from .polarity import Polarities
from .spelling import MAX_TERMS, build_speller
from .splitting import Emoticons
from .table3 import FEATURES
from .words import DIMINISHER, RESERVED


class Terms(Section):
    """The lexicon's rows: a word's SentiWordNet triple for each part of speech, and what else it has."""

    own_arrays = "terms", "term_lengths"

    def __init__(self) -> None:
        fields = {"triples": "triples", "valences": "valence", "roles": "role", "unbiased": "unbiased"}
        super().__init__("word", fields | {"costs": "cost", "tagger_traits": "traits"}, ["tagger_traits"])

    def terms(self, arrays: Arrays, words: list[str]) -> list[str]:
        letters = arrays["terms"].tobytes().decode()
        return [letters[start:end] for start, end in pairwise(_starts(arrays["term_lengths"]).tolist())]

    def index(self, terms: list[str], words: list[str]) -> dict[str, np.ndarray]:
        return term_arrays(terms)


def term_arrays(terms: list[str]) -> dict[str, np.ndarray]:
    return {
        "terms": np.frombuffer("".join(terms).encode(), np.uint8),
        "term_lengths": np.array([len(term) for term in terms], np.uint8),
    }


class Vocabulary:
    def __init__(self, arrays: Arrays) -> None:
        lengths = checked(arrays, "term_lengths", np.uint8, None)
        self.size = size = len(lengths)
        starts = _starts(lengths)
        letters = checked(arrays, "terms", np.uint8, int(starts[-1]), below=128)
        formal_lengths = checked(arrays, "formal_lengths", np.uint8, size)
        if not len(RESERVED) <= size <= MAX_TERMS or (formal_lengths > lengths.astype(int) + 1).any():
            raise ModelError("the model's vocabulary has the wrong size")
        offsets = _starts(formal_lengths)
        targets = int(checked(arrays, "correction_targets", np.int64, 1, below=size + 1)[0])
        positive = checked(arrays, "positive_emoticons", np.uint64, None)
        negative = checked(arrays, "negative_emoticons", np.uint64, None)
        self.preprocessor = Preprocessor(
            build_speller(letters, starts, _own(arrays, "costs", np.float32, size), targets),
            Emoticons(build_table(np.concatenate((positive, negative))), len(positive)),
            Replacements(offsets, _own(arrays, "formal_words", np.int32, int(offsets[-1]), below=size)),
            _tagger(arrays, size),
        )
        self.polarities = Polarities(
            _own(arrays, "triples", np.uint8, size, len(PARTS_OF_SPEECH), len(LABELS), below=101),
            _own(arrays, "unbiased", np.uint8, size, below=2),
            _own(arrays, "roles", np.uint8, size, below=DIMINISHER + 1),
            _own(arrays, "valences", np.int16, size),
        )

    def features(self, tokens: Tokens) -> np.ndarray:
        """Table 3 for each text, as FEATURES records."""
        rows = np.zeros(tokens.text_count, FEATURES)
        fill_rows(self.polarities, self.preprocessor.preprocess(tokens), rows)
        return rows


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], lengths.cumsum(dtype=np.int64)))


def _own(arrays: Arrays, name: str, dtype: type, *shape: int | None, below: int | None = None) -> np.ndarray:
    """A checked copy: numba would compile everything a second time for a read-only array."""
    return checked(arrays, name, dtype, *shape, below=below).copy()


def _tagger(arrays: Arrays, words: int) -> Tagger:
    rows = checked(arrays, "tagger_rows", np.int8, None, 3, len(TAGS))
    return Weights(
        checked(arrays, "tagger_traits", np.uint16, words, TRAITS, below=len(rows)),
        rows,
        checked(arrays, "tagger_shapes", np.int8, 6, len(TAGS)),
        checked(arrays, "tagger_transitions", np.int8, len(TAGS) + 1, len(TAGS)),
    ).tagger()
