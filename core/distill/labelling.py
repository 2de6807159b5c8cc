"""Step one: teachers label a pool of texts, and variations on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import ftfy
import numpy as np

from ..labels import label_indices
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import fingerprints
from .pool import VARIATION, Pool
from .teacher import Teacher
from .variations import Variations

_LABELLED_SHARE = 0.3  # of the texts that variations start from: these show the domain that matters


def cleaned(texts: Sequence[str], labelled: Sequence[str]) -> list[str]:
    """The distinct texts that are not among the labelled ones, with garbled characters mended."""
    mended = [text if text.isascii() else ftfy.fix_encoding(text) for text in texts]
    prints, firsts = np.unique(fingerprints(scan(pack(mended))), return_index=True)
    fresh = ~np.isin(prints, fingerprints(scan(pack(list(labelled)))))
    return [mended[index] for index in np.sort(firsts[fresh])]


@dataclass(frozen=True)
class Teachers:
    """Each of several teachers is trained without one fold of the labelled tweets, and labels that fold.

    So the lexicon never learns a tweet's true label by heart, and `train` can weigh it fairly on those
    same tweets. The student also hears several opinions, at no more cost in labelling than one.
    """

    texts: Sequence[str]
    labels: Sequence[str]
    pool: Sequence[str]
    words: Sequence[str]
    encoder: str
    teachers: int
    variations: int
    epochs: int
    rate: float

    def teacher(self, fold: int) -> Teacher:
        kept = np.flatnonzero(np.arange(len(self.texts)) % self.teachers != fold)
        teacher = Teacher(self.encoder, seed=fold)
        labels = np.array(label_indices(self.labels))[kept]
        teacher.fine_tune([self.texts[index] for index in kept.tolist()], labels, self.epochs, self.rate)
        return teacher

    def texts_for(self, fold: int) -> tuple[list[str], list[str]]:
        """The texts that a teacher labels, and their sources."""
        unseen, pool = list(self.texts[fold :: self.teachers]), list(self.pool[fold :: self.teachers])
        copies = max(1, round(_LABELLED_SHARE / (1 - _LABELLED_SHARE) * len(pool) / len(unseen)))
        made = list(
            islice(Variations(unseen * copies + pool, self.words, fold), self.variations // self.teachers)
        )
        return pool + made, ["pool"] * len(pool) + [VARIATION] * len(made)

    def label(self, fold: int, save_to: Path | None = None) -> Pool:
        teacher = self.teacher(fold)
        if save_to:
            teacher.save(save_to)
        texts, sources = self.texts_for(fold)
        return Pool(sources, teacher.logits(texts), texts)
