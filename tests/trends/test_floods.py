import random
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from msgspec.structs import replace

from skipstream.core.batch import batch_of
from skipstream.core.files import FileOptions, read_tweets
from skipstream.core.model import bundled_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.report.loading import load
from skipstream.core.report.store import ARRIVING, FLOOD_KEYS, Store
from skipstream.core.search.watchlist import WatchList
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.trends import tracker
from skipstream.core.trends.flood_keys import flood_keys
from skipstream.core.trends.floods import Floods, mentions_of
from skipstream.core.tweet import Tweet
from tests.support import DATA
from tests.trends.pipeline import WATCH, Pipeline

COUNTS = ("negative", "neutral", "positive", "skipped", "flood")
SPAM = "@user{0} WIN free tea for a year{1} just follow us and share #win{0} x{0}z https://t.co/{0}"


def keys_of(tweets, seconds=1_800):
    millis = np.broadcast_to(np.array(seconds, np.int64) * 1000, len(tweets))
    return flood_keys(batch_of(tweets), scan(pack([tweet.text for tweet in tweets])), millis)


def flooded(tweets, seconds=1_800):
    return len(Floods(8_192).add(mentions_of(keys_of(tweets, seconds), 0, 0, 0)))


def own_words(number):
    return "tea " + "".join(chr(97 + int(digit)) for digit in str(number))


@pytest.mark.parametrize(
    ("count", "tweet", "is_flood"),
    [
        (15, lambda n: Tweet("1", own_words(n), author="ann"), True),
        (14, lambda n: Tweet("1", own_words(n), author="ann"), False),
        (60, lambda n: Tweet("1", own_words(n), retweet=True, author="ann"), True),
        (59, lambda n: Tweet("1", own_words(n), retweet=True, author="ann"), False),
        (20, lambda n: Tweet("1", SPAM.format(n, "!😀"[n % 2] * n)), True),
        (19, lambda n: Tweet("1", SPAM.format(n, ""), author=f"user{n}"), False),
        (300, lambda n: Tweet("1", SPAM.format(1, ""), retweet=True, author=f"user{n}"), False),
        (300, lambda n: Tweet("1", "RT " + SPAM.format(1, "")), False),
        (300, lambda n: Tweet("1", "@Tea thank you so much!", author=f"user{n}"), False),
        (300, lambda n: Tweet("1", own_words(n), author=[None, "", "[deleted]", "Anonymous"][n % 4]), False),
        (300, lambda n: Tweet("1", "gm", created_at=f"{1990 + n}-01-01T10:00:00Z", author="ann"), False),
    ],
)
def test_what_is_a_flood(count, tweet, is_flood):
    assert flooded([tweet(number) for number in range(count)]) == count * is_flood


def test_a_drip_is_a_flood_from_its_first_post_to_its_last():
    posts = [Tweet("1", own_words(number), author="ann") for number in range(200)]
    assert flooded(posts, 3_000 + 120 * np.arange(200)) == 200
    assert flooded(posts, 3_000 + 300 * np.arange(200)) == 0


@pytest.mark.skipif(not DATA.exists(), reason="needs the shared data")
def test_nobody_in_a_captured_election_night_is_a_flood():
    tweets = list(chain(*read_tweets([DATA / "payloads" / "v1-stream.jsonl.gz"], FileOptions())))
    assert (len(tweets), flooded(tweets)) == (2_000, 0)


def test_a_flood_that_outlasts_the_memory_is_still_found_once():
    floods, found, pages = Floods(256), [], {}
    for first in range(0, 3_000, 50):
        posts = [Tweet("1", "gm", author="bot" if n % 3 else f"user{n}") for n in range(first, first + 50)]
        found += floods.add(mentions_of(keys_of(posts), 0, np.arange(first, first + 50), 0))["place"].tolist()
        pages |= floods.unsaved()
        floods = Floods(256, floods.size, pages.get)
    assert sorted(found) == [number for number in range(3_000) if number % 3]


def stream(chance):
    """Each post's second, text, author and label, and the counts that a plain reading of the rule gives."""
    posts = [(chance.uniform(1_800, 12_000), own_words(n), f"user{n % 90}") for n in range(300)]
    for bot in range(14):
        start, seconds = chance.uniform(1_800, 9_000), chance.choice([30, 2_000, 5_000])
        for _ in range(chance.randint(10, 40)):
            text = "win free tea for a year from us " + "abcdefghijklmn"[bot] + f" {len(posts)}"
            text = text if bot % 2 else own_words(len(posts))[chance.choice([0, 0, 4]) :]
            posts.append((start + chance.uniform(0, seconds), text, None if bot % 2 else f"bot{bot}"))
    posts, expected = [(*post, chance.randrange(-1, 3)) for post in sorted(posts)], Counter()
    for topic in ("all", "tea"):
        own = [post for post in posts if topic == "all" or "tea " in post[1]]
        sizes = Counter((author or text[:33], second // 1_800) for second, text, author, _ in own)
        for second, text, author, label in own:
            before, during, after = (
                sizes[author or text[:33], second // 1_800 + step] for step in (-1, 0, 1)
            )
            is_flood = during + max(before, after) >= (15 if author else 20)
            expected[topic, second // 60 * 60, "flood" if is_flood else COUNTS[label % 4]] += 1
    return posts, expected


def published(pipeline):
    pipeline.idle(80)
    pipeline.checkpoint()
    latest = {(trend.topic, trend.start.timestamp()): trend for trend in pipeline.trends}
    assert all(trend.tweets == sum(getattr(trend, name) for name in COUNTS) for trend in latest.values())
    return +Counter({(*key, name): getattr(own, name) for key, own in latest.items() for name in COUNTS})


def stored(store):
    query = f"SELECT topic, time // 60 * 60, [{', '.join(f'sum({name})' for name in COUNTS)}] FROM seconds"
    rows = store.rows(query + " GROUP BY ALL")
    return +Counter({(*row[:2], name): n for row in rows for name, n in zip(COUNTS, row[2], strict=True)})


@pytest.mark.parametrize("seed", range(4))
def test_the_trends_have_exactly_the_floods_of_the_rule_through_crashes(seed, monkeypatch):
    monkeypatch.setattr(tracker, "CAPACITY", 8_192)
    chance, pipeline = random.Random(seed), Pipeline(partitions=3)
    posts, expected = stream(chance)
    pipeline.authors = {text: author for _, text, author, _ in posts}
    partitions, handled, committed = [[], [], []], [0] * 3, [0] * 3
    for second, text, _, label in posts:
        (own := chance.choice(partitions)).append((len(own), second, text, label))
    while behind := [p for p in range(3) if handled[p] < len(partitions[p])]:
        partition = chance.choice(behind)
        batch = partitions[partition][handled[partition] :][: chance.randint(1, 20)]
        pipeline.digest(batch, partition)
        handled[partition] += len(batch)
        if chance.random() < 0.5:
            committed[partition] = handled[partition]
        if chance.random() < 0.2:
            handled[partition] = committed[partition]
        if chance.random() < 0.6:
            pipeline.checkpoint(crash=chance if chance.random() < 0.4 else None)
    assert published(pipeline) == expected
    assert any(trend.revised and trend.flood for trend in pipeline.trends)


def test_the_store_has_the_same_floods_in_any_order_and_lists_them(tmp_path):
    chance, rows = random.Random(0), []
    posts, expected = stream(chance)
    for second, text, author, label in posts:
        (keys,) = keys_of([Tweet("1", text, author=author)], second).tolist()
        own = {"id": text, "text": text, "label": label % 4, "topics": ["tea"] * ("tea " in text)}
        rows.append(
            own | {"millis": int(second * 1000), "deleted": False} | dict(zip(FLOOD_KEYS, keys, strict=True))
        )
    chance.shuffle(rows)
    for first in range(0, len(rows), 250):
        with closing(Store(tmp_path / "store")) as store:
            with pytest.raises(KeyboardInterrupt), store.transaction():
                store.add(pa.Table.from_pylist(rows[first : first + 100], ARRIVING))
                raise KeyboardInterrupt
            with store.transaction():
                store.add(pa.Table.from_pylist(rows[max(0, first - 30) : first + 250], ARRIVING))
            counts = stored(store)
            listed = store.rows(
                "SELECT count_if(flood_in_all), count_if(flood AND topic = 'tea') FROM tweets"
            )
            quarters = dict(store.rows("SELECT topic, sum(flood) FROM quarters GROUP BY topic"))
    assert counts == expected
    floods = [
        sum(n for key, n in expected.items() if key[::2] == (topic, "flood")) for topic in ("all", "tea")
    ]
    assert list(listed[0]) == [quarters["all"], quarters["tea"]] == floods


def loaded(path):
    with closing(Store(None)) as store:
        load(store, [path], FileOptions(), bundled_model(), WatchList())
        return stored(store)


def test_one_bot_raises_nothing_and_has_the_same_figures_in_a_file_and_in_the_trends():
    path, pipeline = Path(__file__).with_name("one-bot.csv"), Pipeline(WatchList(), now=1_709_600_000)
    tweets = list(chain(*read_tweets([path], FileOptions(needs_time=True))))
    for offset, (tweet, label) in enumerate(
        zip(tweets, label_tweets(bundled_model(), tweets).labels, strict=True)
    ):
        pipeline.authors[tweet.text] = tweet.author
        second = datetime.fromisoformat(tweet.created_at).replace(tzinfo=UTC).timestamp()
        pipeline.digest([(offset, second, tweet.text, label)])
        pipeline.checkpoint()
    counts = published(pipeline)
    totals = [sum(count for key, count in counts.items() if key[2] == name) for name in COUNTS]
    assert (totals, pipeline.raised(), loaded(path)) == ([60, 120, 120, 0, 100], [], counts)


def test_a_persons_own_archive_is_no_flood(tmp_path):
    rows = [f"ann,2024-03-04T10:{minute:02}:00,{own_words(minute)}\n" for minute in range(60)]
    (path := tmp_path / "archive.csv").write_text("author,created_at,text\n" + "".join(rows))
    assert [key for key in loaded(path) if key[2] == "flood"] == []


@pytest.mark.parametrize(("accounts", "raised"), [(1, []), (300, [("tea", "more_negative")])])
def test_it_takes_many_people_to_raise_an_alert_and_a_flood_is_not_blamed_for_it(accounts, raised):
    pipeline, complaints = Pipeline(), [f"{own_words(number)} has mould" for number in range(300)]
    pipeline.authors = {text: f"user{number % accounts}" for number, text in enumerate(complaints)}
    usual = (["lovely tea"] * 24, 2), (["weak tea"] * 6, 0)
    for _ in range(10):
        pipeline.live(*usual)
    pipeline.live(*usual, (complaints, 0), ([SPAM.format(number, "") for number in range(300)], 0))
    pipeline.live(*usual)
    assert pipeline.raised() == raised
    for alert in pipeline.alerts:
        assert alert.terms == ["mould"] and all("mould" in example.text for example in alert.examples)


@pytest.mark.parametrize(("accounts", "raised"), [(1, []), (60, [("tea", "more_negative")])])
def test_the_start_of_a_drip_raises_nothing_in_a_quiet_topic(accounts, raised):
    pipeline = Pipeline(replace(WATCH, window_seconds=3_600, sensitivity="high"), now=10**7)
    pipeline.authors = {own_words(number): f"user{number % accounts}" for number in range(28)}
    for hour in range(100):
        pipeline.send(3_600 * hour + 2_000, ["lovely tea"] * 10, 2)
        if hour in (96, 97):
            pipeline.send(3_600 * 96 + 3_000 + 900 * (hour - 96), list(pipeline.authors)[hour % 2 :: 2], 0)
        pipeline.checkpoint()
    assert pipeline.raised() == raised
