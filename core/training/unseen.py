"""Which part of a training set is new to the model that training starts from."""

from collections.abc import Sequence

import numpy as np

from ..labels import label_indices
from ..model import Model
from ..recipes.base import TrainingSet
from ..text.batch import pack
from ..text.scanner import scan

_FAR_BELOW_CHANCE = 0.2  # a guess is right a third of the time


def are_mistakes(is_wrong: np.ndarray) -> bool:
    """Whether a model does so badly on some tweets that they must have been picked for its mistakes."""
    return bool((~is_wrong).sum() < _FAR_BELOW_CHANCE * len(is_wrong))


def unseen_examples(
    model: Model, training_set: TrainingSet, texts: list[str], unlabelled: Sequence[str]
) -> TrainingSet | None:
    """The training set, less the texts that the model has learnt: they would count twice. A correction stays.

    From its mistakes alone it would learn that it is always wrong. So those come with as many `unlabelled`
    texts as it would have read rightly meanwhile, under its own labels. None if nothing is left.
    """
    picked, mistaken = np.flatnonzero(~training_set.random), np.zeros(len(texts), bool)
    mistaken[picked] = (
        label_indices(model.predict([texts[row] for row in picked])) != training_set.labels[picked]
    )
    kept = np.flatnonzero(mistaken | ~model.was_trained_on(texts))
    if not len(kept):
        return None
    is_wrong, pseudo_labelled = mistaken[kept][~training_set.random[kept]], []
    if unlabelled and are_mistakes(is_wrong):
        accuracy = min(model.predict_proba(unlabelled).max(axis=1).mean(), 0.9)
        labelled, count = set(texts), int(len(is_wrong) * accuracy / (1 - accuracy))
        pseudo_labelled = [text for text in unlabelled if text not in labelled][:count]
    return training_set._replace(
        tokens=scan(pack([texts[place] for place in kept] + pseudo_labelled)),
        labels=np.r_[
            training_set.labels[kept], np.array(label_indices(model.predict(pseudo_labelled)), np.int64)
        ],
        weights=np.r_[training_set.weights[kept], np.ones(len(pseudo_labelled))],
        random=np.r_[training_set.random[kept], np.zeros(len(pseudo_labelled), bool)],
    )
