import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from skipstream.core import SkipstreamError, TrainOptions, train
from skipstream.core.labels import LABELS, label_indices
from skipstream.core.recipes.base import TrainingSet
from skipstream.core.recipes.residual import Residual, held_out_folds
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.training.evaluation import calibration_error, measure
from tests.core.examples import labelled_tweets

TEXTS, TRUTH = labelled_tweets(30)


@pytest.mark.parametrize(
    ("texts", "labels", "options", "cause"),
    [
        (TEXTS, TRUTH[1:], {}, "30 texts and 29 labels"),
        (TEXTS, ["happy"] * 30, {}, "'happy' is not a sentiment"),
        (TEXTS, ["positive", "neutral"] * 15, {}, "0 negative"),
        ([*TEXTS[:7], None, *TEXTS[8:]], TRUTH, {}, "row 7 is not a text"),
        (["!"] * 30, TRUTH, {}, "no words"),
        (TEXTS, TRUTH, {"n": 4}, "<= 3"),
        (TEXTS, TRUTH, {"recipe": "bert"}, "'bert' is not one of"),
    ],
)
def test_mistakes_are_named(texts, labels, options, cause):
    with pytest.raises(SkipstreamError, match=cause):
        train(texts, labels, TrainOptions(**options))


@pytest.mark.parametrize("recipe", ["default", "skipgram"])
def test_the_smallest_set_with_no_word_repeated(recipe):
    model = train([f"word{letter}" for letter in "abcdefghijklmno"], LABELS * 5, TrainOptions(recipe=recipe))
    assert model.predict_proba(["anything"]).max() < 0.7


def test_weights_settle_a_disagreement():
    texts, labels = labelled_tweets()
    texts, labels = texts + ["it is sick"] * 20, labels + ["negative", "positive"] * 10
    for favoured in ("negative", "positive"):
        weights = [1] * 240 + [9 if label == favoured else 1 for label in labels[240:]]
        model = train(texts, labels, TrainOptions(recipe="skipgram"), weights=weights)
        assert model.predict(["it is sick"]).tolist() == [favoured]


def test_measures_worked_by_hand():
    true = ["negative"] * 2 + ["neutral"] * 4 + ["positive"] * 4
    predicted = ["negative", "neutral"] + ["neutral"] * 3 + ["positive"] * 5
    scores = measure(true, predicted)
    assert scores.confusion == [[1, 1, 0], [0, 3, 1], [0, 0, 4]]
    assert (scores.accuracy, scores.avg_recall) == pytest.approx((0.8, 0.75))
    assert scores.f1_pn == pytest.approx((2 / 3 + 8 / 9) / 2)
    assert scores.macro_f1 == pytest.approx((2 / 3 + 3 / 4 + 8 / 9) / 3)


def test_calibration_error_worked_by_hand():
    probabilities = np.array([[0.9, 0.1, 0], [0.9, 0.1, 0], [0.2, 0.3, 0.5], [0.2, 0.3, 0.5]])
    assert calibration_error(["negative", "neutral", "positive", "neutral"], probabilities) == pytest.approx(
        0.2
    )


def test_a_label_that_the_file_lacks_is_not_averaged_in():
    scores = measure(["negative"] * 2 + ["positive"] * 2, ["negative", "neutral", "positive", "positive"])
    assert (scores.macro_f1, scores.avg_recall) == pytest.approx(((2 / 3 + 1) / 2, 0.75))
    assert (scores.share_error, scores.shares["neutral"].predicted) == (0.25, 0.25)
    assert scores.shares["positive"].true_interval == pytest.approx((0.150, 0.850), abs=1e-3)


def test_a_model_takes_a_correction_on_a_tweet_it_has_learnt_but_no_second_label():
    model = train(TEXTS, TRUTH)
    with pytest.raises(SkipstreamError, match="already learnt"):
        train(TEXTS, TRUTH[1:] + TRUTH[:1], start=model)
    corrected = train(TEXTS[:1], ["positive"], start=model, random=[False])
    assert corrected.predict_proba(TEXTS[:1])[0, 2] > model.predict_proba(TEXTS[:1])[0, 2]


def test_a_taught_model_learns_nothing_against_a_group_of_people():
    texts = [*TEXTS, *(f"my {group} neighbour {n}" for group in ("muslim", "christian") for n in range(20))]
    model = train(texts, TRUTH + ["negative"] * 20 + ["positive"] * 20)
    assert np.array_equal(*model.predict_proba(["my muslim neighbour", "my christian neighbour"]))


def noisy_tweets(count, seed):
    """Each has words of its own to be known by, and three in ten have another label than they seem to."""
    random = np.random.default_rng(seed)
    texts, labels = labelled_tweets(count, seed)
    own = ["".join(letters) for letters in random.choice(list("bdgklmnprstvz"), (3 * count, 7))]
    texts = [" ".join([text, *own[3 * row : 3 * row + 3]]) for row, text in enumerate(texts)]
    wrong = np.where(random.permutation(count) < 0.3 * count, random.integers(1, 3, count), 0)
    return texts, np.take(LABELS, label_indices(labels) + wrong, mode="wrap").tolist()


@pytest.mark.parametrize("options", [{}, {"from_scratch": True}, {"recipe": "skipgram"}], ids=str)
def test_retweets_make_a_model_no_surer_than_it_is_right(options):
    (texts, labels), (unseen, truth) = noisy_tweets(400, 0), noisy_tweets(2000, 1)
    model = train(texts * 4, labels * 4, TrainOptions(language="en", **options))
    confidence = model.predict_proba(unseen).max(axis=1).mean()
    if model.recipe == "default":
        assert confidence == pytest.approx(0.7, abs=0.04)
    else:  # which is right less often than the labels allow, and a little less sure than that
        assert -0.06 < confidence - np.mean(model.predict(unseen) == truth) < 0.04


def test_of_many_texts_only_enough_are_held_out():
    labels = np.arange(30_000) % 10 // 7
    training_set = TrainingSet(
        scan(pack(list(map(str, range(30_000))))), labels, np.ones(30_000), np.ones(30_000, bool)
    )
    (first, second), judged = held_out_folds(training_set, seed=0)
    assert sorted([*first, *second]) == sorted(set(judged))
    assert np.bincount(labels[first]).tolist() == np.bincount(labels[second]).tolist() == [4200, 1800]


def test_the_residual_is_a_logistic_regression():
    random = np.random.default_rng(0)
    labels, weights = random.integers(3, size=300), random.uniform(0.5, 2, 300)
    matrix, basis = (csr_matrix(random.random(shape) < 0.1, dtype="f") for shape in ((300, 40), (40, 50)))
    dense = random.normal(size=(300, 4)).astype("f") + labels[:, None].astype("f")
    residual = Residual(TrainingSet(None, labels, weights, None), np.zeros((300, 3)), matrix, basis, dense)
    change, unseen = residual.fit([np.arange(100)], lambda step, done: None)
    features = np.hstack(((matrix @ basis).toarray(), dense))
    for logits, first in ((matrix @ change.rows + dense @ change.dense, 0), (unseen, 100)):
        plain = LogisticRegression(fit_intercept=False).fit(features[first:], labels[first:], weights[first:])
        assert np.abs(softmax(logits[:100], axis=1) - plain.predict_proba(features[:100])).mean() < 0.015
