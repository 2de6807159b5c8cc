from itertools import permutations

import numpy as np
import pytest

from skipstream.core import TrainOptions, load_model, train
from skipstream.core.files import read_examples
from skipstream.core.labels import LABELS
from skipstream.core.model import bundled_model
from skipstream.core.text.phrases import Phrase
from skipstream.core.training.evaluation import measure
from skipstream.core.training.examples import Example, examples_of
from skipstream.core.training.gate import compare
from skipstream.core.training.proposal import propose
from skipstream.core.training.swapped import contradiction, find_swap


def objection(tweets, mended, spoilt, picked_mended=0, topic=None):
    """The active model is wrong on a fifth of the random tweets, and on all the picked ones."""
    true = np.arange(tweets + picked_mended) % 3
    before = true.copy()
    before[: tweets // 5] += 1
    before[tweets:] += 1
    after = before.copy()
    after[:mended] -= 1
    after[tweets - spoilt : tweets] += 1
    after[tweets:] -= 1
    examples = [Example(row, "", LABELS[label], True, row < tweets, topic) for row, label in enumerate(true)]
    return compare(examples, *(0.1 + 0.7 * np.eye(3)[labels % 3] for labels in (before, after))).objection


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


def test_labels_that_review_drew_by_topic_are_not_the_gates_random_sample():
    assert "random" not in (objection(100, 0, 9, 100, Phrase("kia")) or "")


@pytest.mark.parametrize("case", [(200, 24, 8), (3000, 120, 90), (100, 3, 3, 30)])
def test_and_takes_it(case):
    assert objection(*case) is None


def drawn(seed, true_shares, assumed_shares):
    """300 examples, a model's probabilities for them under the shares it assumes, and the true ones."""
    random = np.random.default_rng(seed)
    true = random.choice(3, 300, p=true_shares)
    likelihoods = np.exp(1.5 * (1.5 * np.eye(3)[true] + random.normal(size=(300, 3))))
    before, after = (likelihoods * shares for shares in (assumed_shares, true_shares))
    examples = [Example(row, "", LABELS[label]) for row, label in enumerate(true)]
    return examples, before / before.sum(1, keepdims=True), after / after.sum(1, keepdims=True)


def test_mended_shares_count_as_evidence():
    cases = [drawn(seed, [0.65, 0.2, 0.15], [0.3, 0.35, 0.35]) for seed in range(20)]
    assert sum(compare(*case).objection is None for case in cases) >= 18
    picked = [([each._replace(random=False) for each in case[0]], *case[1:]) for case in cases]
    assert sum(compare(*case).objection is None for case in picked) < 18


def test_a_change_of_confidence_alone_is_no_evidence():
    for seed in range(10):
        examples, _, calibrated = drawn(seed, [0.4, 0.3, 0.3], [0.4, 0.3, 0.3])
        too_sure = calibrated**3 / (calibrated**3).sum(1, keepdims=True)
        assert "could be chance" in compare(examples, too_sure, calibrated).objection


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


def renamed(examples, names, **changes):
    return [each._replace(label=names[LABELS.index(each.label)], **changes) for each in examples]


@pytest.mark.parametrize("names", list(permutations(LABELS)), ids="-".join)
def test_every_swap_is_named_and_right_labels_are_not(financial, names):
    wrong = [f"labelled {name} look {true}" for name, true in zip(names, LABELS, strict=True) if name != true]
    for start in range(0, 6000, 300):
        swap = find_swap(bundled_model(), renamed(financial[0][start : start + 300], names)) or ""
        assert swap.count("labelled") == len(wrong) == sum(part in swap for part in wrong)


def test_a_swap_is_refused_whichever_source_has_it(financial):
    bundled, right, swapped = bundled_model(), financial[0][:2000], renamed(financial[0][-300:], LABELS[::-1])
    assert (
        "files' labels seem swapped"
        in propose(bundled, swapped, TrainOptions()).against(bundled)[1].objection
    )
    assert "test file's labels seem swapped" in contradiction(bundled, bundled, right, swapped, [])
    for random in (True, False):
        feedback = renamed(swapped, LABELS, is_feedback=True, random=random)
        objection = contradiction(bundled, bundled, right + feedback, [], [])
        assert "new labels seem swapped" in objection
        assert "--" not in objection


def test_tweets_picked_for_the_models_mistakes_are_not_taken_for_a_swap(financial):
    bundled, stream = bundled_model(), [each.text for each in financial[0][:3000]]
    picked = renamed(financial[0][:3000], LABELS, is_feedback=True, random=False)
    wrong = [each for each, guess in zip(picked, bundled.predict(stream), strict=True) if guess != each.label]
    unsure = [picked[row] for row in bundled.predict_proba(stream).max(axis=1).argsort()[:200]]
    random = renamed(financial[0][-60:], LABELS, is_feedback=True)
    for examples in (wrong[:200], unsure, wrong[:100] + unsure, wrong[:400] + random):
        model = propose(bundled, examples, TrainOptions(), test=[], stream=stream).model
        assert contradiction(bundled, model, examples, [], stream) is None
    assert "corrections alone" in contradiction(bundled, model, wrong, [], [])

    swapped = renamed(picked[:300], LABELS[::-1])
    model = propose(bundled, swapped, TrainOptions(), test=[], stream=stream).model
    assert "would contradict the active one" in contradiction(bundled, model, swapped, [], stream)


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
