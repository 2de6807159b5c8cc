"""Volumes are Poisson arrivals, unless a test reads the real series."""

import numpy as np
import pytest

from skipstream.core.search.watchlist import Topic, WatchList, watch_list_of
from skipstream.core.trends.detectors import Detectors
from skipstream.core.trends.matching import Watched
from tests.benchmarks import alerts as benchmark

MONDAY = 1_709_510_400
HOUR, DAY = 3_600, 86_400


def raised(rates, seconds=60, shares=0.2, rest=0, **settings):
    """The alerts of topics with these tweets a window, a column for each, beside `rest` that are in none."""
    random, rates = np.random.default_rng(0), np.reshape(rates, (len(rates), -1))
    tweets = random.poisson(np.column_stack((np.broadcast_to(rest, len(rates)), rates)))
    shares = np.broadcast_to(np.reshape(shares, (-1, 1)), rates.shape)
    negative = random.binomial(tweets, np.column_stack((np.full(len(rates), 0.2), shares)))
    counts = np.stack((negative, tweets - negative, 0 * tweets, 0 * tweets), axis=2)
    counts[:, 0] = counts.sum(axis=1)
    topics = {str(number): Topic(["word"]) for number in range(rates.shape[1])}
    detectors, alerts = Detectors(Watched(WatchList(topics, seconds, **settings))), []
    for start, window in zip(range(MONDAY, 2**32, seconds), counts, strict=False):
        if window.any():
            alerts += detectors.judge_gap(start) + detectors.judge((start, start + seconds), window)
    return alerts


def when(alerts, seconds=60):
    return [((alert.end.timestamp() - MONDAY) // seconds - 1, alert.kind) for alert in alerts]


def working_weeks(days, seconds, zone=0):
    """Tweets an hour: 1,000 in office hours on weekdays, and otherwise 100."""
    times = np.arange(0, days * DAY, seconds) + zone * HOUR
    is_open = (times // DAY % 7 < 5) & (times % DAY >= 9 * HOUR) & (times % DAY < 17 * HOUR)
    return np.where(is_open, 1000, 100) * seconds / HOUR


def test_the_score_on_real_volumes(data):
    companies = benchmark.read_series(data / "volumes")
    score = benchmark.total(benchmark.score(own, benchmark.alert_windows(own)) for own in companies)
    assert score.standard >= 75 and score.others / score.weeks <= 0.6


def test_the_score_is_0_for_no_alert_and_100_for_the_earliest():
    series = benchmark.Series("", 0, np.zeros(9000), [(1000, 1099), (5000, 5099)])
    scores = [benchmark.score(series, own).standard for own in ([10], [1000, 1050, 5000], [1000, 5000, 8000])]
    assert scores == pytest.approx([0, 100, 100 - 25 * 0.11])


@pytest.mark.parametrize("zone", [-8, 0, 11])
def test_mornings_evenings_and_weekends_are_no_alert(zone):
    alerts = when(raised(working_weeks(22, 1800, zone), 1800), 1800)
    # In California the first Monday of UTC began with an hour of Sunday, which is all that Tuesday can go by.
    assert alerts == [(48, "burst")] * (zone == -8)


def test_steady_topics_of_any_size_raise_nothing():
    assert raised(np.tile([0.1, 2, 10, 20, 50, 200, 2000, 10**6], (3000, 1))) == []


def test_a_usual_daytime_volume_is_a_burst_at_night_and_on_a_sunday():
    rates = working_weeks(22, 1800)
    rates[[9 * 48 + 4, 20 * 48 + 24]] = 500
    assert when(raised(rates, 1800), 1800) == [(9 * 48 + 4, "burst"), (20 * 48 + 24, "burst")]


@pytest.mark.parametrize("minutes", [10, 30, 120])
@pytest.mark.parametrize(("calm", "seconds"), [(HOUR, 10), (HOUR, 60), (3 * DAY, 300)])
def test_a_tenfold_rise_is_one_alert_before_it_has_ended(minutes, calm, seconds):
    factors = np.r_[np.ones(calm // seconds), np.linspace(1, 10, minutes * 60 // seconds), [10] * 12]
    alerts = raised(np.tile(factors[:, None] * seconds / 3, 10), seconds, rest=50 * seconds)
    assert sorted(alert.topic for alert in alerts if alert.topic != "all") == list("0123456789")
    assert max(alert.end.timestamp() for alert in alerts) <= MONDAY + calm + minutes * 60


def test_a_young_topic_that_rises_with_all_traffic_is_no_alert():
    morning = np.r_[np.ones(60), np.linspace(1, 10, 60), np.full(60, 10)]
    assert raised(50 * morning, rest=200 * morning) == []


def test_a_bad_day_is_one_alert_that_says_how_rare_it_is():
    rates, shares = np.full(17 * 48, 15.0), np.full(17 * 48, 0.5)
    rates[15 * 48 : 16 * 48], shares[15 * 48 : 16 * 48] = 30, 0.65
    (alert,) = raised(rates, 1800, shares)
    assert (alert.topic, alert.kind, alert.days, alert.learning) == ("0", "more_negative", 14, False)
    assert alert.change.endswith("times the usual tweets; the sharpest rise in 14 days")


def test_a_topic_that_often_has_spikes_needs_a_larger_one():
    rates = np.full((16 * 144, 2), 50)
    rates[np.arange(1, 14) * 149, 0] = 600
    rates[14 * 144 + 70], rates[15 * 144 + 70] = 600, 2000
    late = [alert for alert in raised(rates, 600) if alert.start.timestamp() > MONDAY + 3 * DAY]
    assert [(alert.topic, alert.days) for alert in late] == [("1", 13), ("0", 14), ("1", 14)]
    assert late[1].change.endswith("; the most in 14 days") and late[1].expected == pytest.approx(50, rel=0.1)


def test_an_incident_is_raised_again_only_if_it_gets_much_worse():
    calm = [200] * 60
    assert when(raised(calm + [1200] * 300 + calm, rest=5000)) == [(60, "burst")]
    assert when(raised(calm + [1200] * 30 + [3000] * 5, rest=5000)) == [(60, "burst")]
    assert when(raised(calm + [1200] * 30 + [9000] * 9, rest=5000))[1:] == [(92, "burst")]
    assert when(raised((calm + [1200] * 5) * 2, rest=5000)) == [(60, "burst"), (125, "burst")]


@pytest.mark.parametrize(("turn", "kinds"), [(60, ["more_negative"]), (70, ["burst", "more_negative"])])
def test_an_angry_burst_is_one_alert_unless_the_anger_comes_later(turn, kinds):
    shares = [0.2] * turn + [0.6] * (80 - turn) + [0.2] * 60
    alerts = raised([200] * 60 + [1200] * 20 + [200] * 60, shares=shares, rest=200)
    assert [alert.kind for alert in alerts] == kinds


def test_a_handful_of_tweets_is_no_alert_and_a_quiet_topic_is_judged_over_longer():
    assert raised([0.1] * 60 + [8], rest=100) == []
    (alert,) = raised([3] * 300, shares=[0.2] * 240 + [0.95] * 60, rest=100)
    assert alert.kind == "more_negative" and (alert.end - alert.start).seconds > 600


def test_one_point_of_a_huge_topic_is_no_shift():
    assert raised([10**6] * 30 + [1_100_000] * 100, shares=[0.2] * 30 + [0.21] * 100) == []


def test_a_nightly_close_is_learnt_and_a_silent_morning_is_not():
    rates = (working_weeks(10, 1800) > 100) * 500
    rates[9 * 48 + 20 :] = 0
    silences = when(raised(rates, 1800, rest=1000), 1800)
    assert [own for own in silences if own[0] > 48] == [(9 * 48 + 21, "silent")]


def test_sensitivity_moves_the_threshold():
    rates = np.full((8 * 24, 3), 2000)
    rates[-1] = 3800, 5400, 8000
    found = [len(raised(rates, HOUR, rest=10**5, sensitivity=own)) for own in ("low", "normal", "high")]
    assert found == [1, 2, 3]


def test_an_older_list_is_accepted_without_its_cool_down():
    assert "cooldown" not in watch_list_of({"cooldown_windows": 20}).to_toml()
