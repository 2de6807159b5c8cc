import numpy as np
import pytest

from skipstream.core import Model, TrainOptions, train
from skipstream.core.labels import LABELS
from skipstream.core.model.labelling import label_tweets
from skipstream.core.model.lexicon_view import lexicon_of
from skipstream.core.tweet import Tweet
from tests.core.examples import labelled_tweets

SETTINGS = [
    {},
    {"balanced": True},
    {"classifier": "svm"},
    {"classifier": "mnb"},
    {"recipe": "skipgram"},
    {"recipe": "skipgram", "classifier": "mnb"},
    {"recipe": "stem", "seed_size": 20, "budget": 5},
]


def polar(count, seed=0):
    return zip(
        *(pair for pair in zip(*labelled_tweets(count, seed), strict=True) if pair[1] != "neutral"),
        strict=True,
    )


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_neutral_is_never_the_answer(settings):
    model = Model(train(*polar(240), TrainOptions(**settings)).to_bytes())
    texts, labels = polar(90, 1)
    assert (model.predict(texts) == labels).mean() > 0.75
    assert model.classes_.tolist() == ["negative", "positive"]

    texts = [*labelled_tweets(60, 2)[0], "?", "the meeting is at noon"]
    for each in (model, model.with_corrections({"noon": "neutral", "train": "positive"})):
        probabilities = each.predict_proba(texts)
        assert probabilities.shape == (62, 2)
        assert probabilities.sum(axis=1) == pytest.approx(1)
        assert np.array_equal(each.predict(texts), each.classes_[probabilities.argmax(axis=1)])
        streamed = label_tweets(each, [Tweet("1", text, "en") for text in texts]).labels
        assert np.take(LABELS, streamed).tolist() == each.predict(texts).tolist()

    label, probabilities, contributions = model.explain("the train was wonderful")
    assert (label, list(probabilities)) == ("positive", ["negative", "positive"])
    assert "wonderful" in max(contributions, key=lambda part: part.push).term


def test_pushes_are_log_odds_against_the_other_label():
    model = train(*polar(240), TrainOptions(recipe="skipgram", n=1))
    (low, high), (lower, higher) = np.log(model.predict_proba(["", "great"]))
    assert model.explain("great").contributions[0].push == pytest.approx((higher - lower) - (high - low))
    assert next(entry.alone for entry in lexicon_of(model).entries() if entry.term == "great") > 0
