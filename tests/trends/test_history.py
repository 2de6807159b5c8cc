"""What the detectors remember, through restarts and upgrades, and what an alert says is behind it."""

import json
import random
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.events import Alert, Example
from skipstream.core.trends.evidence import explain
from skipstream.core.trends.matching import Watched
from skipstream.core.trends.saved_detectors import SavedDetectors
from skipstream.core.trends.store import load, stored
from skipstream.streams.kafka import watchlist
from tests.benchmarks.trends_backlog import with_history
from tests.trends.pipeline import WATCH, Pipeline

SAMPLES = Path(__file__).parents[1] / "samples"


def test_weeks_of_history_outlast_crashes_in_a_bounded_table():
    def alerts_and_table(crashes):
        chance, pipeline = random.Random(0), Pipeline(replace(WATCH, window_seconds=21_600), now=10**7)
        for window in range(4 * 34):
            tea = 600 if window == 4 * 33 else 60 if window % 4 else 10
            for _ in range(2):
                pipeline.send(21_600 * window, ["tea"] * (tea // 2) + ["cake"] * 20)
                pipeline.checkpoint(crash=chance if chance.random() < crashes else None)
        pipeline.checkpoint()
        return {alert.key: alert.change for alert in pipeline.alerts}, pipeline.table

    (calm, table), (crashed, _) = alerts_and_table(0), alerts_and_table(0.4)
    assert list(calm.values()) == ["burst: 600 tweets in 6 hours, usually 10; the most in 28 days"]
    assert crashed == calm
    assert sum(value is not None for value in table.values()) <= 36


def test_a_trend_says_for_a_week_that_its_topic_is_still_learning():
    pipeline = Pipeline(replace(WATCH, window_seconds=86_400), now=10**7)
    for day in range(12):
        if day == 5:
            pipeline.watch(
                replace(WATCH, topics=WATCH.topics | {"cake": Topic(["pie"])}, window_seconds=86_400)
            )
        for _ in range(2):
            pipeline.send(86_400 * day, ["tea"] * 3)
        pipeline.checkpoint()
    assert [trend.learning for trend in pipeline.trends if trend.topic == "tea"] == [True] * 7 + [False] * 3
    assert all(trend.learning for trend in pipeline.trends if trend.topic == "cake")


@pytest.mark.parametrize("seconds", [1, 60])
def test_a_thousand_topics_fit_kafka_records(seconds):
    watch_list = WatchList({f"{number:064}": Topic(["word"]) for number in range(1000)}, seconds)
    values = [value for _, value in with_history(watch_list, 86_400 * 100 + 3_600, windows=8)]
    assert len(values) == 29 and max(map(len, values)) < 900_000


def test_the_moving_averages_of_format_1_become_baselines():
    value = bytes.fromhex(json.loads((SAMPLES / "format-1-windows.json").read_text())["table"]["detectors"])
    former = load(value, dict)
    detectors = SavedDetectors(Watched(WATCH), {b"detectors": value}.get).detectors
    assert detectors.judged == former["judged"]
    for name, row in zip(WATCH.names, detectors.baselines.topics, strict=True):
        volume = former["topics"][name]["volume"]["baseline"]
        assert (row["windows"], row["mean"]) == (volume["windows"], volume["mean"])


@pytest.mark.parametrize(("resting", "kinds"), [(0, ["more_negative"]), (5, [])])
def test_an_upgraded_topic_is_judged_at_once_and_repeats_no_alert(resting, kinds):
    volume = {"baseline": {"windows": 9_000, "weight": 30.0, "mean": 200.0}, "resting": 0}
    mood = {"baseline": {"windows": 9_000, "weight": 6_000.0, "mean": 0.927}, "resting": resting}
    topics = {name: {"volume": volume, "mood": mood} for name in ("all", "tea")}
    value = stored({"judged": 600, "window_seconds": 60, "topics": topics})
    detectors = SavedDetectors(Watched(WATCH), {b"detectors": value}.get).detectors
    alerts = detectors.judge((600, 660), np.array([[160, 40, 0, 0]] * 2 + [[0] * 4]))
    assert [(alert.kind, alert.expected) for alert in alerts] == [(kind, 0.2) for kind in kinds]


def test_an_upgrade_does_not_take_an_unchanged_watch_file_for_a_new_one():
    settings = '"window_seconds":60,"grace_seconds":5,"min_tweets":20,"cooldown_windows":10'
    assert (
        watchlist._encode(WatchList()).decode() == f'{{"format":1,"watch_list":{{"topics":{{}},{settings}}}}}'
    )


def test_an_alert_of_an_earlier_release_gets_its_description():
    times = {"start": "2027-01-02T10:00:00Z", "end": "2027-01-02T10:01:00Z"}
    record = json.dumps({"topic": "tea", **times, "kind": "burst", "observed": 90, "expected": 9})
    described = msgspec.json.decode(record, type=Alert).change
    assert described == "burst: 90 tweets in 1 minute, usually 9; 10 times as many"


@pytest.mark.parametrize("kind", ["burst", "more_negative"])
@pytest.mark.parametrize("copies", [False, True])
def test_terms_and_examples_come_from_what_changed(kind, copies):
    def tweets(text, count, label="negative"):
        return [Example(str(n), text.format(n), label) for n in range(count)]

    calm = tweets("slow delivery {}", 40) + tweets("lovely biscuits {}", 160, "positive")
    new = tweets("RT mould in it" if copies else "mould in box {}", 60)
    now = datetime.now(UTC)
    alert = Alert(topic="tea", start=now, end=now, kind=kind, observed=1, expected=0)
    explain(alert, calm + new, calm, None)
    assert len(alert.terms) == 1 and "mould" in alert.terms[0]
    assert alert.examples and all("mould" in example.text for example in alert.examples)


def test_a_renamed_topic_keeps_what_it_has_learnt():
    pipeline = Pipeline(watch := replace(WATCH, window_seconds=86_400), now=10**7)
    for day in range(12):
        if day == 9:
            pipeline.watch(replace(watch, topics={"chai": WATCH.topics["tea"], "pie": Topic(["pie"])}))
        for _ in range(2):
            pipeline.send(86_400 * day, ["tea"] * 3)
        pipeline.checkpoint()
    assert {trend.topic: trend.learning for trend in pipeline.trends[-2:]} == {"chai": False, "pie": True}
