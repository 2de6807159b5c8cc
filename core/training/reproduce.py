"""Table 4 of the skipgram paper: macro-F1 for each n and k, beside the published figures."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..files import Examples
from ..labels import label_indices
from ..recipes.fitting import folds
from ..recipes.options import MAX_SKIPS, TrainOptions
from .evaluation import measure
from .train import train

# (n, k): the paper's macro-F1 on SemEval 2013 and on TASS.
PUBLISHED = {
    (2, 0): (0.543, 0.636),
    (2, 1): (0.548, 0.642),
    (2, 2): (0.551, 0.646),
    (2, 3): (0.560, 0.647),
    (2, MAX_SKIPS): (0.553, 0.647),
    (3, 0): (0.491, 0.624),
    (3, 1): (0.489, 0.623),
    (3, 2): (0.493, 0.630),
    (3, 3): (0.512, 0.637),
    (3, MAX_SKIPS): (0.491, 0.639),
}


class Split(NamedTuple):
    train: Examples
    test: Examples


def table_4(semeval: Split | None, tass: Split | None) -> Iterator[list[str]]:
    """The heading, then the rows. A cell is the paper's method, then in brackets the recipe's defaults."""
    columns = ["n", "k"]
    columns += ["SemEval, paper", "SemEval"] if semeval else []
    columns += ["TASS, paper", "TASS, cross-validated", "TASS, test"] if tass else []
    yield columns
    for (n, k), (on_semeval, on_tass) in PUBLISHED.items():
        methods = [TrainOptions(recipe="skipgram", n=n, k=k, as_published=paper) for paper in (True, False)]
        cells = [str(n), "max" if k == MAX_SKIPS else str(k)]
        if semeval:
            cells += [f"{on_semeval:.3f}", _cell([_tested(semeval, method) for method in methods])]
        if tass:
            cells += [f"{on_tass:.3f}", _cell([_cross_validated(tass.train, method) for method in methods])]
            cells.append(_cell([_tested(tass, method) for method in methods]))
        yield cells


def _tested(split: Split, options: TrainOptions) -> float:
    model = train(split.train.texts, split.train.labels, options)
    return measure(split.test.labels, model.predict(split.test.texts)).macro_f1


def _cross_validated(examples: Examples, options: TrainOptions) -> float:
    texts, labels = np.array(examples.texts, object), np.array(examples.labels, object)
    predicted = np.empty_like(labels)
    for kept, held_out in folds(np.array(label_indices(labels)), options.seed, np.arange(len(labels))):
        predicted[held_out] = train(texts[kept], labels[kept], options).predict(texts[held_out])
    return measure(labels, predicted).macro_f1


def _cell(scores: Sequence[float]) -> str:
    return "{:.3f} ({:.3f})".format(*scores)
