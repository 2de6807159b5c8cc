import csv
import io
import random
from collections import Counter
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.labels import LABELS
from skipstream.core.report import authors, figures, text_files, tweets
from skipstream.core.report import store as storing
from skipstream.core.report.links import post_url
from skipstream.core.report.periods import DAY, HOUR, LAST_SECOND, cut, step_for
from skipstream.core.report.store import ARRIVING, Answer, Store
from skipstream.core.report.tweets import Selection
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.tweet import Deletion
from tests.dashboard.week import START


def row(id, second=0, topics=("Ford",), label=0, text="brakes failed", **more):
    millis = round(1000 * (START + second))
    own = {"id": str(id), "text": text, "label": label, "topics": list(topics)}
    return {"millis": millis, "confidence": 0.5, "deleted": False} | own | more


def add(store, rows):
    with store.transaction():
        store.add(pa.Table.from_pylist(rows, ARRIVING))


def totals(store):
    return {name: counts[0, :4].tolist() for name, counts in figures.series(store, [0, LAST_SECOND]).items()}


def listed(store, **selection):
    ids, before = [], ""
    while before is not None:
        page = tweets.page(store, Selection(**selection, before=before))
        ids, before = ids + [tweet["id"] for tweet in page["tweets"]], page["next"]
    return ids


@pytest.fixture
def store():
    with closing(Store(None)) as store:
        yield store


def test_any_range_has_the_counts_and_tweets_that_a_plain_loop_finds(store, monkeypatch):
    monkeypatch.setattr(storing, "SETTLED_AT_ONCE", 700)
    monkeypatch.setattr(tweets, "_STRETCH", 100)
    chance, names = random.Random(0), ["Ford", "O'Neil; --", "Kia"]
    rows = [
        row(
            id,
            chance.randrange(200) * 37,
            chance.sample(names, chance.randrange(3)),
            chance.randrange(4),
            chance.choice(["a car", "a van"]),
        )
        for id in range(2_000)
    ]
    for each in rows[::2]:  # the others are as older workers wrote them
        each["toward"] = [chance.randrange(3) if each["label"] < 3 else 3 for _ in each["topics"]]
    for first in range(0, len(rows), 250):
        add(store, rows[max(0, first - 40) : first + 250])  # with some repeated, as after a worker's crash
    for _ in range(12):
        start, end = sorted(START + second for second in chance.sample(range(-100, 7_500), 2))
        period, name = cut(start, end, chance.choice([60, 900, HOUR])), chance.choice(["all", *names])
        own = [r for r in rows if name in ("all", *r["topics"]) and start <= r["millis"] // 1000 < end]
        own = [
            r | {"label": dict(zip(r["topics"], r.get("toward", ()), strict=False)).get(name, r["label"])}
            for r in own
        ]
        for (low, high), counts in zip(
            pairwise(period.edges), figures.series(store, period.edges)[name], strict=True
        ):
            expected = Counter(r["label"] for r in own if low <= r["millis"] // 1000 < high)
            assert counts.tolist() == [expected[label] for label in range(5)]
        found = listed(store, topic=name, start=start, end=end, label="neutral", search="van*")
        assert sorted(found) == sorted(r["id"] for r in own if r["label"] == 1 and r["text"] == "a van")
        times = [rows[int(id)]["millis"] for id in found]
        assert times == sorted(times, reverse=True)


def test_a_topic_lists_exports_and_corrects_the_label_toward_it(store):
    def seen(topic):
        (tweet,) = tweets.page(store, Selection(topic))["tweets"]
        (exported,) = csv.DictReader(io.StringIO(b"".join(tweets.as_csv(store, Selection(topic))).decode()))
        assert (
            exported["label"]
            == tweet["label"]
            == LABELS[tweets.sample(store, Selection(topic), 9)["label"][0].as_py()]
        )
        assert authors.top_authors(store, Selection(topic))["authors"][0]["counts"][
            LABELS.index(tweet["label"])
        ]
        return tweet["label"], tweet["confidence"], tweet["corrected"]

    add(store, [row(1, 0, ["Ford", "Kia"], 2, toward=[0, 2], author="ann")])
    assert totals(store) == {"all": [0, 0, 1, 0], "Ford": [1, 0, 0, 0], "Kia": [0, 0, 1, 0]}
    store.correct([Answer("1", "brakes failed", "Kia", label, False) for label in (0, 1)], START)
    assert [seen(topic) for topic in ("all", "Ford", "Kia")] == [
        ("positive", 0.5, None),
        ("negative", None, None),
        ("positive", 0.5, "neutral"),
    ]
    store.correct([Answer("1", "brakes failed", "Kia", None, False)], START)
    store.edit(pa.Table.from_pylist([row(1, 0, ["Kia"], 1, toward=[0])], ARRIVING))
    assert [seen("Ford"), seen("Kia")] == [("neutral", 0.5, None), ("negative", None, None)]


def test_a_random_label_outlives_corrections_skips_and_take_backs(store):
    add(store, [row(1)])
    answers = [(2, True, "ann"), (None, True, "bob"), (1, False, ""), (None, False, "")]
    shown = []
    for second, answer in enumerate(answers):
        store.correct([Answer("1", "brakes failed", "Ford", *answer)], START + second)
        (tweet,) = tweets.page(store, Selection("Ford"))["tweets"]
        shown.append(tweet["corrected"])
        assert tweet["reviewed"] == "positive"
        assert store.rows("SELECT topic, label FROM random_labels") == [("Ford", 2)]
    assert shown == [None, None, "neutral", None]


def test_a_tweet_sent_twice_counts_twice_and_one_written_again_once(store):
    add(store, [row(1, origin="0 7"), row(1, origin="0 8"), row(1, origin="0 8")])
    add(store, [row(1, origin="0 7")])
    assert totals(store)["Ford"] == [2, 0, 0, 0]


def test_unwatched_tweets_are_all_counted_and_only_sampled(store, monkeypatch):
    monkeypatch.setattr(storing, "SAMPLE", 100)
    add(store, [row(id) | {"topics": ["Ford"] if id < 50 else None} for id in range(5_000)])
    assert totals(store) == {"all": [5_000, 0, 0, 0], "Ford": [50, 0, 0, 0]}
    assert len(listed(store, topic="Ford")) == 50
    assert 100 < len(listed(store)) < 200


def test_deleted_posts_and_closed_accounts_leave_only_their_counts(store):
    closed, other = "at://did:plc:ann/app.bsky.feed.post/1", "at://did:plc:anne/app.bsky.feed.post/1"
    add(store, [row(1, topics=["Ford", "Kia"]), row(2), row(closed), row(other), row(3, deleted=True)])
    store.delete([Deletion("1", "post"), Deletion("did:plc:ann", "account")])
    assert (sorted(listed(store)), listed(store, topic="Kia")) == (["2", other], [])
    assert totals(store)["Ford"] == [5, 0, 0, 0]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_text_that_is_deleted_edited_or_old_is_off_the_disk_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "FILE_BYTES", 700)
    monkeypatch.setattr(storing, "SETTLED_AT_ONCE", 100)
    chance, kept, gone = random.Random(0), {}, []

    def text():
        return chance.randbytes(8).hex() + chance.choice(["", "\n\0", " é😀" * 20, "long " * 300])

    with closing(Store(tmp_path / "store.duckdb")) as store:
        for turn in range(6):
            new = [
                row(f"{turn}-{n}", turn * DAY, ["Ford", "Kia"][: n % 3], text=text(), author_id=str(n % 20))
                for n in range(60)
            ]
            for retweet in new[50:]:
                original = chance.choice(new[:50])
                retweet |= {"retweet_of": original["id"], "text": original["text"], "author_id": "fan"}
            add(store, new)
            kept |= {each["id"]: each for each in new}
            posts = chance.sample([each["id"] for each in new[:50]], 8)
            posts += [id for id, each in kept.items() if each["author_id"] == str(turn)]
            shared = {each.get("retweet_of") for each in new}
            edited = [each for each in new[:50] if each["id"] not in shared][:3]
            gone += [each["text"] for each in edited]
            for each in edited:
                each["text"] = text()
            with store.transaction():
                store.edit(pa.Table.from_pylist(edited, ARRIVING))
                store.delete([Deletion(str(turn), "account"), *(Deletion(id, "post") for id in posts[:8])])
            store.prune(oldest := START + (turn - 2) * DAY, 10**9)
            for id, each in list(kept.items()):
                if id in posts or each.get("retweet_of") in posts or each["millis"] < 1000 * oldest:
                    gone.append(kept.pop(id)["text"])
            stored = on_disk(tmp_path)
            assert [text for text in gone if text[:16].encode() in stored] == []
            assert all(each["text"].encode() in stored for each in kept.values())
            found = tweets.latest(store, 1_000, 10**9).to_pylist()
            assert {each["id"]: each["text"] for each in found} == {id: r["text"] for id, r in kept.items()}


def test_a_transaction_that_never_ends_leaves_no_text_behind(tmp_path):
    with closing(Store(tmp_path / "store.duckdb")) as store:
        add(store, [row(1, text=""), row(2, text="to be deleted")])
        with pytest.raises(KeyboardInterrupt), store.transaction():
            store.add(pa.Table.from_pylist([row(3, text="never committed")], ARRIVING))
            store.delete([Deletion("2", "post")])
            raise KeyboardInterrupt
    with closing(Store(tmp_path / "store.duckdb")) as store:
        assert b"to be deleted" not in on_disk(tmp_path) and b"never committed" not in on_disk(tmp_path)
        add(store, [row(4, 1)])
        assert listed(store) == ["4", "1"]


def test_long_posts_are_read_a_few_at_a_time_and_none_is_missed(store, monkeypatch):
    monkeypatch.setattr(storing, "_TEXT_AT_ONCE", 10_000)
    add(store, [row(id, id, text=("van " if id % 3 else "car ") * 500) for id in range(200)])
    assert max(len(rows) for rows, _ in tweets.stretches(store, Selection(), 8_192)) <= 6
    assert listed(store, search="car") == [str(id) for id in range(198, -1, -3)]
    assert len(tweets.latest(store, 100, 20_000)) == 10


@pytest.mark.parametrize("grouped", [10_000, 300])
def test_a_top_authors_count_list_and_export_agree(store, monkeypatch, grouped):
    monkeypatch.setattr(authors, "_GROUPED", grouped)
    names = ["=ann"] * 90 + ["bob"] * 60 + [None] * 100 + [f"user{number}" for number in range(500)]
    add(store, [row(id, id, ["Kia", "Ford"], id % 3, author=name) for id, name in enumerate(names)])
    top = authors.top_authors(store, Selection("Ford"))
    assert (top["read"], top["sampled"], len(top["authors"])) == (650, grouped < 650, 10)
    assert [(each["author"], each["counts"]) for each in top["authors"][:2]] == [
        ("=ann", [30, 30, 30, 0]),
        ("bob", [20, 20, 20, 0]),
    ]
    assert len(listed(store, topic="Ford", author="=ann")) == 90
    exported = b"".join(tweets.as_csv(store, Selection("Ford", author="=ann"))).decode("utf-8-sig")
    assert [each["author"] for each in csv.DictReader(io.StringIO(exported))] == ["'=ann"] * 90


@pytest.mark.parametrize(
    ("id", "url"),
    [
        ("1050118621198921728", "https://x.com/i/status/1050118621198921728"),
        ("1050118621198920000", None),  # as Excel saves it
        ("1050118621198921700", None),  # as JavaScript does
        ("100873191994163200", None),  # Mastodon's number for that time
        ("17", None),
        ("https://toot.example/users/ann/statuses/1008", "https://toot.example/users/ann/statuses/1008"),
        ("https://toot.example/@ann/1008", "https://toot.example/@ann/1008"),
        ("http://toot.example/@ann/1008", None),
        ("https://x.com@toot.example/@ann/1008", None),
        ("https://shop.example/buy", None),
        ("javascript:alert(1)", None),
        ("at://did:plc:ann/app.bsky.feed.post/../../x", None),
    ],
)
def test_a_link_is_given_only_where_it_is_sure(id, url):
    assert post_url(id, 1_539_202_764) == url


def test_an_old_post_that_arrives_today_keeps_its_link(store):
    add(store, [row("1050118621198921728", created_at="2018-10-10T20:19:24Z"), row("1050118621198921729")])
    assert [bool(tweet["url"]) for tweet in tweets.page(store, Selection())["tweets"]] == [False, True]


def test_the_period_before_is_given_only_where_it_can_be_compared(store):
    add(store, [row(second, second, ["Ford", "Kia", *["Late"] * (second > 400)]) for second in range(1_200)])
    topics = {name: Topic([name]) for name in ("Ford", "Kia", "Late")}
    store.note_changes(WatchList(topics), START)
    store.note_changes(WatchList(topics | {"Kia": Topic(["kia", "ev6"])}), START + 700)
    ford, kia, late = figures.figures(store, cut(START + 600, START + 1_200, 10), list(topics))
    assert (ford.before, ford.changed) == ([600, 0, 0, 0, 0], [])
    assert (kia.before, kia.changed, late.before) == (None, [START + 700], None)


def test_age_drops_everything_and_size_only_the_oldest_tweets(tmp_path):
    chance = random.Random(0)
    with closing(Store(tmp_path / "store")) as store:
        add(
            store,
            [row("old", -3 * DAY), *(row(id, id, text=chance.randbytes(500).hex()) for id in range(20_000))],
        )
        assert store.size() > 10_000_000
        store.prune(START - DAY, 10_000_000)
        assert len(on_disk(tmp_path)) == store.size() <= 10_000_000
        assert totals(store)["Ford"] == [20_000, 0, 0, 0]
        (ford,) = figures.figures(store, cut(START + 9_000, START + 16_000, 900), ["Ford"])
        assert ford.before == [7_000, 0, 0, 0, 0]
        kept = sorted(int(id) for (id,) in store.rows("SELECT id FROM tweets"))
        assert len(kept) > 1_000
        assert kept == list(range(20_000 - len(kept), 20_000))


def test_a_store_of_another_format_or_stream_is_refused(tmp_path):
    path = tmp_path / "tweets.duckdb"
    Store(path, "tweets.labelled").close()
    with pytest.raises(SkipstreamError, match=r"holds the tweets of tweets\.labelled"):
        Store(path, "other.labelled")
    Store(newer := tmp_path / "newer").close()
    with duckdb.connect(newer) as database:
        database.execute("UPDATE store SET format = 3")
    with pytest.raises(SkipstreamError, match="has format 3: upgrade"):
        Store(newer)
    (junk := tmp_path / "junk").write_text("not a database" * 1_000)
    with pytest.raises(SkipstreamError, match="cannot open"):
        Store(junk)


@pytest.mark.parametrize("name", ["America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "UTC"])
def test_steps_start_on_the_viewers_own_hours_and_days(name):
    zone, chance = ZoneInfo(name), random.Random(name)
    for _ in range(40):
        start = START + chance.randrange(40 * DAY)  # clocks change in March and April
        end = start + round(10 ** chance.uniform(0, 8))
        period = cut(start, end, step_for(end - start), zone)
        assert period.edges == sorted({*period.edges}) and len(period.edges) <= 103
        assert all(high - low <= period.step + HOUR for low, high in pairwise(period.edges))
        for edge in period.edges[1:-1]:
            local = datetime.fromtimestamp(edge, zone)
            assert period.step < HOUR or (local.hour * HOUR + local.minute * 60) % min(period.step, DAY) == 0
