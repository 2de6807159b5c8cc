"""A report in Chromium, as its reader uses it."""

import csv
import io
import json
import random
import re
from collections import Counter
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from skipstream.core import SkipstreamError, load_model
from skipstream.core.batch import batch_of
from skipstream.core.files import FileOptions
from skipstream.core.report import document
from skipstream.core.report.periods import DAY, HOUR, MONTH, WEEK, cut
from skipstream.core.report.report import open_report
from skipstream.core.report.tweets import Selection, as_csv
from skipstream.core.search.topics import search
from skipstream.core.search.watchlist import Topic, WatchList, read_watch_list
from skipstream.core.tweet import Tweet
from tests.dashboard.running import chromium, tab
from tests.dashboard.views import INDIA, LOS_ANGELES, PHONE, bar, check_random_views, export, numbers, settled
from tests.dashboard.week import HOSTILE, START, WATCH, week, write_csv
from tests.support import DATA, ROOT, skipstream

TWEETS = week(80)
SPANISH = ["Zephyrnet es horrible, otra vez sin internet", "Me encanta la nueva fibra de Zephyrnet"]
AWKWARD = ['@zephyrnet\r\n\x1b[2J \u202e"hi"\r', "\t=1+1 zephyrnet"]
SIX = WatchList(read_watch_list(WATCH).topics | {"constructor": Topic(["morning", "today"])})
SEARCHES = ["", "outage OR speed*", '"on hold" OR engineer', "-outage", "from:user3"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A week of 15,000 posts, whole and as a sample. Some are Spanish, and one account floods."""
    folder, chance = tmp_path_factory.mktemp("page"), random.Random(0)
    posts = [
        (time, text, f"user{int(chance.paretovariate(0.4)) + chance.randrange(40)}") for time, text in TWEETS
    ]
    posts += [(START + 1_000 * at, text, "ann") for at, text in enumerate(SPANISH * 100 + AWKWARD)]
    posts += [(START + DAY + at, f"Zephyrnet is a scam, click {at}", "bot") for at in range(200)]
    rows = (
        {"id": f"post-{at:06}", "created_at": datetime.fromtimestamp(time, ZoneInfo("UTC")).isoformat()}
        | {"text": text, "author": author}
        for at, (time, text, author) in enumerate(posts)
    )
    (path := folder / "week.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with (
        open_report([path], FileOptions(), load_model(), SIX) as report,
        pytest.MonkeyPatch.context() as patch,
    ):
        (whole := folder / "whole.html").write_text(page := report.as_html("<b>March"), encoding="utf-8")
        patch.setattr(document, "MAX_BYTES", len(page.encode()) - 100_000)
        patch.setattr(document, "SAMPLED", 4_000)
        (sample := folder / "sample.html").write_text(report.as_html("March"), encoding="utf-8")
        assert sample.stat().st_size <= document.MAX_BYTES
        yield SimpleNamespace(
            report=report, figures=report.as_json(), whole=whole.as_uri(), sample=sample.as_uri()
        )


def served(made, zone="UTC", **selection):
    """The dashboard's export of the same tweets."""
    text = b"".join(as_csv(made.report._store, Selection(**selection), ZoneInfo(zone))).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    ("kind", "view", "zone"),
    [
        ("whole", "name=Zephyrnet", LOS_ANGELES),
        ("whole", "name=all&lang=es&step=86400", INDIA),
        ("sample", "name=Zephyrnet&step=86400", INDIA),
    ],
)
def test_any_number_agrees_with_its_list_and_export_or_is_called_a_sample(made, browser, kind, view, zone):
    with tab(browser, f"{getattr(made, kind)}#/topic?{view}", timezone_id=zone) as page:
        seen = check_random_views(page, random.Random(view), 10, SEARCHES)
    assert seen[kind] and not (kind == "whole" and seen["sample"])


def test_a_week_is_carried_whole_and_exported_as_the_dashboard_would(made, browser):
    with tab(browser, made.whole + "#/topic?name=Zephyrnet", timezone_id=INDIA, offline=True) as page:
        expect(page.locator(".mentions .tweet", has_text="window.hacked")).to_contain_text(HOSTILE[0])
        expect(page.locator(".mentions .tweet mark").first).to_be_visible()
        name, rows = export(page)
        assert re.fullmatch(r"Zephyrnet-Asia-(Calcutta|Kolkata)\.csv", name)
        assert rows == served(made, INDIA, topic="Zephyrnet") and rows[0]["time"].endswith("+05:30")
        flood = made.figures["topics"]["Zephyrnet"]["flood"]
        head = settled(page, page.get_by_role("button", name=f"{flood} more in a flood").click)
        assert flood >= 200 and head == f"{flood} tweets"
        assert export(page)[1] == served(made, INDIA, topic="Zephyrnet", label="flood")
        settled(page, lambda: page.goto(made.whole + "#/topic?name=all"))
        assert export(page)[1] == served(made, INDIA)
        assert settled(page, lambda: page.get_by_label("Language").select_option("Spanish")) == "200 tweets"
        expect(page.locator(".opened .headline .value").first).to_have_text("200")
        assert {row["text"] for row in export(page)[1]} == set(SPANISH)


def test_a_sample_is_even_and_has_the_alerts_tweets(made, browser):
    with tab(browser, made.sample + "#/topic?name=Zephyrnet") as page:
        topic = made.figures["topics"]["Zephyrnet"]
        listed, of = numbers(settled(page))
        labels = Counter(row["label"] for row in export(page)[1])
        assert 200 < listed < of == topic["tweets"] - topic["flood"]
        assert (labels["positive"] - labels["negative"]) / listed == pytest.approx(
            topic["net_sentiment"], abs=0.1
        )
        head = settled(page, page.locator(".opened .alert").first.click)
        alert = made.figures["alerts"][-1]
        span = {"start": int(alert.start.timestamp()), "end": int(alert.end.timestamp())}
        assert numbers(head) == [len(served(made, topic="Zephyrnet", label="negative", **span))]


def test_the_search_box_means_what_the_dashboards_does(made, browser):
    texts = [
        *(ROOT / "tests" / "dashboard" / "names.txt").read_text(encoding="utf-8").splitlines(),
        *(text for _, text in TWEETS[:150]),
    ]
    for name in ("semeval/twitter-2013dev-A.tsv", "languages/de-dev.tsv", "languages/fr-dev.tsv"):
        lines = (DATA / name).read_text(encoding="utf-8").splitlines() if DATA.is_dir() else []
        texts += [max(line.split("\t"), key=len) for line in lines[1:300]]
    chance, own = random.Random(0), texts[:60]

    def leaf():
        words = chance.choice(chance.choice([own, texts])).split()
        start = chance.randrange(len(words))
        word, phrase = words[start], " ".join(words[start : start + 2])
        glued, first = re.sub(r"\W", "", phrase), re.split(r"\W", word.lstrip("#@"))[0]
        quoted = phrase.join(chance.choice(['""', "''", "«»"]))
        return chance.choice(
            [word, word.upper(), f'"{word}"', quoted, glued, first, f"{word[:4]}*", f'"{phrase[:-1]}*"']
        )

    others = "AND OR NOT - ( ) \" ' * or from:ann from:@Bob is:retweet to:ann a|b –".split()
    queries = [leaf() for _ in range(700)]
    queries += [
        " ".join(chance.choice([leaf(), leaf(), chance.choice(others)]) for _ in range(3)) for _ in range(300)
    ]
    posts = [
        {"text": text, "author": chance.choice(["Ann", "bob", None]), "retweet": at % 3 == 0}
        for at, text in enumerate(texts)
    ]
    batch = batch_of([Tweet("1", **post) for post in posts])

    def found(query):
        try:
            return search(query, batch).nonzero()[0].tolist()
        except SkipstreamError:
            return None

    script = """async ([queries, posts]) => {
        const { queryTest } = await import("page/search.js");
        return JSON.stringify(queries.map((query) => {
            let test;
            try { test = queryTest(query, []); }
            catch (error) { if (error.name === "Error") return null; throw error; }
            return posts.flatMap((post, at) => (test(post) ? [at] : []));
        }));
    }"""
    with tab(browser, made.whole, bypass_csp=True) as page:
        answers = json.loads(page.evaluate(script, [queries, posts]))
    differences = [
        (query, None in (own, answer) or [texts[at] for at in set(own) ^ set(answer)][:2])
        for query, answer in zip(queries, answers, strict=True)
        if (own := found(query)) != answer
    ]
    assert differences == [] and sum(map(bool, answers)) > 500 and answers.count(None) > 50


def test_the_address_is_the_view(made, browser):
    with tab(browser, made.whole + "#/topic?name=Zephyrnet") as page:
        heads = [settled(page)]
        for action in (
            lambda: page.get_by_label("Search").fill("zephyr*"),
            lambda: page.mouse.click(*bar(page, 0.7)),
            page.locator(".opened .theme").first.click,
        ):
            heads.append(settled(page, action))
        chips = page.locator(".chip.chosen").all_inner_texts()
        assert settled(page, page.reload) == heads[-1] and len(chips) == 2
        assert page.locator(".chip.chosen").all_inner_texts() == chips
        expect(page.get_by_label("Search")).to_have_value("zephyr*")
        assert settled(page, page.go_back) == heads[-2]
        settled(page, page.locator(".opened .alert").first.click)
        expect(page.get_by_label("Search")).to_have_value("")


def test_on_a_phone_a_tap_leads_to_the_tweets(made, browser):
    with tab(browser, made.whole, timezone_id=INDIA, **PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        for link in page.locator(".alert").first, page.locator(".marks a").first:
            link.tap()
            expect(page.locator(".mentions .tweet").first).to_be_in_viewport()
            page.go_back()
        page.get_by_role("link", name="Kettlewick").first.tap()
        settled(page)
        settled(page, lambda: page.touchscreen.tap(*bar(page, 0.5)))
        expect(page.locator(".chip.chosen")).to_be_in_viewport()
        page.wait_for_timeout(500)
        assert "from=" in page.url and page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("zone", [LOS_ANGELES, INDIA])
def test_the_reader_chooses_the_step_and_days_are_theirs(made, browser, zone):
    times = [datetime.fromisoformat(row["time"]) for row in served(made, zone, topic="Voltmere")]
    days = Counter(time.date() for time in times)
    with tab(browser, made.whole + "#/topic?name=Voltmere", timezone_id=zone, bypass_csp=True) as page:
        expect(page.locator(".opened .xtick", has_text="Mar 5").first).to_be_visible()
        page.locator(".opened").get_by_label("Step").select_option("per day")
        expect(page.locator(".opened .barlayer .trace").first.locator(".point")).to_have_count(len(days))
        for at in (0, 7):  # in Los Angeles the clocks change on the second
            day = sorted(days)[at]
            head = settled(page, lambda at=at: page.mouse.click(*bar(page, (at + 0.5) / len(days))))
            assert numbers(head) == [days[day]]
            expect(page.locator(".chip.chosen")).to_have_text(f"Mar {day.day} ✕")

        chance = random.Random(0)
        for other in zone, "America/Santiago", "Australia/Lord_Howe":
            asked = [
                [start := START - chance.randrange(700 * DAY), start + 60 * step, step]
                for step in (60, HOUR, 6 * HOUR, DAY, WEEK, 3 * WEEK, MONTH)
            ]
            script = """async ([zone, asked]) => {
                (await import("page/format.js")).clock.zone = zone;
                const { cut } = await import("page/calendar.js");
                return asked.map((each) => cut(...each));
            }"""
            assert page.evaluate(script, [other, asked]) == [
                cut(*each, ZoneInfo(other)).edges for each in asked
            ]


def test_five_years_show_their_years_in_the_zone_and_title_that_were_given(browser, tmp_path):
    path = write_csv(tmp_path / "years.csv", [(START - 40_000 * at, f"Lovely {at}") for at in range(4_000)])
    skipstream(
        "report", path, "--timezone", INDIA, "--title", "Five years", "--out", out := tmp_path / "out.html"
    )
    with tab(browser, out.as_uri(), timezone_id=LOS_ANGELES) as page:
        expect(page.locator(".page-head").first).to_contain_text(
            re.compile("Five years.*times in Asia/Kolkata")
        )
        expect(page.locator(".xtick", has_text="2023").first).to_be_visible()
        expect(page.locator(".tweet time").first).to_contain_text(re.compile(r", 202\d, "))


@pytest.mark.parametrize(("paper", "settings"), [("A4", PHONE), ("Letter", {})])
def test_six_topics_print_on_seven_pages_whatever_is_open(made, browser, paper, settings):
    with tab(browser, made.whole + "#/topic?name=Zephyrnet&search=outage", **settings) as page:
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 7
        page.emulate_media(media="print")
        printed = page.locator("body").inner_text()
    assert "<b>March" in printed and "Every label is a model's" in printed and "Search" not in printed
    assert printed.count("Typical tweets") == 6


def test_tweets_without_times_get_no_timeline_and_deleted_ones_no_place(browser, tmp_path):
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
    with tab(browser, out.as_uri()) as page:
        expect(page.get_by_text("no timeline")).to_be_visible()
        expect(page.locator(".tweet .text")).to_have_text(["I hate this"])
        expect(page.locator(".headline .unsure").first).to_be_visible()


def test_top_authors_lead_to_their_tweets_and_originals(browser, tmp_path):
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
    with tab(browser, out.as_uri()) as page:
        page.get_by_role("link", name="Search and export").click()
        page.get_by_role("button", name="=bob").click()
        url = "https://bsky.app/profile/did:plc:bob/post/3k1"
        expect(page.locator(".mentions .tweet a")).to_have_attribute("href", url)
        assert [(row["author"], row["url"]) for row in export(page)[1]] == [("'=bob", url)]
