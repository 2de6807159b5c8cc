"""Teaching a model of recipe `default` more, in place of training one from nothing.

Its log-odds are linear in its skipgram rows and window features. So is what the new labels add, and the sum
is again such a model: as small, as readable, and scored in one pass.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack
from scipy.special import softmax

from ...lexicons.native.keytable import build_table, find_all
from ...lexicons.polarity import Corpus, commonest_skipgrams
from ...lexicons.skipgrams import UNKNOWN
from ...lexicons.window import FEATURES, FIRST_PLAIN_WORD
from ..labels import LABELS
from ..text.tokens import Tokens
from . import shares
from .base import Arrays, Progress, TrainingSet
from .default import BALANCE, MIN_COUNT, MOST_SKIPGRAMS, Default, length_scale, shape_of
from .features import FeatureExtractor, Features, with_more_words
from .fitting import balancing_bias, fit_inverse_temperatures, label_mask
from .linear import neutral_between, one_hot
from .options import TrainOptions
from .residual import Residual, fit_scales, held_out_folds
from .similar_words import COMMON_WORDS, Similarities, similarities
from .words import word_arrays, words_in

# The standard deviations of the weights of a skipgram, a window feature and the bias.
_SKIPGRAM, _WINDOW, _BIAS = 0.47, 0.3, 2
_SCALE_REGULARISATION, _CHANGE_REGULARISATION, _FIXED = 10, 30, 1e6
_LINEAR = "skipgram_scores", "polarity_weights", "classifier_weights", "classifier_bias"
_OLD_OCCURRENCES = 10  # an old polarity score counts as this many occurrences


class _OutOfFold(NamedTuple):
    """Randomly drawn texts, with the log-odds of the old model and of a new one that never saw them."""

    labels: np.ndarray
    weights: np.ndarray
    before: np.ndarray
    after: np.ndarray


def adapt(
    start: Arrays, training_set: TrainingSet, options: TrainOptions, progress: Progress, is_general: bool
) -> Arrays:
    """The arrays of the model `start`, once it has learnt the training set too.

    A general model is surer than it should be in a new domain, and is toned down. One that a user has taught
    is not: that would trade what it knows of other tweets for a better fit to these.
    """
    progress("Reading the tweets", 0)
    arrays = _with_new_words(start, training_set.tokens)
    features = FeatureExtractor(arrays).extract(training_set.tokens)
    corpus = Corpus(features.offsets, features.ids, *shape_of(options), keys=_keys(start, features, options))
    arrays |= _rows(start, corpus, training_set)
    if training_set.two_labels:
        arrays |= {name: neutral_between(arrays[name]) for name in _LINEAR}
    old, mask = Default(arrays, options), label_mask(training_set.two_labels)
    folds, rows = held_out_folds(training_set, options.seed)
    before = old.logits(training_set.tokens).astype(np.float64)
    labels, weights = training_set.labels[rows], training_set.weights[rows]

    regularisation = _SCALE_REGULARISATION if is_general else _FIXED
    (scale,) = fit_scales([before[rows]], mask, labels, weights, [regularisation]).factors
    additions, out_of_fold = _learn(
        arrays, training_set, features, corpus, scale * before + mask, folds, progress
    )
    parts = [scale * before[rows], out_of_fold[rows]]

    # Each part counts for as much as it was worth on tweets that it had not seen.
    kept, added = fit_scales(parts, mask, labels, weights, [regularisation, _CHANGE_REGULARISATION]).factors
    for name in _LINEAR:
        arrays[name] = (kept * scale * arrays[name] + added * additions.get(name, 0)).astype(np.float32)

    held_out = _OutOfFold(labels, weights, before[rows] + mask, kept * parts[0] + added * parts[1] + mask)
    if options.balanced and len(labels):
        bias = balancing_bias(labels, weights, BALANCE)
    elif training_set.unlabelled:
        was, now = (model.logits(training_set.unlabelled) + mask for model in (old, Default(arrays, options)))
        bias = _share_bias(start, held_out, was, now, np.ones(len(now)))
    else:
        bias = _share_bias(start, held_out, held_out.before, held_out.after, weights)
    arrays["classifier_bias"] += bias
    if len(labels):
        arrays["inverse_temperatures"] = fit_inverse_temperatures(held_out.after + bias, labels, weights)
    return {**arrays, **shares.evidence(0 if options.balanced else shares.evidence_of(start) + len(labels))}


def _learn(
    arrays: Arrays,
    training_set: TrainingSet,
    features: Features,
    corpus: Corpus,
    logits: np.ndarray,
    folds: list[np.ndarray],
    progress: Progress,
) -> tuple[Arrays, np.ndarray]:
    """What to add to the model's arrays, and what that adds to the `logits` of a text that is held out."""
    centre, scale = features.windows.mean(axis=0), _WINDOW / max(features.windows.std(axis=0).max(), 1)
    matrix = diags(length_scale(features.offsets)[:, 0]) @ corpus.matrix
    basis, directions = _basis(arrays, matrix)
    dense = (features.windows - centre) * scale, np.full((len(logits), 1), _BIAS), matrix @ directions
    residual = Residual(training_set, logits, matrix, basis, np.hstack(dense, dtype=np.float32))
    change, out_of_fold = residual.fit(folds, progress)
    window, (bias,), by_direction = np.split(change.dense, [FEATURES, FEATURES + 1])
    additions = {
        "skipgram_scores": change.rows + directions @ by_direction,
        "classifier_weights": window * scale,
        "classifier_bias": bias * _BIAS - centre @ window * scale,
    }
    return additions, out_of_fold


def _share_bias(
    start: Arrays, held_out: _OutOfFold, before: np.ndarray, after: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The bias that gives a random sample its true shares. With no labels, it keeps the old shares."""
    if not len(weights):
        return np.zeros(len(LABELS))
    wanted = shares.of(before.argmax(axis=1), weights)
    if len(held_out.labels):
        # Survey sampling's difference estimator: the sample's mean probability, and its error on the labels.
        errors = one_hot(held_out.labels) - softmax(held_out.after, axis=1)
        true = np.average(softmax(after, axis=1), 0, weights) + np.average(errors, 0, held_out.weights)
        shift_weight = shares.shift_weight(
            held_out.labels, held_out.before.argmax(axis=1), held_out.weights, start
        )
        wanted += shift_weight * (true.clip(0) - wanted)
    return shares.bias_for(after, weights, wanted / wanted.sum())


def _with_new_words(start: Arrays, tokens: Tokens) -> dict[str, np.ndarray]:
    """The model's words keep their ids, and the new ones follow."""
    arrays = dict(with_more_words(start, tokens, MIN_COUNT, MOST_SKIPGRAMS))
    new = compress(words_in(arrays, "more_words"), ~np.isin(arrays["more_words"], start["more_words"]))
    return arrays | word_arrays("more_words", [*words_in(start, "more_words"), *new])


def _keys(start: Arrays, features: Features, options: TrainOptions) -> np.ndarray:
    """The new tweets' skipgrams, the common words, and as many of the model's own as there is room for."""
    reads_english = options.language == "en" or f"glosses_{options.language}" in start
    common = min(COMMON_WORDS, len(start["window_words"])) if reads_english else 0
    found = commonest_skipgrams(features.offsets, features.ids, *shape_of(options), MIN_COUNT)
    words = np.arange(FIRST_PLAIN_WORD, common + 1, dtype=np.uint64)
    keys = np.r_[found[: MOST_SKIPGRAMS - common], words, start["skipgram_keys"]]
    return keys[np.sort(np.unique(keys, return_index=True)[1])][:MOST_SKIPGRAMS]


def _rows(start: Arrays, corpus: Corpus, training_set: TrainingSet) -> Arrays:
    """The model's rows in their new places. Only the polarity scores change, and so no answer does."""
    places = np.r_[0, find_all(build_table(start["skipgram_keys"]), corpus.keys)]
    old = start["polarity_scores"][places].astype(np.float32)
    tally = corpus.tally(np.arange(len(training_set.labels)), training_set.labels, training_set.weights)
    counts, scored = tally.counts.sum(axis=1, keepdims=True), old.any(axis=1, keepdims=True)
    pull = counts / np.maximum(counts + scored * _OLD_OCCURRENCES, 1)
    new = (old + pull * (tally.scores() - old)).astype(np.float16)
    margins = start["skipgram_scores"][places] + (old - new) @ start["polarity_weights"]
    return {"skipgram_keys": corpus.keys, "skipgram_scores": margins, "polarity_scores": new}


def _basis(arrays: Arrays, matrix: csr_matrix) -> Similarities:
    """Each skipgram has its own weight, less regularised if it is rare. Similar words also share some."""
    own = _SKIPGRAM * np.log(matrix.shape[0] / np.maximum(matrix.getnnz(axis=0), 1) + 1)
    keys = np.r_[np.uint64(0), arrays["skipgram_keys"]]
    shared = similarities(arrays, np.where(keys < UNKNOWN, keys, 0).astype(np.int64))
    return shared._replace(sparse=hstack((diags(own, format="csr"), shared.sparse), "csr", np.float32))
