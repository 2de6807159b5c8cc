"""A change of watch list or model, and a stream that stops."""

from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.detectors import judge_all
from tests.trends.pipeline import ENGLISH, NOW, WATCH, Pipeline

CALM, ANGRY = ((["tea"] * 40, 0), (["tea"] * 160, 2)), ((["tea"] * 120, 0), (["tea"] * 80, 2))
ANGER = [("tea", "more_negative")]


def model(version, lineage, language="en"):
    return SimpleNamespace(version=version, lineage=lineage, language=language, reads_topics=False)


def calm_pipeline(*others):
    pipeline = Pipeline()
    for _ in range(10):
        pipeline.live(*CALM, *others)
    return pipeline


@pytest.mark.parametrize("restart", [False, True])
def test_only_topics_that_changed_inside_a_window_are_partial(restart):
    pipeline = Pipeline(WatchList(WATCH.topics | {"pie": Topic(["pie"])}))
    pipeline.send(60, ["tea #a", "cake #b", "jam", "pie"])
    pipeline.checkpoint()
    pipeline.watch(WatchList({"jam": Topic(["jam"]), "cake": WATCH.topics["cake"], "tea": Topic(["tea"])}))
    if restart:
        pipeline.restart()
    pipeline.send(61, ["tea", "cake", "jam"])
    pipeline.send(120, ["tea", "cake", "jam"])
    pipeline.idle()
    assert pipeline.partial() == [(60, "jam"), (60, "tea")]
    assert [(trend.topic, trend.tweets, trend.hashtags) for trend in pipeline.trends[:4]] == [
        ("all", 7, [("a", 1), ("b", 1)]),
        ("jam", 1, []),
        ("cake", 2, [("b", 1)]),
        ("tea", 2, [("a", 1)]),
    ]


@pytest.mark.parametrize("behind", ["worker", "tracker"])
def test_a_window_is_partial_when_either_side_had_the_old_list(behind):
    pipeline, old = Pipeline(), WatchList({"tea": WATCH.topics["tea"]})
    pipeline.watch(old if behind == "worker" else WATCH)
    pipeline.send(60, ["tea", "cake"])
    pipeline.watch(WATCH if behind == "worker" else old)
    pipeline.checkpoint()
    pipeline.watch(WATCH)
    pipeline.idle()
    assert pipeline.partial() == [(60, "cake")]


@pytest.mark.parametrize(("before", "after"), [(60, 300), (300, 60)])
def test_windows_of_two_lengths_that_overlap_are_partial(before, after):
    pipeline = Pipeline(replace(WATCH, window_seconds=before))
    pipeline.send(310, ["tea"])
    pipeline.watch(replace(WATCH, window_seconds=after))
    for second in (320, 610):
        pipeline.send(second, ["tea"])
    pipeline.idle()
    assert pipeline.volumes() == [(300, 1), (300, 1), (600, 1)]
    assert [start for start, _ in pipeline.partial()] == [300] * 6


def test_the_window_in_which_watching_began_or_resumed_is_partial():
    pipeline = Pipeline()
    for unwatched in (50, 0, 50, 0):
        pipeline.idle(20)
        pipeline.offsets[0] += unwatched
        pipeline.idle(10)
        pipeline.send(pipeline.now, ["tea"])
        pipeline.idle(30)
    pipeline.idle()
    assert [start for start, topic in pipeline.partial() if topic == "all"] == [NOW, NOW + 120]


def test_wider_terms_are_no_burst_and_other_topics_keep_their_baselines():
    pipeline = calm_pipeline((["cake"] * 20, 1), (["jam"] * 200, 1))
    pipeline.watch(WatchList(WATCH.topics | {"cake": Topic(["cake", "jam"])}))
    for _ in range(3):
        pipeline.live(*ANGRY, (["cake"] * 20, 1), (["jam"] * 200, 1))
    assert sorted(pipeline.raised()) == ANGER


@pytest.mark.parametrize(
    "models", [[model("corrected", "m")], [ENGLISH, model("es", "es", "es")]], ids=["correction", "spanish"]
)
def test_an_incident_is_reported_through_a_change_that_leaves_its_model_alone(models):
    pipeline = calm_pipeline()
    pipeline.models = models
    for _ in range(3):
        pipeline.live(*ANGRY)
    assert pipeline.raised() == ANGER


def test_each_topic_follows_the_model_of_its_own_language():
    pipeline = Pipeline()
    for minute in range(14):
        lineage, tea = ("old", CALM) if minute < 10 else ("new", ANGRY)
        pipeline.models = [ENGLISH, model(lineage, lineage, "es")]
        pipeline.live(*tea, *((["cake"] * (len(texts) // 2), label, 1) for texts, label in tea))
    assert pipeline.raised() == ANGER


def test_a_new_model_is_no_change_of_mood_and_judges_from_its_second_window():
    pipeline = calm_pipeline()
    pipeline.models = [model("new", "new")]
    for window in (ANGRY, [(["tea"] * 200, 0)], []):
        pipeline.live(*window)
    assert [(alert.kind, alert.observed, alert.expected) for alert in pipeline.alerts[:1]] == [
        ("more_negative", 1, 0.6)
    ]


def test_a_new_model_in_the_middle_of_an_incident_does_not_make_it_normal():
    pipeline = calm_pipeline()
    for minute, window in enumerate([ANGRY] * 8 + [CALM] * 30 + [ANGRY] * 2):
        pipeline.models = [ENGLISH if minute < 2 else model("new", "new")]
        pipeline.live(*window)
    assert pipeline.raised() == ANGER * 2


def test_a_silent_input_is_one_alert_though_no_tweet_arrives():
    pipeline = calm_pipeline()
    pipeline.live((["cake"], 1))  # it stops a moment into this window
    for minute in range(200):
        pipeline.live()
        if minute % 50 == 0:
            pipeline.restart()
    (alert,) = pipeline.alerts
    assert (alert.topic, alert.kind, alert.start.timestamp()) == ("all", "silent", NOW + 660)
    for _ in range(3):
        pipeline.live(*CALM)
    assert pipeline.alerts == [alert], "its return is no burst"


def test_a_topic_can_go_silent_by_itself_and_a_file_gets_the_same_alerts():
    pipeline = calm_pipeline((["cake"] * 60, 1))
    for window in [CALM] * 5 + [()] * 3 + [ANGRY] * 2 + [()]:
        pipeline.live(*window)
    assert pipeline.raised() == [("cake", "silent"), ("all", "silent"), *ANGER]
    cake = pipeline.alerts[0]
    assert ((cake.end - cake.start).seconds, cake.expected) == (180, pytest.approx(140, rel=0.15))
    rows = [
        (t.start.timestamp(), WATCH.names.index(t.topic), t.negative, t.neutral, t.positive, 0)
        for t in pipeline.trends
    ]
    offline, _ = judge_all(WATCH, np.array(rows, int))
    assert offline == [replace(alert, terms=[], examples=[]) for alert in pipeline.alerts]
