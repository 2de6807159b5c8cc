import csv
import json
from collections import Counter
from datetime import datetime

import pytest
from playwright.sync_api import expect

from skipstream.core import load_model
from skipstream.core.files import FileOptions
from skipstream.core.report import report as reporting
from skipstream.core.report import tweets as listing
from skipstream.core.report.report import open_report
from skipstream.core.search.topics import matching
from skipstream.core.search.watchlist import WatchList, read_watch_list
from tests.dashboard.running import chromium, tab
from tests.dashboard.week import HOSTILE, OUTAGE, START, WATCH, week, write_csv
from tests.support import ROOT, skipstream

TWEETS = week(150)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    file, out = write_csv(folder / "<b>week.csv", TWEETS), folder / "out.html"
    return json.loads(skipstream("report", file, "--watch", WATCH, "--json", "--out", out).stdout), out


def summary(path, watch_list=None):
    with open_report([path], FileOptions(), load_model(), watch_list or WatchList()) as report:
        return report.as_json(), list(report.notes())


def test_the_figures_are_by_the_tweets_own_times(made):
    figures, _ = made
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
    figures, _ = made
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


def test_the_page_works_offline_and_prints(made, tmp_path):
    figures, out = made
    with chromium() as browser, tab(browser, out.as_uri(), offline=True) as page:
        expect(page.get_by_role("heading", name="<b>week.csv")).to_be_visible()
        expect(page.locator(".topics tr", has_text="Zephyrnet")).to_contain_text(
            f"{figures['topics']['Zephyrnet']['tweets']:,}"
        )
        chapter = page.locator(".chapter", has=page.get_by_role("heading", name="Zephyrnet", level=1))
        expect(chapter.locator(".tweet", has_text="window.hacked")).to_contain_text(HOSTILE[0])
        with page.expect_download() as download:
            chapter.get_by_role("button", name="Export CSV").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            exported = [row["text"] for row in csv.DictReader(file)]
        assert len(exported) > 1_000 and "'" + HOSTILE[1] in exported

        page.get_by_role("link", name="Zephyrnet · More negative").click()
        expect(chapter.locator(".chip.chosen")).to_contain_text("Mar 7, 14:00 – 14:05")
        assert set(chapter.locator(".tweet time").all_inner_texts()) <= {
            f"Mar 7, 14:{minute:02}" for minute in range(5)
        }
        chapter.get_by_role("button", name="outage").first.click()
        expect(chapter.locator(".chip.chosen")).to_have_count(2)
        assert all("outage" in text.lower() for text in chapter.locator(".tweet .text").all_inner_texts())
        expect(chapter.locator(".tweet mark").first).to_be_visible()
        assert len(page.pdf()) > 50_000


def test_a_large_file_is_counted_whole_and_carried_in_part(tmp_path, monkeypatch):
    path, watch_list = write_csv(tmp_path / "week.csv", TWEETS), read_watch_list(WATCH)
    monkeypatch.setattr(listing, "THEME_SAMPLE", 600)
    monkeypatch.setattr(reporting, "MAX_BYTES", 6_000_000)
    with open_report([path], FileOptions(), load_model(), watch_list) as report:
        page, theme = report.as_html("week"), report.themes["Zephyrnet"]["negative"][0]
        behind = listing.as_csv(
            report._store, listing.Selection("Zephyrnet", label="negative", theme=theme["query"])
        )
        assert b"".join(behind).count(b"\r\n") - 1 == theme["tweets"]
    assert len(page.encode()) <= 6_000_000
    carried = json.loads(page.partition('id="data">')[2].partition("</script>")[0])["tweets"]
    assert 500 < len(carried) < len(TWEETS)
    assert any(theme["query"] in tweet["themes"] for tweet in carried)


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


def test_tweets_without_times_get_no_timeline_and_deleted_ones_no_place(tmp_path):
    lines = [
        {"id_str": "1", "text": "I love this secret"},
        {"id_str": "2", "text": "I hate this"},
        {"delete": {"status": {"id_str": "1"}}},
    ]
    (path := tmp_path / "capture.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with open_report([path], FileOptions(), load_model(), WatchList()) as report:
        (out := tmp_path / "report.html").write_text(report.as_html("capture"), encoding="utf-8")
        assert report.as_json()["topics"]["all"]["series"] == []
    assert "this secret" not in out.read_text(encoding="utf-8")
    with chromium() as browser, tab(browser, out.as_uri()) as page:
        expect(page.get_by_text("no timeline")).to_be_visible()
        expect(page.locator(".tweet .text")).to_have_text(["I hate this"])
        expect(page.locator(".headline .unsure").first).to_be_visible()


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


def test_top_authors_lead_to_their_tweets_and_originals(tmp_path):
    lines = [
        {
            "id": f"at://did:plc:{name}/app.bsky.feed.post/3k{at}",
            "text": f"I love it {at}",
            "author": f"={name}",
        }
        for at, name in enumerate(["ann", "bob", "ann"])
    ]
    (path := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with open_report([path], FileOptions(), load_model(), WatchList()) as report:
        (out := tmp_path / "report.html").write_text(report.as_html("posts"), encoding="utf-8")
        top = report.as_json()["topics"]["all"]["authors"]
    assert [(each["author"], each["tweets"]) for each in top] == [("=ann", 2), ("=bob", 1)]
    with chromium() as browser, tab(browser, out.as_uri()) as page:
        page.get_by_role("button", name="=bob").click()
        url = "https://bsky.app/profile/did:plc:bob/post/3k1"
        expect(page.locator(".tweet a")).to_have_attribute("href", url)
        with page.expect_download() as download:
            page.get_by_role("button", name="Export CSV").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            assert [row[-2:] for row in csv.reader(file)] == [["author", "url"], ["'=bob", url]]
