"""An operator's corrections: "sick" is praise here, and "Rage" is only a brand.

A corrected term is read as a word that the model already knows to carry that label. So negation and
emphasis still act on it, and it works the same under every recipe.
"""

from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter

import numpy as np

from .text.batch import TextBatch
from .text.phrases import PhraseMatcher
from .text.scanner import scan


class Corrector:
    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._matcher = PhraseMatcher(list(replacements))
        self._replacements = [f" {word} ".encode() for word in replacements.values()]

    def rewrite(self, batch: TextBatch) -> tuple[list[int], list[str]]:
        """The texts that hold a corrected term, and how each now reads. The longest term wins."""
        matches = self._matcher.find(scan(batch, for_matching=True))
        order = np.lexsort((-matches.ends, matches.starts))
        changed, rewritten, data = [], [], batch.data.data
        for text, own in groupby(np.column_stack(matches)[order].tolist(), itemgetter(0)):
            parts: list[bytes | memoryview] = []
            position = int(batch.starts[text])
            for _, phrase, start, end in own:
                if start >= position:
                    parts += data[position:start], self._replacements[phrase]
                    position = end
            changed.append(text)
            rewritten.append(b"".join([*parts, data[position : batch.ends[text]]]).decode())
        return changed, rewritten
