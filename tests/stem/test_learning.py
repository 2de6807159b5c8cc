"""Sections 4 to 6."""

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.naive_bayes import MultinomialNB

from skipstream.core.recipes.sampling import STRATEGIES
from skipstream.core.stem.active import choose_tweets, seed_set
from skipstream.core.stem.selection import select_features
from skipstream.core.stem.subspaces import COLUMNS, Instances, SubspaceRows, fit_classifiers
from skipstream.core.stem.table3 import ALL_43, FEATURES, NAMES, PAPERS_28


@pytest.fixture(scope="module")
def pool():
    """Noise, but for three features that each follow one label."""
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 600, p=[0.15, 0.35, 0.5])
    features = rng.poisson(0.4, (600, 43)).clip(0, 1).astype(np.float32).view(FEATURES).ravel()
    for label, name in enumerate(("neg_words", "neu_words", "pos_words")):
        features[name] = rng.poisson(0.2 + 3 * (labels == label))
    return SubspaceRows(Instances.of(features), labels, rng.uniform(1, 2, 600))


def test_routing():
    features = np.zeros(5, FEATURES)
    features[["pos_emo", "neg_emo", "has_ht"]] = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 1), (1, 0, 1)]
    assert Instances.of(features).routes.tolist() == [0, 1, 1, 2, 1]


@pytest.mark.parametrize(("route", "ids"), [(0, []), (1, range(1, 5)), (2, range(5, 17))])
def test_each_classifier_is_scikit_learns_on_its_subspace(pool, route, ids):
    columns = np.isin(COLUMNS + 1, [*ids, *range(17, 44)]) & PAPERS_28[COLUMNS]
    counts, routed = pool.tweets.counts[:, columns], pool.tweets.routes == route
    expected = MultinomialNB().fit(counts, pool.labels, pool.weights).predict_log_proba(counts[routed])
    logits = fit_classifiers(pool, PAPERS_28).logits(pool.tweets)[routed]
    assert log_softmax(logits, axis=1) == pytest.approx(expected, abs=1e-3)


def test_strategies():
    probabilities = np.array([[0.4, 0.3, 0.3], [0.49, 0.48, 0.03], [0.7, 0.29, 0.01], [0.68, 0.16, 0.16]])
    rng = np.random.default_rng(0)
    assert {
        name: STRATEGIES[name](probabilities, rng).argmax() for name in STRATEGIES if name != "random"
    } == {
        "uncertainty-confidence": 0,
        "uncertainty-margin": 1,
        "certainty-confidence": 2,
        "certainty-margin": 3,
    }
    assert {STRATEGIES["random"](probabilities, rng).argmax() for _ in range(50)} == {0, 1, 2, 3}


@pytest.mark.parametrize(("negative", "expected"), [(300, [166, 167, 167]), (100, [100, 200, 200])])
def test_the_seed_set_is_as_balanced_as_the_labels_allow(negative, expected):
    labels = np.repeat([0, 1, 2], [negative, 900, 2000])
    chosen = seed_set(labels, 500, np.random.default_rng(0))
    assert len(set(chosen)) == 500
    assert sorted(np.bincount(labels[chosen])) == expected


def test_active_learning_asks_for_the_least_certain_tweet_and_reads_no_other_label(pool):
    strategy = STRATEGIES["uncertainty-confidence"]
    chosen = choose_tweets(pool, ALL_43, strategy, 30, 40, seed=1)
    assert len(set(chosen)) == 70
    for step in (30, 69):
        logits = fit_classifiers(pool.take(chosen[:step]), ALL_43).logits(pool.tweets)
        others = np.setdiff1d(np.arange(600), chosen[:step])
        assert chosen[step] == others[log_softmax(logits[others], axis=1).max(axis=1).argmin()]


def test_a_budget_larger_than_the_pool_takes_all_of_it(pool):
    assert sorted(choose_tweets(pool, ALL_43, STRATEGIES["random"], 590, 400, seed=1)) == list(range(600))


def test_the_wrapper_search_finds_the_features_that_matter(pool):
    selected = {name for name, kept in zip(NAMES, select_features(pool, seed=0), strict=True) if kept}
    assert {"neg_words", "neu_words", "pos_words"} <= selected
    assert len(selected) < 20
