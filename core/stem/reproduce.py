"""SteM's experiments (sections 6 and 7): Table 4, Table 5 and Figure 1."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..errors import SkipstreamError, import_extra
from ..files import Examples
from ..labels import LABELS, label_indices
from ..recipes.options import BUDGET, PAPERS_STRATEGY, SEED_SIZE
from ..recipes.sampling import STRATEGIES
from ..text.batch import pack
from ..text.scanner import scan
from ..training.evaluation import Scores, f1_by_label, measure
from .active import choose_tweets
from .recipe import learn_words
from .subspaces import Instances, SubspaceRows, fit_classifiers
from .table3 import ALCHEMY_8, ALL_43, PAPERS_28
from .vocabulary import Vocabulary

STEP = 20  # tweets between two points of Figure 1
# System, features, whether active learning chooses the tweets, and the paper's weighted F1.
TABLE_4 = (
    ("BL", ALCHEMY_8, False, "0.444"),
    ("BL", ALCHEMY_8, True, "0.466"),
    ("SteM", ALL_43, False, "0.454"),
    ("SteM", PAPERS_28, False, ""),  # not in the paper: it tells the two changes in the last row apart
    ("SteM", PAPERS_28, True, "0.473"),
)
TABLE_5 = ((181, 93, 85), (206, 181, 298), (116, 124, 515))


Table = list[Sequence[object]]  # its heading, then its rows
Curves = dict[str, np.ndarray]  # for each strategy: weighted F1 by seed, and by every STEP tweets


def weighted_f1(confusion: object) -> float:
    """The mean F1 of the labels, by their true counts. On the paper's Table 5 it gives Table 4's 0.473."""
    counts = np.array(confusion)
    return float(np.average(np.nan_to_num(f1_by_label(counts)), weights=counts.sum(axis=1)))


def reproduce(train: Examples, test: Examples, seeds: int) -> tuple[dict[str, Table], Curves]:
    """The tables by their titles, with the mean and standard deviation over seeds, and Figure 1."""
    if len(train.texts) < SEED_SIZE + BUDGET or set(train.labels) != set(LABELS):
        raise SkipstreamError(
            f"the experiments need {SEED_SIZE + BUDGET} training tweets, of all three labels"
        )
    tokens, labels = scan(pack(train.texts)), np.array(label_indices(train.labels))
    vocabulary = Vocabulary(learn_words(tokens, labels))
    pool = SubspaceRows(Instances.of(vocabulary.features(tokens)), labels, np.ones(len(labels)))
    unseen = Instances.of(vocabulary.features(scan(pack(test.texts))))

    def score(chosen: np.ndarray, subset: np.ndarray) -> Scores:
        predicted = fit_classifiers(pool.take(chosen), subset).logits(unseen).argmax(axis=1)
        return measure(test.labels, np.array(LABELS)[predicted].tolist())

    def choices(strategy: str, subset: np.ndarray) -> list[np.ndarray]:
        return [choose_tweets(pool, subset, STRATEGIES[strategy], SEED_SIZE, BUDGET, s) for s in range(seeds)]

    def curve(chosen: np.ndarray) -> list[float]:
        sizes = range(SEED_SIZE, SEED_SIZE + BUDGET + 1, STEP)
        return [weighted_f1(score(chosen[:size], PAPERS_28).confusion) for size in sizes]

    table_4: Table = [("System", "Features", "Tweets", "Weighted F1", "The paper", "F1-PN")]
    for system, subset, active, paper in TABLE_4:
        sets = choices(PAPERS_STRATEGY, subset) if active else [np.arange(len(labels))]
        runs = [score(each, subset) for each in sets]
        weighted, f1_pn = [weighted_f1(run.confusion) for run in runs], [run.f1_pn for run in runs]
        table_4.append((system, subset.sum(), len(sets[0]), _spread(weighted), paper, _spread(f1_pn)))

    confusion = np.mean([run.confusion for run in runs], axis=0)  # of Table 4's last row
    table_5: Table = [("True \\ predicted", *LABELS)]
    for label, ours, theirs in zip(LABELS, confusion, TABLE_5, strict=True):
        table_5.append((label, *map("{:.0f} ({})".format, ours, theirs)))

    figure_1 = {name: np.array([curve(each) for each in choices(name, PAPERS_28)]) for name in STRATEGIES}
    ends = [(name, _spread(curves[:, -1].tolist())) for name, curves in figure_1.items()]
    return {
        "Table 4": table_4,
        "Table 5, with the paper's counts in brackets": table_5,
        "Figure 1, at the end of the budget": [("Strategy", "Weighted F1"), *ends],
    }, figure_1


def _spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f}" + (f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else "")


def plotter(path: Path) -> Callable[[Curves], None]:
    """A function that draws Figure 1. Call this before the run, so that a missing library fails early."""
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=(7, 4), layout="constrained")
    if path.suffix not in (".png", ".svg", ".pdf"):
        raise SkipstreamError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")

    def plot(figure_1: Curves) -> None:
        axes, asked = figure.subplots(), range(0, BUDGET + 1, STEP)
        for name, curves in figure_1.items():
            mean, spread = curves.mean(axis=0), curves.std(axis=0)
            axes.plot(asked, mean, label=name)
            axes.fill_between(asked, mean - spread, mean + spread, alpha=0.12)
        axes.axhline(weighted_f1(TABLE_5), color="grey", linestyle=":", label="the paper's Table 4")
        axes.set(xlabel=f"Tweets chosen after a seed set of {SEED_SIZE}", ylabel="Weighted F1")
        axes.legend(fontsize="small", ncols=2)
        figure.savefig(path, dpi=110)

    return plot
