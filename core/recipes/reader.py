"""How recipe `default` reads tokens: which words it knows, and what its windows make of them."""

import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.native.keytable import build_table, by_frequency, find_all
from ...lexicons.skipgrams import MAX_WORDS
from ...lexicons.window import WindowLexicon
from ..text.pieces import Vocabulary
from ..text.tokens import Tokens
from .base import Arrays
from .words import Words, spell, word_arrays

_WINDOW_COLUMNS = {"window_vector_scales": "scale", "window_vectors": "vector"}
WORD_SECTIONS = (
    Words("window", "window_words", _WINDOW_COLUMNS, packed=("window_vectors",)),
    Words("word", "more_words"),
)


def with_more_words(window_lexicon: Arrays, tokens: Tokens, min_count: int, most: int) -> Arrays:
    """The arrays of a `Reader`: a window lexicon's, and the commonest training words that it lacks."""
    known = checked(window_lexicon, "window_words", np.uint64, None)
    words = by_frequency(tokens.keys, min_count)
    more = words[~np.isin(words, known)][: min(most, MAX_WORDS - len(known))]
    return {**window_lexicon, **word_arrays("more_words", spell(more, tokens))}


class Reader:
    """Token ids for the skipgrams, and window features, from one look-up of each token."""

    def __init__(self, arrays: Arrays) -> None:
        self.windows = WindowLexicon(arrays)
        words = np.concatenate((self.windows.words, checked(arrays, "more_words", np.uint64, None)))
        self.vocabulary = Vocabulary.of(build_table(words), len(self.windows.words))

    def ids(self, tokens: Tokens) -> np.ndarray:
        return find_all(self.vocabulary.table, tokens.keys)

    def features(self, tokens: Tokens, ids: np.ndarray) -> np.ndarray:
        return self.windows.features(*self.vocabulary.read(tokens, ids))
