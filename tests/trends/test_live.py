"""Real workers, through changes of watch list, odd timestamps, a backlog and silence."""

import csv
import json
import random
import subprocess
import time
from collections import Counter
from datetime import datetime
from itertools import product
from operator import itemgetter
from pathlib import Path

import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.search.watchlist import Topic, WatchList, read_watch_list
from skipstream.streams.demo.closing import close_windows
from skipstream.streams.kafka.watchlist import LIST, get_watch_list, offer_file, set_watch_list
from skipstream.streams.models.corrections import correct
from skipstream.streams.models.registry import Registry
from skipstream.streams.schemas import EDIT_HEADER
from tests.benchmarks import trends_backlog
from tests.streams.cluster import environment, records, send, wait_until
from tests.streams.workers import Worker, wait_committed, wait_shared
from tests.support import SKIPSTREAM

TEA, CAKE = '[topics.Tea]\nterms = ["tea"]\n', '[topics."Gâteau"]\nquery = "cake* NOT walk"\n'
QUICK = "window_seconds = 1\ngrace_seconds = 1\n"
TWEET = b'{"id": "1", "text": "I love tea and cakes"}'


def values(connection, name):
    return [json.loads(record.value) for record in records(connection, name)]


def start_of(event):
    return int(datetime.fromisoformat(event["start"]).timestamp())


def test_the_commands_set_show_and_clear_the_list(connection, tmp_path):
    def watchlist(*arguments):
        command = [*SKIPSTREAM, "watchlist", *arguments]
        return subprocess.run(command, env=environment(connection), capture_output=True)

    given, shown = tmp_path / "given.toml", tmp_path / "shown.toml"
    given.write_text(QUICK + TEA + CAKE)
    assert watchlist("set", given).returncode == 0
    shown.write_bytes(watchlist("show").stdout)
    assert read_watch_list(shown) == read_watch_list(given)
    assert watchlist("clear").returncode == 0
    assert b"no watch list" in watchlist("show").stderr


def test_an_edit_is_labelled_and_its_post_counts_once(connection, tmp_path):
    set_watch_list(connection, WatchList({"Tea": Topic(["tea"])}))
    with connection.producer(linger_ms=50) as producer:
        for headers in [], [EDIT_HEADER], [("skipstream-else", b"1")], [EDIT_HEADER]:
            producer.send(connection.topic("raw"), TWEET, b"1", headers)
        producer.flush()

    def counted():
        return sum(trend["tweets"] for trend in values(connection, "trends") if trend["topic"] == "Tea")

    with Worker(connection, tmp_path) as worker:
        close_windows(connection)
        worker.wait_for(lambda: counted() >= 2)
        wait_committed(connection, worker)
    assert (counted(), len(records(connection, "labelled"))) == (2, 4)


def test_a_restart_keeps_an_edited_list_until_the_file_changes(connection, tmp_path):
    path, edited = tmp_path / "watch.toml", WatchList({"Jam": Topic(["jam"])})
    path.write_text(TEA)
    offer_file(connection, path)
    assert get_watch_list(connection) == read_watch_list(path)
    set_watch_list(connection, edited)
    path.write_text("# only a comment is new\n" + TEA)
    offer_file(connection, path)
    assert get_watch_list(connection) == edited
    path.write_text(CAKE)
    offer_file(connection, path)
    assert get_watch_list(connection) == read_watch_list(path)


def test_the_longest_list_fits_and_a_bad_one_is_refused(connection):
    chance = random.Random(0)
    longest = WatchList({f"t{n}": Topic([chance.randbytes(98).hex() for _ in range(5)]) for n in range(1000)})
    set_watch_list(connection, longest)
    with pytest.raises(SkipstreamError, match="window_seconds"):
        set_watch_list(connection, WatchList(window_seconds=0))
    assert get_watch_list(connection) == longest


def test_workers_follow_one_list_and_every_whole_trend_is_right(connection, tmp_path):
    def send_until(topics):
        """Until the last labelled record of both partitions has them, and a little longer."""
        agreed = 0
        while agreed < 8:
            for partition in (0, 1):
                send(connection, "raw", [TWEET] * 20, partition=partition)
            last = {record.partition: json.loads(record.value) for record in records(connection, "labelled")}
            agreed += [tweet.get("topics") for tweet in last.values()] == [topics] * 2
            assert all(worker.process.poll() is None for worker in workers), workers[0].log + workers[1].log

    def set_list(text):
        (tmp_path / "watch.toml").write_text(QUICK.replace("1", "2") + text)
        set_watch_list(connection, read_watch_list(tmp_path / "watch.toml"))

    with Worker(connection, tmp_path) as first, Worker(connection, tmp_path) as second:
        wait_shared(workers := [first, second], 2)
        send_until(None)
        assert not records(connection, "digests") and not records(connection, "windows")
        set_list(TEA)
        send_until(["Tea"])
        set_list(TEA + CAKE)
        send_until(["Tea", "Gâteau"])
        send(connection, "watchlist", [b"not a list"], [LIST])
        first.wait_for(lambda: "the last good one stays in force" in first.log)
        send_until(["Tea", "Gâteau"])
        close_windows(connection)
        sent = Counter(record.timestamp // 2000 * 2 for record in records(connection, "raw"))
        wait_until(lambda: max(sent) in map(start_of, values(connection, "trends")))
        trends = values(connection, "trends")
        set_watch_list(connection, None)
        send_until(None)
    whole = [trend for trend in trends if not trend["partial"]]
    assert {trend["topic"] for trend in whole} == {"all", "Tea", "Gâteau"}
    assert [trend["tweets"] for trend in whole] == [sent[start_of(trend)] for trend in whole]


def test_an_open_transaction_old_timestamps_and_silence(connection, tmp_path):
    def counted():
        return {start_of(t): t["tweets"] for t in values(connection, "trends") if t["topic"] == "Tea"}

    (tmp_path / "watch.toml").write_text("window_seconds = 1\ngrace_seconds = 3\n" + TEA)
    raw, last_week = connection.topic("raw"), int(time.time()) - 7 * 86_400
    with (
        Worker(connection, tmp_path, "--watch", tmp_path / "watch.toml") as worker,
        connection.producer() as producer,
        connection.producer(transactional_id=connection.prefix) as slow,
    ):
        slow.init_transactions()
        slow.begin_transaction()
        slow.send(raw, TWEET, partition=0).get(60)
        now = int(time.time())
        for second in range(now + 1, now + 9):
            for _ in range(100):
                producer.send(raw, TWEET, partition=0, timestamp_ms=second * 1000)
        producer.flush()
        wait_until(lambda: time.time() > now + 14)  # the other partition has been idle past them all
        slow.commit_transaction()
        worker.wait_for(lambda: sum(counted().values()) == 801)

        (alert,) = worker.wait_for(lambda: values(connection, "alerts"))
        assert (alert["topic"], alert["kind"], start_of(alert)) == ("all", "silent", now + 9)

        for _ in range(50):
            producer.send(raw, TWEET, partition=1, timestamp_ms=(now + 1) * 1000)
        worker.wait_for(lambda: counted()[now + 1] == 150)  # revised
        tea = {"topic": "Tea", "label": "positive"}
        worker.wait_for(lambda: worker.metric("skipstream_topic_tweets_total", **tea) == 851)

        for number in range(60):
            producer.send(raw, TWEET, partition=number % 2, timestamp_ms=(last_week + number // 20) * 1000)
        worker.wait_for(lambda: [counted().get(last_week + second) for second in range(3)] == [20] * 3)
        assert "count in their own windows" in worker.log and "late" not in worker.log
        producer.send(raw, TWEET, timestamp_ms=last_week * 1000).get(60)
        wait_committed(connection, worker)
        worker.wait_for(lambda: "1 tweets are late" in worker.log)
        assert worker.wait_for(lambda: worker.metric("skipstream_late_tweets_total")) == 1  # once stored


def test_office_hours_are_no_alert(connection, tmp_path):
    (tmp_path / "watch.toml").write_text('[topics.Kettle]\nterms = ["kettle"]')
    posts = list(csv.DictReader(Path(__file__).with_name("office-hours.csv").read_text().splitlines()))
    with connection.producer() as producer:
        for post in posts:
            written = int(datetime.fromisoformat(post["created_at"] + "Z").timestamp() * 1000)
            producer.send(connection.topic("raw"), json.dumps(post).encode(), timestamp_ms=written)
    with Worker(connection, tmp_path, "--watch", tmp_path / "watch.toml") as worker:
        worker.wait_for(lambda: sum(t["tweets"] for t in values(connection, "trends")) == 2 * len(posts))
    assert values(connection, "alerts") == []


def test_a_backlog_with_a_thousand_topics_leaves_room_for_live_tweets(connection, tmp_path):
    result = trends_backlog.run(connection, tmp_path, hours=2, a_minute=5)
    assert result.sent == result.counted == result.mentions
    assert result.peak_megabytes < 700 and result.live_while_publishing > 0


def test_a_shift_that_comes_with_a_correction_is_judged_against_the_corrected_level(connection, tmp_path):
    def send_windows(count, mood):
        tweets = [json.dumps({"id": "1", "text": text}).encode() for text in mood.elements()]
        first = int(time.time()) + 2
        for second in range(first, first + count):
            for tweet in tweets:
                producer.send(connection.topic("raw"), tweet, partition=0, timestamp_ms=second * 1000)
        producer.flush()
        worker.wait_for(lambda: first + count - 1 in map(start_of, values(connection, "trends")))

    (tmp_path / "watch.toml").write_text(QUICK + TEA)
    with (
        Worker(connection, tmp_path, "--watch", tmp_path / "watch.toml") as worker,
        connection.producer() as producer,
    ):
        send_windows(7, Counter({"I hate tea": 40, "the tea is oolong": 60, "I love tea": 100}))
        version = correct(Registry(connection), "en", "oolong", "negative").version
        worker.wait_for(lambda: version in worker.log)
        send_windows(2, Counter({"I hate tea": 130, "the tea is oolong": 60, "I love tea": 10}))
        (alert,) = worker.wait_for(lambda: [a for a in values(connection, "alerts") if a["topic"] == "Tea"])
    assert (alert["kind"], alert["observed"]) == ("more_negative", 0.95)
    assert alert["expected"] == pytest.approx(0.5, abs=0.1)


def test_one_bot_and_a_giveaway_move_nothing_through_two_workers(connection, tmp_path):
    def totals(topic):
        latest = {trend["start"]: trend for trend in values(connection, "trends") if trend["topic"] == topic}
        return [sum(trend[name] for trend in latest.values()) for name in ("negative", "positive", "flood")]

    (watch := tmp_path / "watch.toml").write_text('[topics.Kettle]\nterms = ["kettle"]')
    start = (int(time.time()) // 3_600 - 12) * 3_600  # the posts last 12 hours, and no silence must follow
    posts = list(csv.DictReader(Path(__file__).with_name("one-bot.csv").read_text().splitlines()))
    for number, word in enumerate(map("".join, product("abcdefghij", "klmnopqrst", "xyz"))):
        written = f"2024-03-04T08:{number // 30:02}:{number % 30 * 2:02}"
        posts.append({"author": "prizes", "created_at": written, "text": f"Win a lovely kettle, {word}!"})
    with connection.producer() as producer:
        for number, post in enumerate(sorted(posts, key=itemgetter("created_at"))):
            second = int(datetime.fromisoformat(post["created_at"] + "Z").timestamp())
            millis = 1000 * (start + second % 86_400)  # Kafka would drop older ones
            producer.send(connection.topic("raw"), json.dumps(post).encode(), None, None, number % 2, millis)
    with Worker(connection, tmp_path, "--watch", watch) as worker, Worker(connection, tmp_path):
        worker.wait_for(lambda: sum(totals("all")) == 580)
        assert (totals("all"), totals("Kettle")) == ([60, 120, 400], [60, 120, 300])
        assert values(connection, "alerts") == []
