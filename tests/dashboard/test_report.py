import csv
import json
from collections import Counter
from datetime import datetime
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from skipstream.core import load_model
from skipstream.core.files import FileOptions
from skipstream.core.payloads import epoch_seconds
from skipstream.core.report.loading import _seconds
from skipstream.core.report.report import open_report
from skipstream.core.search.topics import matching
from skipstream.core.search.watchlist import WatchList, read_watch_list
from tests.dashboard.week import OUTAGE, START, WATCH, week, write_csv
from tests.support import ROOT, skipstream

TWEETS = week(150)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    file = write_csv(folder / "week.csv", TWEETS)
    return json.loads(skipstream("report", file, "--watch", WATCH, "--json").stdout)


def summary(path, watch_list=None):
    with open_report([path], FileOptions(), load_model(), watch_list or WatchList()) as report:
        return report.as_json(), list(report.notes())


def test_the_figures_are_by_the_tweets_own_times(made):
    figures = made
    assert figures["window_seconds"] == 3_600
    texts = [text for _, text in TWEETS]
    own = [
        tweet
        for tweet, found in zip(
            TWEETS, matching(read_watch_list(WATCH).topics["Zephyrnet"], texts), strict=True
        )
        if found
    ]
    topic = figures["topics"]["Zephyrnet"]
    hours = Counter(time - time % 3_600 for time, _ in own)
    assert {
        int(datetime.fromisoformat(step["start"]).timestamp()): step["tweets"]
        for step in topic["series"]
        if step["tweets"]
    } == hours
    labels = Counter(load_model().toward([text for _, text in own], ["zephyrnet"] * len(own)).tolist())
    assert {label: topic[label] for label in labels} == labels
    assert topic["net_sentiment"] == round((labels["positive"] - labels["negative"]) / len(own), 4)
    assert figures["topics"]["all"]["tweets"] == len(TWEETS)


def test_the_outage_is_an_alert_and_a_theme(made):
    figures = made
    own = [alert for alert in figures["alerts"] if alert["topic"] == "Zephyrnet"]
    assert figures["alerts"] == own and [alert["kind"] for alert in own] == ["more_negative"]
    assert OUTAGE < datetime.fromisoformat(own[0]["end"]).timestamp() <= OUTAGE + 600
    assert "outage" in " ".join(own[0]["terms"]) and own[0]["examples"]
    themes = figures["topics"]["Zephyrnet"]["themes"]["negative"]
    assert "outage" in " ".join(theme["phrase"] for theme in themes[:3])


@pytest.mark.parametrize("window", [None, 60, 3_600])
def test_office_hours_are_no_alert_on_any_window(window):
    path = ROOT / "tests" / "trends" / "office-hours.csv"
    with open_report([path], FileOptions(), load_model(), WatchList(), window) as report:
        figures = report.as_json()
    assert (figures["alert_window_seconds"], figures["window_seconds"]) == (window or 300, 3_600)
    assert figures["alerts"] == [] and figures["topics"]["all"]["learning"]


def test_a_second_outage_is_not_compared_with_the_first(tmp_path):
    again = [(time + 14 * 3_600, text) for time, text in TWEETS if 0 <= time - OUTAGE < 3 * 3_600]
    figures, _ = summary(write_csv(tmp_path / "twice.csv", TWEETS + again), read_watch_list(WATCH))
    assert ["outage" in alert.terms for alert in figures["alerts"]] == [True, True]


@pytest.mark.parametrize(
    ("times", "window", "note"),
    [
        ([START + second for second in range(0, 600, 2)], 60, None),
        ([START + 86_400 * (number % 4) for number in range(2_000)], 86_400, None),
        ([START + 3 * 86_400 * number + number for number in range(100)], 21 * 86_400, None),
        (
            [START - 400 * 86_400, *(START + second for second in range(0, 600, 2))],
            60,
            "in the totals: 1 with",
        ),
        ([START], 86_400, None),
    ],
)
def test_the_window_suits_the_span(tmp_path, times, window, note):
    figures, notes = summary(write_csv(tmp_path / "times.csv", [(time, "What a day") for time in times]))
    everything = figures["topics"]["all"]
    assert (figures["window_seconds"], everything["tweets"]) == (window, len(times))
    assert sum(step["tweets"] for step in everything["series"]) == len(times) - bool(note)
    assert [note in said for said in notes] == [True] * bool(note)


def test_a_mistake_is_one_line_and_overwrites_nothing(tmp_path):
    path = write_csv(tmp_path / "week.csv", TWEETS[:3])
    before = path.read_bytes()
    for arguments, cause in (
        ([path, "--out", path], "would overwrite"),
        ([tmp_path / "missing.csv"], "No such file"),
    ):
        result = skipstream("report", *arguments, check=False, cwd=tmp_path)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1) and cause in result.stderr
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_days_are_cut_in_the_zone_that_is_asked_for():
    path = ROOT / "tests" / "dashboard" / "local-days.csv"
    written = Counter(row["created_at"][:10] for row in csv.DictReader(path.read_text().splitlines()))
    figures = json.loads(skipstream("report", path, "--json", "--timezone", "America/Los_Angeles").stdout)
    days = {step["start"]: step["tweets"] for step in figures["topics"]["all"]["series"]}
    assert days == {f"{day}T00:00:00-08:00": count for day, count in written.items()}
    refused = skipstream("report", path, "--json", "--timezone", "Pacific", check=False)
    assert refused.returncode == 2 and "'Pacific' is not a time zone" in refused.stderr


def test_dates_alone_keep_their_day_in_any_zone(tmp_path):
    days = [f"2024-03-{day:02}" for day in range(8, 13)]  # the clocks change on the tenth
    (path := tmp_path / "dates.csv").write_text("\n".join(["date,text", *(f"{day},Lovely" for day in days)]))
    with open_report(
        [path], FileOptions(), load_model(), WatchList(), zone=ZoneInfo("America/Los_Angeles")
    ) as report:
        series = report.as_json()["topics"]["all"]["series"]
    assert [(step["start"][:13], step["tweets"]) for step in series] == [(f"{day}T00", 1) for day in days]


def test_a_time_is_read_alike_whether_or_not_arrow_can_read_its_batch():
    days, zone = ("2026-03-08", "1969-12-31", "2026-02-30"), ZoneInfo("America/New_York")
    clocks = (
        "",
        "T10",
        " 10:30",
        "T23:59:59",
        "T23:59:60",
        "T24:00:00",
        "T10:30:01.007",
        "T10:30:01.123456789",
    )
    for day, clock, offset in product(days, clocks, ("", "Z", "+05:30", "-0800", "+01")):
        times = ["2026-01-01T00:00:00Z", day + clock + offset, None]
        np.testing.assert_array_equal(_seconds(pa.array(times), zone), epoch_seconds(times, zone), times[1])
