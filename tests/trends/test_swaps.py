"""A change of model is no change of mood, and hides none. Real models label the tweets."""

import random
from itertools import compress

import numpy as np
import pytest

from skipstream.core import TrainOptions, train
from skipstream.core.labels import label_indices
from skipstream.core.trends.tracker import Tracker
from tests.streams.toy import WORDS, toy_model, toy_tweets
from tests.trends.pipeline import Pipeline

CALM = {"awful": 0.2, "tuesday": 0.3, "great": 0.5}
ANGRY = {"awful": 0.6, "tuesday": 0.3, "great": 0.1}
ANGER = [("tea", "more_negative")]


class Serving(Pipeline):
    def __init__(self):
        self.model, self.random = toy_model(), random.Random(0)
        super().__init__()
        for _ in range(8):
            self.minute(CALM, self.model)

    def restart(self):
        self.tracker = Tracker(self.watched, self.partitions, self.table.get, lambda: {"en": self.model})
        self.position = self.committed

    def minute(self, mood, *models):
        """The models take it in turn."""
        self.idle(30)
        for model in models:
            self.model, self.models = model, [model]
            words = self.random.choices(list(mood), list(mood.values()), k=400 // len(models))
            texts = [f"the tea is {word} today" for word in words]
            labels = np.array(label_indices(model.predict(texts)))
            for label in set(labels):
                self.send(self.now, list(compress(texts, labels == label)), label)
        self.idle(30)
        self.checkpoint()


@pytest.fixture(params=["trained", "corrected"])
def new(request):
    """It calls half of the calm tweets negative, where the old one called a fifth."""
    if request.param == "corrected":
        return toy_model().with_corrections({"tuesday": "negative"})
    words = WORDS | {"negative": ["awful", "tuesday"], "neutral": ["meeting", "report"]}
    return train(*toy_tweets(150, words=words), TrainOptions(recipe="skipgram", language="en", n=1))


@pytest.mark.parametrize("mixed_windows", [0, 1, 4])
def test_a_swap_alone_is_no_alert(new, mixed_windows):
    pipeline = Serving()
    for minute in range(mixed_windows + 8):
        pipeline.minute(CALM, *[toy_model()] * (minute < mixed_windows), new)
    assert pipeline.trends[-2].negative == pytest.approx(200, rel=0.15)
    assert pipeline.raised() == []


@pytest.mark.parametrize("mixed", [False, True])
def test_a_shift_that_starts_in_the_window_of_the_swap_is_reported(new, mixed):
    pipeline = Serving()
    pipeline.minute(ANGRY, *[toy_model()] * mixed, new)
    pipeline.minute(ANGRY, new)
    pipeline.idle()
    pipeline.checkpoint()
    assert pipeline.raised() == ANGER
    assert pipeline.alerts[0].expected == pytest.approx(0.5, abs=0.08)


def test_a_rollback_is_no_alert(new):
    pipeline = Serving()
    for models in ([toy_model(), new], [new], [new, toy_model()], *[[toy_model()]] * 5):
        pipeline.minute(CALM, *models)
    assert pipeline.raised() == []
