import json
from math import log

import numpy as np
import pytest

from skipstream.core import SkipstreamError
from skipstream.core.files import Examples
from skipstream.core.labels import LABELS
from skipstream.core.training.subtasks import check_examples, polar_shares, score_subtask
from tests.support import skipstream

SURE = dict(zip((-1, 0, 1), np.eye(3), strict=True))


def scored(subtask, topics, points, answers):
    labels = [LABELS[np.sign(point) + 1] for point in points]
    examples = Examples([], [], labels, [], list(topics), points)
    return score_subtask(subtask, examples, np.array([SURE[answer] for answer in answers])).value


def test_the_measures_are_the_official_ones():
    points = [-2, -1, 0, 0, 0, 1, 1, 1, 2]
    # The baselines of Rosenthal and others: to call every tweet positive, or every tweet neutral.
    assert scored("b", "a" * 9, points, [1] * 9) == 0.5
    assert scored("c", "a" * 9, points, [0] * 9) == pytest.approx(1.2)
    assert scored("b", "a" * 9, points, [-1, 1, 1, 1, 1, 1, 1, 1, -1]) == pytest.approx((1 / 2 + 3 / 4) / 2)
    # Topic a has two tweets that count, so its shares of 1/2 and of 0 and 1 are smoothed to 1/2, 1/6 and 5/6.
    divergence = (log(3) + log(3 / 5)) / 2
    assert scored("d", "aaab", [-1, 1, 0, 1], [1] * 4) == pytest.approx(divergence / 2, abs=1e-6)
    assert scored("e", "aaab", [-2, 2, 0, 1], [0] * 4) == pytest.approx((4 / 3 + 1) / 2, abs=1e-6)


def test_shares_are_estimated_better_than_by_counting():
    choose = np.random.default_rng(0)
    log_odds = choose.normal(np.where(choose.random(5000) < 0.9, 2, -2), 2)  # true ones, were the sides even
    positive = 1 / (1 + np.exp(-log_odds))
    assert (positive > 0.5).mean() < 0.8
    probabilities = np.c_[1 - positive, 0 * positive, positive]
    assert polar_shares(probabilities, shrinkage=0)[1] == pytest.approx(0.9, abs=0.02)


def test_a_subtask_refuses_a_file_that_lacks_what_it_needs():
    with pytest.raises(SkipstreamError, match="needs a topic"):
        check_examples("b", Examples(["1"], ["hi"], ["neutral"], []))
    with pytest.raises(SkipstreamError, match="five points"):
        check_examples("e", Examples(["1"], ["hi"], ["neutral"], [], ["hi"]))


def test_evaluate_gives_a_subtasks_measure(tmp_path):
    text = "I love Zenit. Acme is terrible."
    (path := tmp_path / "a.tsv").write_text(f"1\tzenit\t1\t{text}\n1\tacme\t-1\t{text}\n")
    score = json.loads(skipstream("evaluate", path, "--subtask", "b", "--json").stdout)
    assert score == {"subtask": "b", "measure": "avg_recall", "value": 1}
