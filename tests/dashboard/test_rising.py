"""What is rising: among real tweets, and in Chromium."""

import json
import random
import time

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from skipstream.core import load_model
from skipstream.core.batch import batch_of
from skipstream.core.report.rising import rising_in
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.tweet import Tweet
from skipstream.streams.kafka.watchlist import get_watch_list
from tests.dashboard.running import Dashboard, chromium, tab
from tests.dashboard.week import START, scenes, write_csv
from tests.streams.cluster import new_connection
from tests.support import skipstream


@pytest.fixture(scope="module")
def real(data):
    """Texts by their topic."""
    lines = (data / "toward" / "twitter-2016train-CE.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t")[1::2] for line in lines]


def risen(real, extra=(), topics=(), seed=0):
    """The phrases that rise when `extra` posts join the last quarter of a steady stream."""
    steady = [Tweet("1", text) for topic, text in real if "amazon" not in topic]
    random.Random(seed).shuffle(steady)
    parts = [], steady[:1400], steady[1400:4200], [*steady[4200:], *extra]
    samples = [pa.Table.from_batches([batch_of(part)]) for part in parts]
    return [rise.phrase for rise in rising_in(samples, WatchList(dict(topics)))[0]]


@pytest.mark.parametrize("seed", range(5))
def test_nothing_rises_in_steady_real_text(real, seed):
    assert risen(real, seed=seed) == []


def test_a_new_story_rises_once_until_a_topic_watches_it(real):
    story = [Tweet("1", text) for topic, text in real if topic == "amazon prime day"]
    assert risen(real, story) == ["prime day"]
    assert risen(real, story, {"Amazon": Topic(["amazon"])}) == []


def test_many_people_make_a_hashtag_rise_but_not_one_account_or_one_text(real):
    texts = [f"{text} #BigSale" for topic, text in real if topic == "amazon prime day"]
    assert risen(real, [Tweet("1", text, author=str(at)) for at, text in enumerate(texts)]) == ["#bigsale"]
    assert risen(real, [Tweet("1", text, author="bot") for text in texts]) == []
    assert risen(real, [Tweet("1", f"RT @a{at}: {texts[0]} {at}", author=str(at)) for at in range(300)]) == []


def hour(start):
    """Times and texts. A hashtag is in every tenth post of the last quarter."""
    chance, words = random.Random(0), " ".join(scenes()["everyday"]).replace("#", "").split()
    return [
        (start + at * 3, " ".join(chance.sample(words, 8)) + " #SnowDay" * (at > 900 and at % 10 == 0))
        for at in range(1200)
    ]


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def test_a_report_lists_it_and_its_posts(browser, tmp_path):
    file, out = write_csv(tmp_path / "hour.csv", hour(START)), tmp_path / "out.html"
    (rise,) = json.loads(skipstream("report", file, "--json", "--out", out).stdout)["rising"]["phrases"]
    assert (rise["phrase"], round(rise["share"], 2), rise["before"]) == ("#snowday", 0.1, 0)
    with tab(browser, out.as_uri()) as page:
        expect(page.locator(".rising li")).to_contain_text("10% of tweets, up from none")
        expect(page.locator(".rising button")).to_have_count(0)
        page.get_by_role("link", name="#snowday").click()
        expect(page.locator(".opened .tweet")).to_have_count(29)


def test_one_click_watches_it(browser, kafka, tmp_path):
    connection, model = new_connection(kafka, partitions=1), load_model().version
    with connection.producer(linger_ms=5) as producer:
        for at, (second, text) in enumerate(hour(int(time.time()) - 3_600)):
            post = {"id": str(at), "text": text, "label": "neutral", "confidence": 0.5, "model": model}
            producer.send(connection.topic("labelled"), json.dumps(post).encode(), timestamp_ms=second * 1000)
        producer.flush()
    with Dashboard(connection, tmp_path) as dashboard:
        dashboard.wait_for(lambda: sum(dashboard.counts()["all"]) == 1200)
        with tab(browser, dashboard.link) as page:
            expect(page.locator(".rising li")).to_have_count(1)
            page.get_by_role("button", name="Watch #snowday").click()
            expect(page.locator("table.topics")).to_contain_text("#snowday")
            expect(page.locator(".rising")).to_contain_text("Nothing is rising")
    assert get_watch_list(connection).topics == {"#snowday": Topic(query="#snowday")}
