"""Learning from labels that are toward a topic."""

from collections import Counter
from itertools import compress

import numpy as np

from ..model import Model, modelfile
from ..recipes.base import Progress, TrainingSet
from ..recipes.toward_teaching import teach_toward


def divided(
    model: Model, training_set: TrainingSet, texts: list[str], nameless: dict[int, str]
) -> tuple[TrainingSet, list[str], TrainingSet]:
    """What is to teach the tone, with its texts; and what is to teach the label toward a topic.

    `nameless` has the masked texts, by row. Those that the model has learnt are left out, unless they correct
    it. One tells the tone too if it is about nothing else, but says nothing of all traffic's shares.
    """
    rows, masked = np.array(list(nameless)), list(nameless.values())
    pairs = training_set.take(rows, masked)
    reading = model.read_masked(pairs.tokens)
    is_correction = ~pairs.random & (reading.logits.argmax(axis=1) != pairs.labels)
    is_new = is_correction | ~model.was_trained_on(masked)

    readings = Counter(text for text, _ in {(text, nameless.get(row)) for row, text in enumerate(texts)})
    tells_tone, random = np.ones(len(texts), bool), training_set.random.copy()
    tells_tone[rows] = is_new & reading.are_plain & [readings[texts[row]] == 1 for row in rows]
    random[rows] = False
    kept = list(compress(texts, tells_tone))
    tones = training_set._replace(random=random).take(np.flatnonzero(tells_tone), kept)
    return tones, kept, pairs.take(np.flatnonzero(is_new), list(compress(masked, is_new)))


def taught(model: Model, pairs: TrainingSet, progress: Progress) -> Model:
    """The model, once it has learnt these labels of masked texts."""
    logits, _, features = model.read_masked(pairs.tokens)
    pairs = pairs._replace(tokens=model.glossed(pairs.tokens))
    learnt = teach_toward(
        model.arrays, pairs, logits, features, model.options.seed, lambda step, _: progress(step, 0.95)
    )
    return Model(modelfile.encode(model.header, {**model.arrays, **learnt}))
