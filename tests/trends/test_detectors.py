import numpy as np
import pytest

from skipstream.core.trends.detectors import Baseline
from tests.benchmarks import alerts as simulation
from tests.benchmarks.alerts import alerts

CALM, ANGRY, BUSY = (200, 40), (200, 120), (1000, 200)


@pytest.fixture(scope="module")
def pool(data):
    return simulation.negatives_of_real_tweets(data)


@pytest.mark.parametrize("rate", [2, 10, 20, 200])
def test_at_most_one_false_alert_a_week(pool, rate):
    assert simulation.false_alerts_a_week(pool, rate, 3, np.random.default_rng(rate)) <= 1


@pytest.mark.parametrize(("share", "factor", "kind"), [(0.4, 1, "more_negative"), (0.2, 5, "burst")])
def test_a_change_is_reported_within_two_windows(pool, share, factor, kind):
    random = np.random.default_rng(0)
    before, after = (simulation.with_share(pool, negative, random) for negative in (0.2, share))
    assert simulation.share_caught(before, after, factor, kind, 300, random) >= 0.95


def test_a_young_baseline_is_the_mean_and_variance_so_far():
    baseline = Baseline()
    for value in (2, 4, 6):
        baseline.learn(value)
    assert (baseline.mean, baseline.variance) == pytest.approx((4, 8 / 3), rel=0.02)


def test_an_episode_is_one_alert_and_its_end_is_none():
    assert alerts([CALM] * 10 + [ANGRY] * 6 + [CALM] * 30) == [(10, "more_negative")]
    assert alerts([CALM] * 10 + [BUSY] * 6 + [CALM] * 30 + [BUSY]) == [(10, "burst"), (46, "burst")]


def test_a_lasting_change_becomes_the_new_normal():
    assert alerts([CALM] * 10 + [BUSY] * 100) == [(10, "burst")]
    assert alerts([CALM] * 10 + [ANGRY] * 100 + [CALM]) == [(10, "more_negative"), (110, "less_negative")]


def test_a_first_window_that_was_cut_short_hides_no_burst():
    assert alerts([(3, 0)] + [CALM] * 4 + [(400, 80)]) == [(5, "burst")]


def test_a_handful_of_tweets_is_no_alert_but_a_silent_topic_can_burst():
    assert alerts([(0, 0)] * 10 + [(19, 19)]) == []
    assert alerts([(0, 0)] * 10 + [(20, 0)]) == [(10, "burst")]


def test_a_quiet_topic_is_judged_on_several_windows_together():
    assert [kind for _, kind in alerts([(5, 1)] * 100 + [(5, 5)] * 12)] == ["more_negative"]


def test_one_point_of_a_huge_topic_is_no_shift():
    assert alerts([(10**6, 200_000)] * 30 + [(1_100_000, 231_000)] * 100) == []
