import doctest
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from skipstream.core import SentimentClassifier, SkipstreamError, estimator, load_model, train
from skipstream.core.model import model
from tests.core.examples import labelled_tweets

TEXTS, LABELS = labelled_tweets(90)


@pytest.fixture(scope="module")
def bundled():
    return load_model()


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_the_checks_that_scikit_learn_applies_to_text():
    estimator_checks.check_estimator(SentimentClassifier())


# check_estimator leaves these out for any estimator of texts, though they need no numeric input.
@pytest.mark.parametrize(
    "name",
    """check_no_attributes_set_in_init check_parameters_default_constructible check_get_params_invariance
    check_set_params check_estimator_repr check_estimator_tags_renamed check_valid_tag_types check_mixin_order
    check_do_not_raise_errors_in_init_or_set_params check_estimators_unfitted
    check_requires_y_none""".split(),
)
def test_more_of_its_checks(name):
    getattr(estimator_checks, name)("SentimentClassifier", SentimentClassifier())


def test_it_gives_up_the_model_that_train_would(tmp_path):
    fitted = clone(SentimentClassifier(seed=0)).fit(pd.Series(TEXTS), pl.Series(LABELS))
    fitted.model_.save(tmp_path / "model")
    assert load_model(tmp_path / "model").version == train(TEXTS, LABELS).version
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted)).predict_proba(TEXTS), fitted.predict_proba(TEXTS)
    )
    with pytest.raises(NotFittedError):
        clone(fitted).model_  # noqa: B018


def test_pipelines_and_searches():
    frame, quick = pd.DataFrame({"text": TEXTS, "other": 1}), SentimentClassifier("skipgram")
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["text"])), quick)
    assert cross_val_score(pipeline, frame, LABELS, cv=3).min() > 0.6
    search = GridSearchCV(quick, {"n": np.arange(1, 3)}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(TEXTS, LABELS).best_estimator_.model_.options.n == search.best_params_["n"]
    probabilities = cross_val_predict(quick, TEXTS, LABELS, cv=3, method="predict_proba")
    assert (np.unique(LABELS)[probabilities.argmax(axis=1)] == LABELS).mean() > 0.6


def test_sample_weights_settle_a_disagreement_and_zero_leaves_a_text_out():
    texts, labels = TEXTS + ["it is zorp"] * 20, LABELS + ["negative", "positive"] * 10
    for favoured in ("negative", "positive"):
        weights = [1] * 90 + [5 if label == favoured else 0.5 for label in labels[90:]]
        assert SentimentClassifier().fit(texts, labels, weights).predict(["it is zorp"]).tolist() == [
            favoured
        ]
    quick = SentimentClassifier("skipgram")
    assert (
        quick.fit(texts, labels, [1] * 90 + [0] * 20).model_.version
        == quick.fit(TEXTS, LABELS).model_.version
    )


def test_other_labels_never_become_a_model():
    with pytest.raises(SkipstreamError, match="'spam' is not a sentiment"):
        SentimentClassifier().fit(TEXTS, ["spam", "ham"] * 45)
    numbered = SentimentClassifier("skipgram").fit(TEXTS, [2, 0, 1] * 30)
    assert numbered.score(TEXTS, [2, 0, 1] * 30) > 0.9
    with pytest.raises(AttributeError, match="which label is which"):
        numbered.model_  # noqa: B018


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_columns_of_a_data_frame(bundled, library):
    texts = ["I love it", None, "ik vind deze film helemaal niet leuk", " ", "I hate it"]
    frame = library.DataFrame({"text": texts, "number": range(5)})
    columns = bundled.label(frame["text"])
    assert columns["label"] == ["positive", None, None, None, "negative"]
    assert columns["score"][0] > 0.5 > -0.5 > columns["score"][4]
    assert columns["confidence"][4] == bundled.predict_proba(["I hate it"]).max()
    assert np.isnan(library.DataFrame(columns)["score"].to_numpy()).tolist() == [
        False,
        True,
        True,
        True,
        False,
    ]
    assert bundled.label(["", " \n", "\u00a0"])["label"] == [None] * 3
    assert bundled.label(frame["text"][:0]) == {"label": [], "confidence": [], "score": []}

    assert bundled.predict(frame[["text"]][::4]).tolist() == ["positive", "negative"]
    with pytest.raises(SkipstreamError, match="not a whole table"):
        bundled.predict(frame)
    with pytest.raises(SkipstreamError, match="row 1 is not a text: it is missing"):
        bundled.predict(frame["text"])
    with pytest.raises(SkipstreamError, match="row 0 is not a text: it is of type int"):
        bundled.label(frame["number"])


@pytest.mark.parametrize("value", [pd.NA, b"bytes", 2**70, ["nested"], np.float32(1)], ids=repr)
def test_the_row_that_is_no_text_is_named(bundled, value):
    with pytest.raises(SkipstreamError, match="row 5000 is not a text"):
        bundled.predict_proba(["fine"] * 5000 + [value])


@pytest.mark.parametrize("module", [estimator, model])
def test_the_docstrings_examples(module):
    assert doctest.testmod(module) == (0, 2 if module is estimator else 4)
