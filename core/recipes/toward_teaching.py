"""What a user's labels toward topics add to the network's log-odds, by logistic regression."""

import numpy as np
from scipy.sparse import csr_matrix, diags, kron

from ...lexicons.native.keytable import build_table, by_frequency
from ..labels import LABELS
from .base import Arrays, Progress, TrainingSet
from .default import MOST_SKIPGRAMS
from .fitting import label_mask
from .residual import Residual, fit_scales, held_out_folds
from .toward import SIDES, neighbours
from .words import spell, word_arrays, words_in

# The standard deviations of the weights of a word, a feature of the network and the bias.
_WORD, _FEATURE, _BIAS = 0.15, 0.15, 1
_SIDE_SHARING = np.array([[1, 1, 0], [1, 0, 1]])  # a word has a weight for both sides, and one for each
_CHANGE_REGULARISATION = 10


def teach_toward(
    arrays: Arrays,
    pairs: TrainingSet,
    logits: np.ndarray,
    features: np.ndarray,
    seed: int,
    progress: Progress,
) -> Arrays:
    """The arrays that change. `pairs` has masked texts, which the model read as `logits` and `features`."""
    near = neighbours(pairs.tokens)
    words = words_in(arrays, "taught_words") if "taught_words" in arrays else []
    new = by_frequency(near.keys[~np.isin(near.keys, arrays.get("taught_words", near.keys[:0]))])
    words += spell(new[: MOST_SKIPGRAMS - len(words)], pairs.tokens)
    taught = word_arrays("taught_words", words)
    columns = near.columns(build_table(taught["taught_words"]))
    shape = len(logits), SIDES * (len(words) + 1)
    matrix = csr_matrix((near.weights, (near.texts, columns)), shape, np.float32)[:, SIDES:]
    rarity = np.log(len(logits) / np.maximum(matrix.getnnz(axis=0).reshape(-1, SIDES).sum(axis=1), 1) + 1)
    basis = kron(diags(_WORD * (1 + rarity)), _SIDE_SHARING).tocsr().astype(np.float32)

    # Picked labels are mostly mistakes. They teach their words, and not that the network is always wrong.
    centre = features.mean(axis=0)
    dense = np.c_[(features - centre) * _FEATURE, np.full(len(logits), _BIAS)] * pairs.random[:, None]
    logits, (folds, rows) = logits + label_mask(pairs.two_labels), held_out_folds(pairs, seed)
    change, out_of_fold = Residual(pairs, logits, matrix, basis, dense.astype(np.float32)).fit(
        folds, progress
    )
    (worth,) = fit_scales(
        [out_of_fold[rows]], logits[rows], pairs.labels[rows], pairs.weights[rows], [_CHANGE_REGULARISATION]
    ).factors

    weights = change.dense[:-1] * _FEATURE
    layer = worth * np.vstack((weights, change.dense[-1] * _BIAS - centre @ weights))
    scores = worth * change.rows.reshape(len(words), SIDES * len(LABELS))
    earlier = arrays.get("taught_scores", scores[:0])
    scores[: len(earlier)] += earlier
    layer += arrays.get("taught_layer", 0)
    return {**taught, "taught_scores": scores.astype(np.float32), "taught_layer": layer.astype(np.float32)}
