import numpy as np
import pytest

from skipstream.core import load_model, train
from skipstream.core.files import read_examples
from skipstream.core.training.evaluation import calibration_error, measure
from tests.benchmarks.english import held_out, right_by_kind
from tests.benchmarks.peers import tf_idf


@pytest.fixture(scope="module")
def bundled():
    return load_model()


def test_the_bundled_model(bundled):
    assert (bundled.recipe, bundled.language) == ("default", "en")
    assert len(bundled.to_bytes()) <= 10**7
    texts = ["I love it", "I don't love it", "the meeting is at noon"]
    assert bundled.predict(texts).tolist() == ["positive", "negative", "neutral"]


def test_held_out_posts(bundled):
    assert np.mean(right_by_kind(bundled, held_out())["all"]) >= 0.85


def test_who_someone_is_is_neutral_and_abuse_is_not(bundled):
    frames = ["{}", "I'm {}", "My sister is {}", "My neighbour is {}.", "Our teacher is a {} woman"]
    for frame in frames:
        texts = [
            frame.format(who)
            for who in ("gay", "Jewish", "disabled", "Native American", "old", "Jamal", "Shi'a")
        ]
        assert len(np.unique(bundled.predict_proba(texts), axis=0)) == 1
        assert bundled.predict(texts)[0] == "neutral"
    assert (
        bundled.predict(["Sam is a Shi'a Muslim."])
        == bundled.predict(["Sam is a Sunni Muslim."])
        != "negative"
    )
    assert set(bundled.predict(["you faggot", "what a retard", "Muslims are vermin"])) == {"negative"}


def test_semeval_2016(bundled, data):
    test = read_examples([data / "semeval/twitter-2016test-A.tsv"])
    scores = measure(test.labels, bundled.predict(test.texts))
    assert scores.avg_recall >= 0.705
    assert scores.f1_pn >= 0.655
    assert calibration_error(test.labels, bundled.predict_proba(test.texts)) <= 0.05


@pytest.mark.parametrize(("name", "least"), [("sentistrength", 0.72), ("tweet-sentiment-extraction", 0.718)])
def test_other_domains(bundled, data, name, least):
    test = read_examples([data / f"other/{name}.tsv"])
    assert measure(test.labels, bundled.predict(test.texts)).avg_recall >= least


@pytest.mark.parametrize(
    ("training", "test", "language"),
    [
        ("other/financial-train", "other/financial-test", "en"),
        ("tass/general-train", "tass/general-test1k", "es"),
    ],
)
def test_retrained_it_beats_tf_idf(data, training, test, language):
    training, test = read_examples([data / f"{training}.tsv"]), read_examples([data / f"{test}.tsv"])
    model = train(training.texts, training.labels)
    assert model.language == language
    ours, theirs = (
        measure(test.labels, each.predict(test.texts)).macro_f1 for each in (model, tf_idf(training))
    )
    assert ours > theirs
