import numpy as np
import pytest

from skipstream.core import TrainOptions, load_model, train
from skipstream.core.files import read_examples
from skipstream.core.labels import LABELS
from skipstream.core.training.evaluation import measure
from skipstream.core.training.examples import Example, examples_of
from skipstream.core.training.gate import compare
from skipstream.core.training.proposal import propose


def objection(tweets, mended, spoilt, picked_mended=0):
    """The active model is wrong on a fifth of the random tweets, and on all the picked ones."""
    true = np.arange(tweets + picked_mended) % 3
    before = true.copy()
    before[: tweets // 5] += 1
    before[tweets:] += 1
    after = before.copy()
    after[:mended] -= 1
    after[tweets - spoilt : tweets] += 1
    after[tweets:] -= 1
    examples = [Example(row, "", LABELS[label], random=row < tweets) for row, label in enumerate(true)]
    return compare(examples, *(np.take(LABELS, labels, mode="wrap") for labels in (before, after))).objection


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ((29, 5, 0), "needs 30"),
        ((35, 2, 0), "could be chance"),
        ((200, 0, 0), "could be chance"),
        ((200, 12, 8), "could be chance"),
        ((200, 8, 12), "is worse"),
        ((100, 0, 9, 100), "worse on the 100 random"),
    ],
)
def test_the_gate_asks_for_evidence(case, cause):
    assert cause in objection(*case)


@pytest.mark.parametrize("case", [(200, 24, 8), (3000, 120, 90), (100, 3, 3, 30)])
def test_and_takes_it(case):
    assert objection(*case) is None


@pytest.fixture(scope="module")
def financial(data):
    training, test = (read_examples([data / f"other/financial-{part}.tsv"]) for part in ("train", "test"))
    examples = examples_of(training.texts, training.labels)
    return [examples[row] for row in np.random.default_rng(0).permutation(len(examples))], test


def scores(model, test):
    return measure(test.labels, model.predict(test.texts))


def test_a_few_hundred_labels_are_published_and_mend_the_shares(financial):
    (examples, test), bundled = financial, load_model()
    model, comparison = propose(bundled, examples[:500], TrainOptions()).against(bundled)
    assert comparison.objection is None
    assert scores(model, test).macro_f1 > 0.65
    assert scores(model, test).share_error < 0.05


@pytest.fixture(scope="module")
def active(financial):
    return train([each.text for each in financial[0][:3000]], [each.label for each in financial[0][:3000]])


def test_more_labels_add_to_what_a_model_knows(financial, active):
    examples, test = financial
    texts, labels = [each.text for each in examples[3000:3200]], [each.label for each in examples[3000:3200]]
    assert scores(train(texts, labels, start=active), test).accuracy > scores(active, test).accuracy - 0.015


@pytest.mark.parametrize("from_scratch", [False, True])
def test_shares_come_only_from_random_labels(financial, from_scratch):
    examples, test = financial
    chosen = examples[:600] + [each for each in examples[600:] if each.label == "negative"][:400]
    texts, labels, random = (
        [each.text for each in chosen],
        [each.label for each in chosen],
        np.arange(1000) < 600,
    )

    def negative_share(**options):
        model = train(texts, labels, TrainOptions(from_scratch=from_scratch, **options), random=random)
        return scores(model, test).shares["negative"]

    share = negative_share()
    assert share.predicted == pytest.approx(share.true, abs=0.04)
    assert negative_share(balanced=True).predicted > share.predicted


def test_its_mistakes_alone_do_not_spoil_a_model(financial, active):
    examples, test = financial
    stream = [each.text for each in examples[3000:]]
    guesses = active.predict(stream)
    wrong = [each for each, guess in zip(examples[3000:], guesses, strict=True) if guess != each.label][:200]
    texts, labels = [each.text for each in wrong], [each.label for each in wrong]
    model = train(texts, labels, start=active, random=[False] * 200, unlabelled=stream)
    assert scores(model, test).accuracy > scores(active, test).accuracy - 0.01
    assert model.was_trained_on(stream).sum() < 400
