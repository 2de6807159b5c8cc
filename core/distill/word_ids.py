"""Training texts as word ids, read just as serving reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import compiled
from ...lexicons.window import SPAN
from ..recipes.words import word_arrays
from ..text.batch import pack
from ..text.people import People, bundled_list
from ..text.pieces import Vocabulary
from ..text.scanner import scan


class WordIds(NamedTuple):
    """Texts end to end, as `WindowLexicon.features` takes them."""

    begins: np.ndarray
    words: np.ndarray

    @classmethod
    def encode(cls, texts: Sequence[str], words: Sequence[str]) -> "WordIds":
        people = People.of(word_arrays("words", list(words))["words"], bundled_list())
        vocabulary = Vocabulary.of(people.table, len(words), people.canonical)
        chunks = (scan(pack(list(texts[start : start + 10_000]))) for start in range(0, len(texts), 10_000))
        return cls.joined([cls(*vocabulary.encode(tokens, people.ids(tokens))) for tokens in chunks])

    @classmethod
    def joined(cls, parts: Sequence["WordIds"]) -> "WordIds":
        lengths = np.concatenate([[0], *(np.diff(part.begins) for part in parts)])
        words = [part.words[: part.begins[-1]] for part in parts]
        return cls(lengths.cumsum(), np.concatenate([*words, np.zeros(SPAN - 1, np.uint32)]))

    def take(self, chosen: np.ndarray) -> "WordIds":
        return WordIds(*_take(self.begins, self.words, chosen))


@compiled
def _take(begins: np.ndarray, words: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    taken_begins = np.zeros(len(chosen) + 1, np.int64)
    taken_begins[1:] = (begins[chosen + 1] - begins[chosen]).cumsum()
    taken = np.zeros(taken_begins[-1] + SPAN - 1, np.uint32)
    for place, text in enumerate(chosen):
        taken[taken_begins[place] : taken_begins[place + 1]] = words[begins[text] : begins[text + 1]]
    return taken_begins, taken
