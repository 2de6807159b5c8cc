"""A retrained model, and the evidence for it. It needs no broker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model import Model
from ..recipes.fitting import FOLDS
from ..recipes.options import TrainOptions
from .examples import MIN_TWEETS, Example, distinct, examples_of, probabilities_of, unseen, without
from .gate import Comparison, compare, too_few
from .swapped import contradiction
from .train import train

ENOUGH_COMPARED = 3000  # tweets; once this many are scored, the other folds are not trained
FEEDBACK_ODDS = 4  # for a recipe that starts afresh: the weight of all the feedback, against that of all else
MAX_FEEDBACK_WEIGHT = 20  # of one label, so that a few cannot take over


class Trial(NamedTuple):
    """A model made as the proposed one was, but without these examples."""

    model: Model
    held_out: list[Example]


class Proposal(NamedTuple):
    model: Model
    trials: list[Trial]
    new: list[Example]  # those that it was taught, and the model that it started from was not
    stream: Sequence[str]

    def against(self, active: Model | None) -> tuple[Model, Comparison]:
        """The model, with the active one's corrections and its own scores; and how the two compare."""
        corrections = active.corrections if active else {}
        examples: list[Example] = []
        after = []
        for model, held_out in self.trials:
            fair = unseen(unseen(held_out, active), model)
            examples += fair
            after.append(probabilities_of(model.with_corrections(corrections), fair))
        before = probabilities_of(active, examples) if active else None
        balanced = self.model.options.balanced or self.model.recipe != "default"
        comparison = (
            compare(examples, before, np.vstack(after), balanced) if after else too_few(len(self.new))
        )
        taught, test = unseen(self.new, active), without(examples, self.new)
        if active and (objection := contradiction(active, self.model, taught, test, self.stream)):
            comparison = comparison._replace(objection=objection)
        model = self.model.with_corrections(corrections)
        return model.with_scores(comparison.new.for_card()) if comparison.new else model, comparison


def propose(
    active: Model | None,
    examples: list[Example],
    options: TrainOptions,
    test: list[Example] | None = None,
    stream: Sequence[str] = (),
) -> Proposal:
    """Train on all the examples, and try the method on `test`, or else on each fold of the new ones in turn.

    `stream` is a random sample of the tweets that the model will meet.
    """
    taught = without(examples, test or [])
    new = distinct(unseen(taught, active))
    start = active if active and active.recipe == options.recipe == "default" else None
    # The other recipes start afresh. Unless they get its tweets again, the active model's labels stand in.
    carried = []
    if active and options.recipe != "default" and len(taught) - len(new) < active.card.tweets / 2:
        carried = without(examples_of(stream, active.predict(stream).tolist()), examples + (test or []))
    # A file may come from elsewhere, and then the stream says nothing of its shares.
    unlabelled = stream if all(each.is_feedback for each in new) else ()

    def learn(own: list[Example]) -> Model:
        every = own + carried
        favoured = [each.is_feedback or bool(carried) for each in own] + [False] * len(carried)
        return train(
            [each.text for each in every],
            [each.label for each in every],
            options,
            weights=None if options.recipe == "default" else _weights(favoured),
            start=start,
            random=[each.random for each in every],
            unlabelled=unlabelled,
            topics=[each.topic for each in every],
        )

    model = learn(taught)
    if test is not None:
        return Proposal(model, [Trial(model, distinct(test))], new, stream)
    trials: list[Trial] = []
    for fold in range(FOLDS if len(new) >= MIN_TWEETS else 0):
        if sum(len(trial.held_out) for trial in trials) < ENOUGH_COMPARED:
            held_out = sorted(new, key=lambda each: each.key)[fold::FOLDS]
            trials.append(Trial(learn(without(taught, held_out)), held_out))
    return Proposal(model, trials, new, stream)


def _weights(favoured: list[bool]) -> list[float]:
    count = sum(favoured)
    weight = min(max(FEEDBACK_ODDS * (len(favoured) - count) / max(count, 1), 1), MAX_FEEDBACK_WEIGHT)
    return [weight if each else 1 for each in favoured]
