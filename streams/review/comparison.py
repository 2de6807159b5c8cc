"""Whether a new model may replace the active one."""

from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from ...core.evaluation import Scores, measure
from ...core.model import Model
from .examples import Example, unseen

MIN_TWEETS = 30
_LUCK = 0.001  # how often a model that only guesses may pass for one that has learned


class Comparison(NamedTuple):
    """Scores on the same tweets. None where there is no active model, or no tweet."""

    active: Scores | None
    new: Scores | None

    def objection(self) -> str | None:
        if self.new is None or self.new.tweets < MIN_TWEETS:
            return (
                f"a comparison needs {MIN_TWEETS} labelled tweets that neither model was trained on, and "
                f"there are {self.new.tweets if self.new else 0}: label more, or give --test FILE"
            )
        # With shuffled labels the held-out ones are shuffled too, and then neither model is the worse.
        if not _beats_chance(self.new):
            return f"on {self.new.tweets:,} held-out tweets the new model is no better than guessing"
        if self.active and self.new.macro_f1 < self.active.macro_f1:
            return (
                f"the new model is worse: macro-F1 {self.new.macro_f1:.4f} against {self.active.macro_f1:.4f}"
            )
        return None


def compare(active: Model | None, new: Model, examples: list[Example]) -> Comparison:
    """Score both on those of the examples that neither was trained on."""
    fair = unseen(unseen(examples, active), new)
    if not fair:
        return Comparison(None, None)
    texts, labels = [example.text for example in fair], [example.label for example in fair]
    before = measure(labels, active.predict(texts)) if active else None
    return Comparison(before, measure(labels, new.predict(texts)))


def _beats_chance(scores: Scores) -> bool:
    """A one-sided binomial test against the accuracy of the same predictions in random order."""
    confusion = np.array(scores.confusion)
    chance = confusion.sum(axis=0) @ confusion.sum(axis=1) / scores.tweets**2
    return bool(binom.sf(confusion.trace() - 1, scores.tweets, chance) < _LUCK)
