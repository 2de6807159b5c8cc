"""The analyst's jobs, in Chromium, against Apache Kafka and a worker. They run in order."""

import csv
import json
import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Event
from types import SimpleNamespace

import msgspec
import pytest
from playwright.sync_api import expect

from skipstream.core.labels import LABELS
from skipstream.core.search.watchlist import read_watch_list
from skipstream.core.tweet import Deletion
from skipstream.streams.demo.closing import close_windows
from skipstream.streams.kafka.watchlist import get_watch_list, set_watch_list
from skipstream.streams.schemas import EDIT_HEADER, decode
from tests.dashboard.running import Dashboard, chromium, tab
from tests.dashboard.views import INDIA, LOS_ANGELES, PHONE, bar, check_random_views, export, numbers, settled
from tests.dashboard.week import HOSTILE, WATCH, week, write_csv
from tests.streams.cluster import environment, new_connection, records, send
from tests.streams.workers import Worker, wait_committed
from tests.support import skipstream

HOUR = 3_600
BEGAN = int(time.time()) // (24 * HOUR) * 24 * HOUR - 9 * 24 * HOUR
TWEETS = week(30, BEGAN)
MARKUP = "<img src=x onerror=window.hacked=1>"


def post(connection, texts):
    send(
        connection,
        "raw",
        [json.dumps({"id": f"{time.time()}-{at}", "text": text}).encode() for at, text in enumerate(texts)],
    )


def read(connection, name):
    return [decode(name, record.value) for record in records(connection, name)]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def live(kafka, browser, tmp_path_factory):
    folder, connection = tmp_path_factory.mktemp("live"), new_connection(kafka, partitions=1)
    set_watch_list(connection, msgspec.structs.replace(read_watch_list(WATCH), window_seconds=HOUR))
    with Dashboard(connection, folder) as dashboard:
        with tab(browser, dashboard.link) as page:
            expect(page.get_by_text("Waiting for the first tweets")).to_be_visible()
        with connection.producer(linger_ms=50) as producer:
            for number, (second, text) in enumerate(TWEETS):
                payload = json.dumps({"id": str(number), "text": text}).encode()
                producer.send(connection.topic("raw"), payload, timestamp_ms=1000 * second)
            producer.flush()
        with Worker(connection, folder, "--review-budget", 360_000) as worker:
            close_windows(connection)
            dashboard.wait_for(lambda: sum(dashboard.counts()["all"]) == len(TWEETS))
            worker.wait_for(
                lambda: (
                    sum(trend.tweets for trend in read(connection, "trends") if trend.topic == "all")
                    == len(TWEETS)
                )
            )
            yield SimpleNamespace(connection=connection, dashboard=dashboard, worker=worker, folder=folder)


def test_the_dashboard_and_the_report_count_as_the_trends_do(live):
    trends = {
        (t.topic, int(t.start.timestamp())): [t.negative, t.neutral, t.positive, t.skipped, t.flood]
        for t in read(live.connection, "trends")
        if t.tweets
    }
    shown = {}
    for start in range(BEGAN, BEGAN + 192 * HOUR, 24 * HOUR):
        view = live.dashboard.get("overview", start=start, end=start + 24 * HOUR)
        for topic in view["topics"]:
            shown |= {
                (topic["name"], edge): counts
                for edge, counts in zip(view["edges"], topic["series"], strict=False)
                if any(counts)
            }
    assert shown == trends
    file = write_csv(live.folder / "week.csv", TWEETS)
    report = json.loads(skipstream("report", file, "--watch", WATCH, "--json").stdout)
    for name, topic in report["topics"].items():
        assert topic["tweets"] == sum(sum(counts) for (own, _), counts in trends.items() if own == name)
        for step in topic["series"]:
            start = int(datetime.fromisoformat(step["start"]).timestamp())
            hours = [
                trends.get((name, hour), [0] * 5)
                for hour in range(start, start + report["window_seconds"], HOUR)
            ]
            assert [step[key] for key in (*LABELS, "skipped", "flood")] == list(
                map(sum, zip(*hours, strict=True))
            )


def test_from_an_alert_to_its_tweets_and_a_correction(live, browser):
    with tab(browser, live.dashboard.link, timezone_id="Asia/Kathmandu") as page:
        expect(page.locator(".topics tr", has_text="Zephyrnet")).to_contain_text(
            f"{sum(live.dashboard.counts()['Zephyrnet']):,}"
        )
        expect(page.locator(".marks a").first).to_be_visible()
        page.get_by_role("link", name="Zephyrnet · More negative").click()
        expect(page.locator(".chip.chosen")).to_contain_text(":45 – ")  # whole hours, in Nepal
        page.locator(".themes.negative").get_by_role("button", name="outage").first.click()
        expect(page.locator(".tweet .text").filter(has_not_text="outage")).to_have_count(0)
        expect(page.locator(".tweet mark.negative").first).to_be_visible()
        tweet = page.locator(".tweet").first
        tweet.get_by_role("button", name="Mark as neutral").click()
        expect(tweet).to_contain_text("You: neutral")
        (feedback,) = read(live.connection, "feedback")
        assert (feedback.text, feedback.label) == (tweet.locator(".text").inner_text(), "neutral")
        assert feedback.lang == "en"  # the model's, since the post has no tag
        assert feedback.topic == "Zephyrnet"
    search = f'"{" ".join(feedback.text.split()[:4])}"'
    listed = lambda: live.dashboard.get("tweets", topic="Zephyrnet", search=search)["tweets"]  # noqa: E731
    live.dashboard.wait_for(lambda: "neutral" in [tweet["corrected"] for tweet in listed()])


def test_a_spike_by_keyboard_or_mouse_then_search_and_export(live, browser):
    address = (
        f"{live.dashboard.link}#/topic?name=Zephyrnet&start={BEGAN + 96 * HOUR}&end={BEGAN + 192 * HOUR}"
    )
    with tab(browser, address) as page:
        expect(page.locator(".tweet", has_text="window.hacked")).to_contain_text(HOSTILE[0])
        expect(page.locator(".headline").first).to_contain_text("▲")  # against the four days before
        search = page.get_by_label("Search these tweets")
        search.fill("awful AND (")
        expect(page.locator(".mentions .problem")).to_be_visible()
        search.fill("hyperlink*")
        expect(page.locator(".tweet")).to_have_count(1)
        with page.expect_download() as download:
            page.get_by_role("button", name="Export CSV").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            assert [row["text"] for row in csv.DictReader(file)] == ["'" + HOSTILE[1]]
        search.fill("")

        chart = page.get_by_role("group", name="Tweets over time")
        chart.focus()
        for key in ["Home", *["ArrowRight"] * 12, "Enter"]:
            page.keyboard.press(key)
        expect(chart.locator(".tip")).to_contain_text("More negative")
        chosen = page.locator(".chip.chosen").inner_text()
        page.locator(".chip.chosen").click()
        box = chart.bounding_box()
        page.mouse.move(x := box["x"] + 44 + (box["width"] - 58) * 12.5 / 32, y := box["y"] + 100)
        expect(chart.locator(".tip")).to_contain_text("More negative")
        page.mouse.click(x, y)
        expect(page.locator(".chip.chosen")).to_have_text(chosen)
        page.locator("button.headline", has_text="Positive").last.click()
        expect(page.locator(".tweet .tag:not(.positive)")).to_have_count(0)


def test_the_address_is_the_view_and_an_alert_does_not_hold_the_overview(live, browser):
    with tab(browser, f"{live.dashboard.link}#/topic?name=Zephyrnet&last=2592000", timezone_id=INDIA) as page:
        settled(page)
        settled(page, lambda: page.get_by_label("Search").fill("zephyr*"))
        head = settled(page, page.locator(".theme").first.click)
        shared, chips = page.url, page.locator(".chip.chosen").all_inner_texts()
        for action in (
            page.reload,
            page.get_by_role("button", name="All", exact=True).first.click,
            page.go_back,
        ):
            assert settled(page, action) == head and page.locator(".chip.chosen").all_inner_texts() == chips
            expect(page.get_by_label("Search")).to_have_value("zephyr*")
        assert page.url == shared
        settled(page, page.locator(".marks a").first.click)
        expect(page.get_by_label("Search")).to_have_value("")
        expect(page.get_by_text("This is a past period")).to_be_visible()
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_role("button", name="30 days")).to_have_attribute("aria-pressed", "true")
        page.goto(f"{live.dashboard.address}#/topic?name=Zephyrnet&start=-5&end=1e99&from=x&label=y&step=z")
        assert numbers(settled(page)) == [sum(live.dashboard.counts()["Zephyrnet"][:4])]
    assert "Expected" not in json.loads(live.dashboard.request("api/overview?start=-1&end=5")[1])["error"]


def test_a_notifications_link_on_a_phone_and_a_saved_report(live, browser, tmp_path):
    alert = next(each for each in read(live.connection, "alerts") if each.kind == "more_negative")
    link = f"#/topic?name={alert.topic}&start={alert.start.timestamp():.0f}&end={alert.end.timestamp():.0f}"
    with tab(
        browser, f"{live.dashboard.link}{link}&alert={alert.kind}", timezone_id=LOS_ANGELES, **PHONE
    ) as page:
        expect(page.locator(".tweet").first).to_be_in_viewport()
        head, rows = settled(page), export(page)[1]
        total = page.locator(".headline .value").first.inner_text()
        chosen = page.locator(".chip.chosen").inner_text()
        settled(page, lambda: page.touchscreen.tap(*bar(page, 0.2)))
        expect(page.locator(".chip.chosen")).not_to_have_text(chosen)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save report").tap()
        download.value.save_as(saved := tmp_path / "saved.html")
    with tab(browser, f"{saved.as_uri()}{link}&alert={alert.kind}", timezone_id=INDIA, offline=True) as page:
        assert (settled(page), export(page)[1]) == (head, rows)
        expect(page.locator(".opened .headline .value").first).to_have_text(total)


@pytest.mark.parametrize("view", ["", "topic?name=Zephyrnet", "watchlist", "review", "try"])
def test_a_phone_needs_no_sideways_scrolling(live, browser, view):
    with tab(browser, f"{live.dashboard.link}#/{view}", viewport={"width": 360, "height": 740}) as page:
        expect(page.locator(".topics, .tweet, .rows, .answers, pre").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.evaluate("document.documentElement.style.fontFamily = 'monospace'")  # wider than any phone's own
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_topic_added_in_the_page_is_followed_by_the_worker(live, browser):
    with tab(browser, live.dashboard.link + "#/watchlist") as page:
        page.get_by_role("button", name="Add a topic").click()
        page.get_by_label("Name").fill(MARKUP)
        page.get_by_label("Terms").fill("rout*")
        expect(page.locator("form .problem")).to_contain_text("query")
        page.get_by_role("button", name="A query").click()
        page.get_by_label("Query").fill("rout* NOT green")
        expect(page.locator(".count")).to_contain_text("match")
        assert all("rout" in text.lower() for text in page.locator(".tweet .text").all_inner_texts())
        page.get_by_role("button", name="Save topic").click()
        expect(page.locator(".rows")).to_contain_text(MARKUP)
        assert get_watch_list(live.connection).window_seconds == HOUR
        live.dashboard.wait_for(
            lambda: (
                post(live.connection, ["My router is useless"])
                or time.sleep(0.5)
                or live.dashboard.get("tweets", topic=MARKUP, search='"my router is useless"')["tweets"]
            )
        )
        page.get_by_role("link", name=MARKUP).click()
        page.reload()  # a list stays as it was counted, which may have been while the history was filled
        expect(page.locator(".tweet").first).to_contain_text("My router is useless")

        page.get_by_role("link", name="Watch list").click()
        page.get_by_role("button", name=f"Edit {MARKUP}").click()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Remove").click()
        expect(page.locator(".rows li")).to_have_count(5)
    assert list(get_watch_list(live.connection).topics) == list(read_watch_list(WATCH).topics)


def test_a_text_is_labelled_in_the_page_and_for_other_services(live, browser):
    with tab(browser, live.dashboard.link + "#/try") as page:
        page.get_by_label("Text to label").fill("The new router is wonderful")
        expect(page.locator(".result .tag")).to_have_text("Positive")
        expect(page.locator(".result mark.positive", has_text="wonderful")).to_be_visible()
    status, text = live.dashboard.request(
        "api/classify", {"texts": ["I hate it", "Het is vandaag echt heel mooi weer"]}
    )
    assert (status, [result["label"] for result in json.loads(text)["results"]]) == (200, ["negative", None])
    for body in (b"{", b"\xff", {}, {"text": 3}, {"txet": "hi"}, {"text": "a" * 50_001}, b"[" * 100_000):
        status, text = live.dashboard.request("api/classify", body)
        assert status == 400 and json.loads(text)["error"]
    assert live.dashboard.request("api/classify", b" " * (2 << 20))[0] == 413


def test_review_by_key_then_retrain_and_roll_back(live, browser):
    # In this trade "steezy" and "rad" are praise, and "mongo" and "waxy" are complaints.
    chance, words = (
        random.Random(0),
        {"negative": ["mongo", "waxy"], "neutral": ["due", "listed"], "positive": ["steezy", "rad"]},
    )
    things = "deck board wheel ramp rail truck bowl park shoe helmet".split()
    texts = {
        f"the {chance.choice(things)} by the {chance.choice(things)} is so {word} today": label
        for label, own in words.items()
        for word in own * 40
    }
    with tab(browser, live.dashboard.link + "#/review") as page:
        expect(page.get_by_text("Not checked against your labels yet")).to_be_visible()
        asked = {}
        for key in "123":
            asked[page.locator(".question .text").inner_text()] = LABELS[int(key) - 1]
            page.keyboard.press(key)
        given = lambda: {answer.text: answer.label for answer in read(live.connection, "feedback")}  # noqa: E731
        live.dashboard.wait_for(lambda: len(asked) == 3 and asked.items() <= given().items())

        answers = [
            {"id": f"own-{at}", "text": text, "label": label, "random": True}
            for at, (text, label) in enumerate(texts.items())
        ]
        send(
            live.connection,
            "feedback",
            [json.dumps(answer).encode() for answer in answers],
            [answer["id"].encode() for answer in answers],
        )
        page.reload()
        expect(page.get_by_text("of your labels.")).to_be_visible()
        bundled = live.worker.versions()["en"]
        page.get_by_role("button", name="Retrain").click()
        expect(page.get_by_text("is now in use")).to_be_visible(timeout=240_000)
        expect(page.locator("table", has_text="Old")).to_contain_text("Macro-F1")
        live.worker.wait_for(lambda: live.worker.versions()["en"] != bundled)
        assert (
            json.loads(live.dashboard.request("api/classify", {"text": "hi there"})[1])["model"]
            == live.worker.versions()["en"]
        )
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Roll back").click()
        expect(page.locator(".versions li", has_text="Comes with skipstream")).to_contain_text("In use")
        expect(page.locator("main")).not_to_contain_text("is now in use")
        live.worker.wait_for(lambda: live.worker.versions()["en"] == bundled)


def test_any_number_agrees_with_its_list_and_export_while_tweets_come(live, browser):
    chance, stop = random.Random(0), Event()
    texts = [text for _, text in TWEETS if "Kettlewick" in text]

    def keep_posting():
        with live.connection.producer() as producer:
            while not stop.wait(0.1):  # unlike each other, or they would be a flood
                own = f"{chance.choice(texts)} {' '.join(chance.choices(chance.choice(texts).split(), k=6))}"
                payload = {"id": str(time.time()), "text": own, "author": f"user{chance.randrange(99)}"}
                producer.send(live.connection.topic("raw"), json.dumps(payload).encode())

    address = f"{live.dashboard.link}#/topic?name=Kettlewick&last=2592000"
    with ThreadPoolExecutor() as pool, tab(browser, address, timezone_id=LOS_ANGELES) as page:
        posting = pool.submit(keep_posting)
        try:
            settled(page)
            before = settled(page, lambda: page.mouse.click(*bar(page, 1)))
            expect(page.get_by_role("button", name="Show newer")).to_be_visible()
            assert numbers(settled(page, page.get_by_role("button", name="Show newer").click)) > numbers(
                before
            )
            page.evaluate(
                "Object.defineProperty(document, 'hidden', {value: true})"
            )  # the numbers keep still
            page.wait_for_timeout(3_500)
            seen = check_random_views(page, random.Random(1), 10, ["", "coffee OR tea", "-coffee"])
        finally:
            stop.set()
        posting.result()
    assert seen == {"whole": 10}
    wait_committed(live.connection, live.worker)


def test_the_page_says_when_the_worker_or_its_own_server_has_stopped(live, browser):
    with tab(browser, live.dashboard.link + "#/?last=300") as page:
        post(live.connection, ["All is well"])
        expect(page.locator("#status")).to_contain_text("Live")
        live.worker.process.send_signal(signal.SIGSTOP)
        try:
            post(live.connection, ["Nobody reads this", "Nor this"])
            expect(page.locator("#banner")).to_contain_text(re.compile("No worker.*[23] waiting tweets"))
            expect(page.get_by_text("Nothing unusual")).to_have_count(0)
            expect(page.locator("#status")).to_contain_text("Behind")
        finally:
            live.worker.process.send_signal(signal.SIGCONT)
        page.context.set_offline(True)
        expect(page.locator("#status")).to_contain_text("Not connected")
        expect(page.locator("#banner")).to_contain_text("This page is as it was on")
    wait_committed(live.connection, live.worker)


def test_an_edited_post_shows_its_last_text_and_counts_once(live):
    def listed():
        found = live.dashboard.get("tweets", topic="Voltmere", search="gearbox")["tweets"]
        return [(tweet["text"], tweet["label"]) for tweet in found]

    first, second, last = (f"The Voltmere gearbox is {word}" for word in ("wonderful", "here", "terrible"))
    before = sum(live.dashboard.counts()["Voltmere"])
    with live.connection.producer(linger_ms=50) as producer:
        for text, headers in (first, []), (second, [EDIT_HEADER]), (last, [EDIT_HEADER]):
            payload = json.dumps({"id": "edited", "text": text}).encode()
            producer.send(live.connection.topic("raw"), payload, b"edited", headers)
        producer.flush()
    live.dashboard.wait_for(lambda: (last, "negative") in listed())
    assert (len(listed()), sum(live.dashboard.counts()["Voltmere"])) == (1, before + 1)


def test_from_a_top_author_to_the_originals_until_the_account_is_closed(live, browser):
    first, time = 1050118621198921728, "2018-10-10T20:19:24Z"
    posts = [{"author": MARKUP, "author_id": "77", "text": f"Voltmere rattles {at}"} for at in range(3)]
    posts.append({"author": "bob", "retweet_of": str(first), "text": posts[0]["text"]})
    posts.append({"author": "cat", "text": "Voltmere rattles no more"})
    payloads = [
        each | {"id": str(first + 4096 * at + at), "created_at": time} for at, each in enumerate(posts)
    ]
    send(live.connection, "raw", list(map(msgspec.json.encode, payloads)))
    live.dashboard.wait_for(lambda: live.dashboard.get("authors", topic="Voltmere")["read"] == 5)
    with tab(browser, live.dashboard.link + "#/topic?name=Voltmere&last=3600") as page:
        expect(page.locator(".author").first).to_have_text(f"{MARKUP}3 · 60%")
        page.locator(".author").first.click()
        expect(page.locator(".tweet")).to_have_count(3)
        expect(page.locator(f'.tweet a[href="https://x.com/i/status/{first}"]')).to_be_visible()
        page.locator(".chip.chosen").click()
        expect(page.locator(".tweet", has_text="rattles")).to_have_count(5)
        send(live.connection, "deletions", [msgspec.json.encode(Deletion("77", "account"))], [b"77"])
        expect(page.locator(".tweet", has_text="Voltmere rattles").filter(has_text=MARKUP)).to_have_count(0)
    live.dashboard.wait_for(lambda: len(live.dashboard.get("tweets", search="rattles")["tweets"]) == 1)
    stored = b"".join(path.read_bytes() for path in (live.folder / "dashboard").glob("*.texts/*"))
    assert stored.count(b"Voltmere rattles") == 1


def test_the_link_signs_in_and_signing_out_ends_only_that_session(live, browser):
    dashboard = live.dashboard
    with tab(browser, dashboard.link + "#/try") as ann, tab(browser, dashboard.link) as bob:
        expect(ann.get_by_role("button", name="Sign out")).to_be_visible()
        assert ann.url == dashboard.address + "#/try"
        (cookie,) = ann.context.cookies()
        copied = {"Authorization": "", "Cookie": f"{cookie['name']}={cookie['value']}"}
        assert dashboard.request("api/state", headers=copied)[0] == 200
        ann.get_by_role("button", name="Sign out").click()
        expect(ann.get_by_label("Access token")).to_be_visible()
        assert dashboard.request("api/state", headers=copied)[0] == 401
        ann.goto(dashboard.address + "?token=wrong")
        expect(ann.get_by_label("Access token")).to_be_visible()
        bob.reload()
        expect(bob.locator(".topics")).to_be_visible()


def test_other_sites_and_names_are_refused(live):
    ask = live.dashboard.request
    anyone, text = {"Authorization": ""}, {"text": "hi"}
    for path, body in ("state", None), ("tweets.csv", None), ("rollback", {}), ("watchlist", {}):
        assert ask(f"api/{path}", body, anyone)[0] == 401  # addressed to loopback, as nginx does
    assert ask("api/classify", text, anyone)[0] == 200
    for headers in {"Host": "rebound.example"}, {"X-Forwarded-For": "127.0.0.2"}:
        assert ask("api/classify", text, anyone | headers)[0] == 401
    kept = live.folder / "dashboard" / "token"
    assert (kept.read_text(), kept.stat().st_mode & 0o777) == (live.dashboard.token, 0o600)
    assert ask("api/rollback", {}, {"Origin": "https://other.example"})[0] == 403
    assert ask("api/tweets", headers={"Sec-Fetch-Site": "cross-site"})[0] == 403
    assert ask("healthz", headers={"Host": "a-pod"})[0] == 200
    for query in (
        "overview?start=5&end=1",
        "overview?start=-1&end=1e99",
        "tweets?label=x",
        "tweets?before=1%20OR%201",
        "tweets.csv?search=%28",
    ):
        assert ask(f"api/{query}")[0] == 400, query
    for arguments, cause in (
        (["--data-dir", live.folder, "--token", "short"], "SKIPSTREAM_TOKEN"),
        (["--data-dir", live.folder], "another dashboard"),
    ):
        result = skipstream("dashboard", *arguments, check=False, env=environment(live.connection))
        assert result.returncode == 1 and cause in result.stderr


def test_after_kill_9_nothing_is_lost_repeated_or_undeleted_and_a_token_guards_it(live, browser):
    connection, dashboard = live.connection, live.dashboard
    post(connection, [f"Kettlewick batch {number} is lovely" for number in range(2_000)])
    dashboard.wait_for(lambda: dashboard.get("tweets", search="batch lovely")["tweets"])
    dashboard.process.kill()
    dashboard.process.wait()
    wait_committed(connection, live.worker)
    labelled = records(connection, "labelled")
    with connection.producer() as producer:  # as a worker does that starts again
        for record in labelled[-500:]:
            producer.send(
                record.topic, record.value, record.key, record.headers, record.partition, record.timestamp
            )
        producer.flush()
    post(connection, ["Kettlewick sends the very last one"])
    id = str(len(TWEETS) - 2)
    send(connection, "deletions", [msgspec.json.encode(Deletion(id, "post"))], [id.encode()])

    token = "a long and secret token"
    with (
        Dashboard(connection, live.folder, token=token) as again,
        tab(browser, again.address + "#/topic?name=Zephyrnet&last=all") as page,
    ):
        again.headers = {}
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "skipstream=none"}):
            assert again.request("api/tweets", headers=headers)[0] == 401
        page.get_by_label("Access token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".tweet", has_text="HYPERLINK")).to_be_visible()
        expect(page.locator(".tweet", has_text="window.hacked")).to_have_count(0)
        id = str(len(TWEETS) - 1)
        send(connection, "deletions", [msgspec.json.encode(Deletion(id, "post"))], [id.encode()])
        expect(page.locator(".tweet", has_text="HYPERLINK")).to_have_count(0)
        again.headers = {"Authorization": f"Bearer {token}"}
        again.wait_for(lambda: again.get("tweets", search='"very last one"')["tweets"])
        posts = {
            each.value for each in labelled if EDIT_HEADER not in each.headers
        }  # a paused worker repeats
        assert sum(again.counts()["all"]) == len(posts) + 1
        assert token not in again.log.read_text()
