"""When windows close, and what becomes of tweets whose timestamps are not of the present."""

import random
import tracemalloc

import msgspec
import pytest

from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.digest import Digest
from skipstream.core.trends.progress import REVISION_SECONDS
from skipstream.core.trends.tracker import MAX_TRENDS
from tests.trends.pipeline import NOW, Pipeline

HOUR_AGO = NOW - 3600


def test_a_window_waits_for_every_partition_until_it_is_idle():
    pipeline = Pipeline(partitions=2)
    pipeline.send(60, ["tea"] * 3)
    for _ in range(2):
        pipeline.send(500, ["tea"] * 3)
    assert pipeline.volumes() == []
    pipeline.idle(partitions=[1])
    assert pipeline.volumes() == [(60, 3)]
    rest = [(trend.topic, trend.tweets, trend.net_sentiment) for trend in pipeline.trends[1:]]
    assert rest == [("tea", 3, 0), ("cake", 0, None)]
    assert [key for key, value in pipeline.table.items() if value and b"/" in key] == [
        b"window/60-120",
        b"window/480-540",
    ]


def test_a_worker_that_was_frozen_does_not_vouch_for_that_time():
    pipeline = Pipeline(now=61)
    pipeline.send(60, ["tea"])
    pipeline.digester.heartbeat({0: (70, 1)}, 5, 1000)  # with what it knew before it froze
    pipeline.now = 1000
    pipeline.send(119, ["tea"])
    pipeline.idle(30)
    assert pipeline.volumes() == [(60, 2)]


def test_what_producers_held_back_through_an_outage_is_not_late():
    pipeline = Pipeline()
    pipeline.send(NOW, ["tea"])
    pipeline.now += 300
    pipeline.idle(8)
    pipeline.send(pipeline.now, ["tea"] * 9)  # one producer is back before the other
    pipeline.idle(8)
    pipeline.send(NOW + 1, ["tea"])
    pipeline.idle()
    assert pipeline.volumes() == [(NOW, 2)]


def test_a_sparse_history_does_not_make_old_tweets_late_or_partial():
    pipeline = Pipeline()
    for first in (NOW // 2, 0):
        pipeline.digest([(pipeline.offsets[0] + row, first + 120 * row, "tea", 1) for row in range(300)])
        pipeline.idle(70)
    assert len(pipeline.volumes()) == 600 and not pipeline.partial()


def test_a_slow_live_stream_closes_its_windows_on_time():
    pipeline = Pipeline()
    for _ in range(22):
        pipeline.idle(3)
        pipeline.send(pipeline.now, ["tea"])
    assert pipeline.volumes() == [(NOW, 19)]


def test_a_published_window_is_revised_for_an_hour_and_then_its_tweets_are_late():
    pipeline = Pipeline()
    pipeline.live((["tea"] * 900, 2), (["cake"], 1))
    pipeline.idle(13)
    assert [trend.net_sentiment for trend in pipeline.checkpoint() if trend.topic == "tea"] == [1]
    for _ in range(2):  # the second is a replay
        pipeline.digest([(offset, NOW + 59, "tea #bad", 0) for offset in range(901, 1501)])
        pipeline.checkpoint()
    revisions = [(t.topic, t.start.timestamp(), t.tweets, t.hashtags, t.revised) for t in pipeline.trends[3:]]
    assert revisions == [("all", NOW, 1501, [("bad", 600)], True), ("tea", NOW, 1500, [("bad", 600)], True)]
    assert pipeline.trends[-1].net_sentiment == 0.2
    assert (pipeline.counted["tea", "positive"], pipeline.counted["tea", "negative"]) == (900, 600)

    pipeline.idle(REVISION_SECONDS - 20)
    pipeline.send(NOW, ["tea"])
    pipeline.idle(20)
    for _ in range(2):
        pipeline.flush()
        pipeline.digest([(1502, NOW, "tea", 1), (1503, NOW, "tea", 1)])
    pipeline.live((["tea"], 1))
    assert [tweets for _, tweets in pipeline.volumes()] == [1502, 1]
    assert [trend.late for trend in pipeline.trends if trend.topic == "all" and not trend.revised] == [0, 2]
    assert pipeline.stragglers == (2, 0, NOW) and not pipeline.table[b"window/%d-%d" % (NOW, NOW + 60)]


@pytest.mark.parametrize("ahead", [600, 10**9, -600])
@pytest.mark.parametrize("size", [1, 2, 100])
@pytest.mark.parametrize("was_idle", [False, True])
def test_a_record_dated_ahead_makes_no_backlog_late(ahead, size, was_idle):
    pipeline = Pipeline()
    pipeline.idle(10 * was_idle)
    seconds = [HOUR_AGO + 3 * row for row in range(1200)]
    seconds[99] = seconds[599] = NOW + ahead
    records = [(offset, second, "tea", 1) for offset, second in enumerate(seconds)]
    for first in range(0, len(records), size):
        pipeline.digest(records[first : first + size])
        pipeline.flush()
    pipeline.idle(700)
    assert sum(tweets for _, tweets in pipeline.volumes()) == 1200 - 2 * (ahead == 10**9)
    assert not pipeline.stragglers.late


@pytest.mark.parametrize("seed", range(6))
def test_old_tweets_sent_to_idle_workers_count_in_their_own_windows(seed):
    chance, pipeline = random.Random(seed), Pipeline(partitions=3)
    pipeline.live((["tea"], 1))
    left = {partition: list(range(HOUR_AGO, HOUR_AGO + 1200, 60)) for partition in range(3)}
    while left:
        partition = chance.choice(list(left)) if seed % 2 else min(left)
        pipeline.send(left[partition].pop(0), ["tea"] * 5, partition=partition)
        left = {partition: starts for partition, starts in left.items() if starts}
        if chance.random() < 0.3:
            pipeline.idle(1, [partition for partition in range(3) if partition not in left] or [partition])
            pipeline.checkpoint(crash=chance if chance.random() < 0.5 else None)
    pipeline.idle(12)
    expected = {(NOW, 1), *((start, 15) for start in range(HOUR_AGO, HOUR_AGO + 1200, 60))}
    assert set(pipeline.volumes()) == expected - {(HOUR_AGO + 1140, 15)}
    pipeline.idle(50)
    assert set(pipeline.volumes()) == expected
    assert not pipeline.partial() and not pipeline.stragglers.late and pipeline.stragglers.held >= 300

    pipeline.send(HOUR_AGO, ["tea"] * 4)
    assert set(pipeline.volumes()) == expected and pipeline.stragglers.late == 4


@pytest.mark.parametrize("pause", [1, 20])
def test_a_producer_whose_clock_is_an_hour_behind_loses_nothing(pause):
    pipeline = Pipeline()
    pipeline.idle(60)
    for _ in range(600 // pause):
        pipeline.send(pipeline.now - 3600, ["tea"] * pause)
        pipeline.idle(pause)
        pipeline.checkpoint()
    assert len(pipeline.volumes()) >= 8
    assert {tweets for _, tweets in pipeline.volumes()} == {60} and not pipeline.alerts


def test_a_finite_stream_is_closed_once_it_has_all_been_counted():
    pipeline = Pipeline(partitions=2)
    pipeline.send(NOW, ["tea"])
    pipeline.log.append(msgspec.msgpack.encode([Digest(0, None, finish={0: 3, 1: 0})]))
    pipeline.send(NOW, ["tea"])
    assert pipeline.volumes() == []
    pipeline.digest([], span=(2, 3))  # a record that held no tweet
    assert pipeline.volumes() == [(NOW, 2)]


def test_a_backlog_closes_a_few_windows_at_a_time_in_little_memory():
    pipeline = Pipeline(WatchList({f"t{n}": Topic([f"w{n}"]) for n in range(1000)}))
    pipeline.send(0, ["w0"])
    pipeline.checkpoint()
    tracemalloc.start()
    pipeline.digest([(row, 60 * row, f"w{row % 1000} #tag", 0) for row in range(1, 72 * 60)])
    pipeline.idle()
    published = pipeline.checkpoint()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and len(published) <= MAX_TRENDS + 1001 and pipeline.tracker.is_behind

    pipeline.restart()
    pipeline.checkpoint()
    assert pipeline.volumes() == [(60 * minute, 1) for minute in range(24)]
    assert [start for start, tweets in pipeline.volumes("t20") if tweets] == [1200]
