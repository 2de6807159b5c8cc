"""An operator's corrections: "sick" is praise here, and "Rage" is only a brand.

A corrected term is read as a word that the model already knows to carry that label. So the rest of the text
still counts, and it works the same under every recipe. That word may be weaker than the term was in its
context, so a text is left as it was wherever the replacement would take it away from the label.
"""

from collections.abc import Callable, Mapping
from itertools import compress, count, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..labels import LABELS, NEUTRAL, Label, label_indices
from ..text.batch import TextBatch, pack
from ..text.phrases import PhraseMatcher
from ..text.scanner import scan
from ..text.tokens import Tokens


class _Match(NamedTuple):
    term: int
    start: int
    end: int


class Corrector:
    def __init__(
        self,
        corrections: Mapping[str, Label],
        stand_ins: Mapping[Label, str],
        probabilities: Callable[[Tokens, np.ndarray], np.ndarray],
        language_count: int,
        checked: bool,
    ) -> None:
        """`corrections` are oldest first, and `probabilities` are the model's own, without them."""
        terms, labels = list(corrections), list(corrections.values())
        self._matcher, self._probabilities = PhraseMatcher(terms), probabilities
        self._stand_ins = [f" {stand_ins[label]} ".encode() for label in labels]
        self._labels = np.array(label_indices(labels))
        # Where a brand called Rage was read as anger, "I love Rage" has to leave neutral.
        alone = [self._score(terms, np.full(len(terms), language)) for language in range(language_count)]
        was_polar = (self._labels == NEUTRAL) & (np.argmax(alone, axis=2) != NEUTRAL)
        self._unchecked = was_polar | (not checked)  # by language and term

    def apply(self, batch: TextBatch, languages: np.ndarray, probabilities: np.ndarray) -> dict[int, str]:
        """Correct the batch's `probabilities` in place, and return the texts that were rewritten, by row.

        A text takes its corrections oldest first, so that a new one is judged against all before it.
        """
        found = self._matcher.find(scan(batch, for_matching=True))
        rows = np.column_stack(found)[np.lexsort((-found.ends, found.starts))].tolist()
        matches = {text: [_Match(*row[1:]) for row in own] for text, own in groupby(rows, itemgetter(0))}
        waiting = {text: sorted({match.term for match in own}) for text, own in matches.items()}
        taken: dict[int, set[int]] = {text: set() for text in matches}
        corrected: dict[int, str] = {}
        for turn in count():
            if not (trials := [(text, own[turn]) for text, own in waiting.items() if turn < len(own)]):
                break
            rewritten = [
                self._rewrite(batch, text, matches[text], taken[text] | {term}) for text, term in trials
            ]
            texts, terms = np.array(trials).T
            after, unchecked = (
                self._score(rewritten, languages[texts]),
                self._unchecked[languages[texts].clip(0), terms],
            )
            kept = unchecked | _no_further(self._labels[terms], probabilities[texts], after)
            probabilities[texts[kept]] = after[kept]
            for (text, term), new in compress(zip(trials, rewritten, strict=True), kept):
                taken[text].add(term)
                corrected[text] = new
        return corrected

    def _score(self, texts: list[str], languages: np.ndarray) -> np.ndarray:
        return self._probabilities(scan(pack(texts)), languages)

    def _rewrite(self, batch: TextBatch, text: int, matches: list[_Match], terms: set[int]) -> str:
        """Where two terms overlap, the first and longest wins."""
        parts: list[bytes | memoryview] = []
        data, position = batch.data.data, int(batch.starts[text])
        for term, start, end in matches:
            if term in terms and start >= position:
                parts += data[position:start], self._stand_ins[term]
                position = end
        return b"".join([*parts, data[position : batch.ends[text]]]).decode()


def _no_further(labels: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Whether each text is at least as near its label: by probability, by score and by winner."""
    rows, distances = np.arange(len(labels)), np.abs(np.arange(len(LABELS)) - labels[:, None])
    return (
        (after[rows, labels] >= before[rows, labels])
        & (((after - before) * distances).sum(axis=1) <= 1e-12)
        & (distances[rows, after.argmax(axis=1)] <= distances[rows, before.argmax(axis=1)])
    )
