"""Learning from labels that are toward a topic."""

from collections import defaultdict

import numpy as np

from ..model import Model, modelfile
from ..recipes.base import Progress, TrainingSet
from ..recipes.toward_teaching import teach_toward
from ..text.batch import pack
from ..text.scanner import scan


def for_tone(
    model: Model, training_set: TrainingSet, texts: list[str], nameless: dict[int, str]
) -> tuple[TrainingSet, list[str]]:
    """The labels that tell a text's tone too, and their texts. `nameless` has the masked ones, by row.

    A label toward a topic does so if the text is about nothing else. It says nothing of all traffic's shares.
    """
    labels: defaultdict[str, set[int]] = defaultdict(set)
    for text, label in zip(texts, training_set.labels.tolist(), strict=True):
        labels[text].add(label)
    are_plain = model.read_masked(scan(pack(list(nameless.values())))).are_plain
    wanted, random = np.ones(len(texts), bool), training_set.random.copy()
    wanted[list(nameless)] = are_plain & [len(labels[texts[row]]) == 1 for row in nameless]
    random[list(nameless)] = False
    rows = np.flatnonzero(wanted)
    kept = [texts[row] for row in rows]
    return training_set._replace(random=random).take(rows, kept), kept


def unseen_pairs(model: Model, pairs: TrainingSet, nameless: list[str]) -> TrainingSet:
    """Without those that the model has learnt, which would count twice. A correction stays."""
    is_wrong = model.read_masked(pairs.tokens).logits.argmax(axis=1) != pairs.labels
    rows = np.flatnonzero(is_wrong & ~pairs.random | ~model.was_trained_on(nameless))
    return pairs.take(rows, [nameless[row] for row in rows])


def taught(model: Model, pairs: TrainingSet, progress: Progress) -> Model:
    """The model, once it has learnt these labels of masked texts."""
    logits, _, features = model.read_masked(pairs.tokens)
    pairs = pairs._replace(tokens=model.glossed(pairs.tokens))
    learnt = teach_toward(
        model.arrays, pairs, logits, features, model.options.seed, lambda step, _: progress(step, 0.95)
    )
    return Model(modelfile.encode(model.header, {**model.arrays, **learnt}))
