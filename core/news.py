"""What a lesson has to tell a model that already knows something."""

from collections.abc import Sequence

import numpy as np

from .errors import SkipstreamError
from .labels import label_indices
from .model import Model
from .recipes.base import Lesson
from .text.batch import pack
from .text.scanner import scan

# A guess is right a third of the time. Tweets on which a model does far worse were picked for its mistakes.
FAR_BELOW_CHANCE = 0.2


def news_for(model: Model, lesson: Lesson, texts: list[str], unlabelled: Sequence[str]) -> Lesson:
    """The lesson, less the texts that the model has learnt: they would count twice. A correction stays.

    From its mistakes alone it would learn that it is always wrong. So those come with as many `unlabelled`
    texts as it would have read rightly meanwhile, under its own labels.
    """
    picked, mistaken = np.flatnonzero(~lesson.random), np.zeros(len(texts), bool)
    mistaken[picked] = label_indices(model.predict([texts[row] for row in picked])) != lesson.labels[picked]
    kept = np.flatnonzero(mistaken | ~model.was_trained_on(texts))
    if not len(kept):
        raise SkipstreamError("the model to start from has already learnt all these tweets")
    right, anchors = ~mistaken[kept][~lesson.random[kept]], []
    if unlabelled and right.sum() < FAR_BELOW_CHANCE * len(right):
        accuracy = min(model.predict_proba(unlabelled).max(axis=1).mean(), 0.9)
        labelled, count = set(texts), int(len(right) * accuracy / (1 - accuracy))
        anchors = [text for text in unlabelled if text not in labelled][:count]
    return lesson._replace(
        tokens=scan(pack([texts[place] for place in kept] + anchors)),
        labels=np.r_[lesson.labels[kept], np.array(label_indices(model.predict(anchors)), np.int64)],
        weights=np.r_[lesson.weights[kept], np.ones(len(anchors))],
        random=np.r_[lesson.random[kept], np.zeros(len(anchors), bool)],
    )
