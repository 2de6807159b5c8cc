"""How recipe `default` reads tokens: which words it knows, and what its windows make of them."""

from typing import NamedTuple

import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.native.compiled import at, kernel
from ...lexicons.native.intrinsics import choose
from ...lexicons.native.keytable import by_frequency, find_all
from ...lexicons.skipgrams import MAX_WORDS
from ...lexicons.window import UNKNOWN_ID, WindowLexicon
from ..text.batch import pack
from ..text.people import People, bundled_list
from ..text.pieces import Vocabulary
from ..text.scanner import scan
from ..text.tokens import Tokens, key_of
from .base import Arrays
from .words import Words, spell, word_arrays

_WINDOW_COLUMNS = {"window_vector_scales": "scale", "window_vectors": "vector"}
WORD_SECTIONS = (
    Words("window", "window_words", _WINDOW_COLUMNS, packed=("window_vectors",)),
    Words("word", "more_words"),
)
_HASH = key_of("#")


def with_more_words(window_lexicon: Arrays, tokens: Tokens, min_count: int, most: int) -> Arrays:
    """The arrays of a `FeatureExtractor`: a window lexicon's, and the commonest training words that it lacks.

    They hold the list of words for people too, so that a later list changes no stored model's answers.
    """
    known, listed = checked(window_lexicon, "window_words", np.uint64, None), bundled_list()
    people = People.of(known, listed)
    words = by_frequency(tokens.keys, min_count)
    more = words[people.canonical[find_all(people.table, words)] == 0]
    hashtags = more[np.isin(more, tokens.keys[1:][tokens.keys[:-1] == _HASH])]
    more = more[~np.isin(more, hashtags[_name_people(spell(hashtags, tokens), people, len(known))])]
    return {
        **window_lexicon,
        **word_arrays("more_words", spell(more[: min(most, MAX_WORDS - len(known))], tokens)),
        "people": np.frombuffer(listed.encode(), np.uint8),
    }


def _name_people(hashtags: list[str], people: People, size: int) -> np.ndarray:
    """Whether each has a word for people inside it, as #proudmuslim has."""
    tokens = scan(pack([f"#{hashtag}" for hashtag in hashtags]))
    begins, words = Vocabulary.of(people.table, size).encode(tokens, find_all(people.table, tokens.keys))
    so_far = np.r_[0, np.cumsum((people.canonical[words] == UNKNOWN_ID) & (words != UNKNOWN_ID))]
    return np.diff(so_far[begins]) > 0


class Features(NamedTuple):
    """Text i has the window features `windows[i]`, and the skipgram ids `ids[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    ids: np.ndarray
    windows: np.ndarray


class FeatureExtractor:
    """Ids for the skipgrams, and window features, from one look-up of each token.

    Words for people have id 0, as unknown words do, and a run of those is one. A model of format 1 has no
    list of them, and reads every token as it stands.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.windows = WindowLexicon(arrays)
        self.words = words = np.concatenate(
            (self.windows.words, checked(arrays, "more_words", np.uint64, None))
        )
        listed = checked(arrays, "people", np.uint8, None).tobytes() if "people" in arrays else b""
        self._people, self._merges = People.of(words, listed.decode(errors="replace")), bool(listed)
        canonical = self._people.canonical if listed else None
        self.vocabulary = Vocabulary.of(self._people.table, len(self.windows.words), canonical)

    def extract(self, tokens: Tokens) -> Features:
        ids = self._people.ids(tokens)
        features = self.windows.features(*self.vocabulary.encode(tokens, ids))
        offsets = tokens.offsets.copy()
        if self._merges:
            _merge_unknown(offsets, ids)
        return Features(offsets, ids[: offsets[-1]], features)

    def marked_words(self, tokens: Tokens, key: np.uint64, mark: int) -> tuple[np.ndarray, np.ndarray]:
        """The words that the windows read. Only the tokens that have this key get the id `mark`."""
        ids = self._people.ids(tokens)
        ids[ids == mark] = UNKNOWN_ID
        ids[tokens.keys == key] = mark
        return self.vocabulary.encode(tokens, ids)


@kernel
def _merge_unknown(offsets: np.ndarray, ids: np.ndarray) -> None:
    """Make each run of unknown words one 0, in place, and move the texts' offsets to match."""
    start = count = 0
    for text in range(len(offsets) - 1):
        after_known = True
        for token in range(start, offsets[text + 1]):
            word = ids[at(token)]
            known = word > UNKNOWN_ID
            ids[at(count)] = choose(known, word, 0)
            count += known | after_known
            after_known = known
        start, offsets[text + 1] = offsets[text + 1], count
