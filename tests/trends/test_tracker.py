import json
import random
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.trends.digest import Digest
from skipstream.core.trends.digester import MAX_DIGEST_BYTES, Digester
from skipstream.core.trends.top_hashtags import HashtagState, TopHashtags
from skipstream.core.trends.tracker import Tracker
from skipstream.core.trends.watchlist import Topic, WatchList
from skipstream.core.tweet import Tweet

WATCH = WatchList({"tea": Topic(["tea"], ["tea party"]), "cake": Topic(["cake", "#bake"])})
NOW = 10**6
COUNTS = ("negative", "neutral", "positive", "skipped")


class Pipeline:
    """Digests go through a log to a tracker, with a dict for its table."""

    def __init__(self, watch_list=WATCH, partitions=1):
        self.watch_list, self.partitions = watch_list, partitions
        self.digester = Digester(watch_list)
        self.log, self.table, self.trends, self.alerts = [], {}, [], []
        self.committed = self.offset = 0
        self.restart()

    def restart(self):
        self.tracker = Tracker(self.watch_list, self.partitions, self.table.get)
        self.position = self.committed

    def digest(self, records, partition=0, model="m"):
        """A record is (offset, second, text, label)."""
        offsets, seconds, texts, labels = zip(*records, strict=True)
        tweets = [Tweet(str(offset), text) for offset, text in zip(offsets, texts, strict=True)]
        arrays = np.array(labels, np.int8), np.array(offsets), (np.array(seconds) * 1000).astype(np.int64)
        self.log += self.digester.digest(partition, tweets, *arrays, [model], NOW)

    def send(self, second, texts, label=1, **options):
        self.digest([(self.offset + n, second, text, label) for n, text in enumerate(texts)], **options)
        self.offset += len(texts)

    def idle(self, partitions, now=NOW):
        for beat in range(self.watch_list.grace_seconds + 1):
            self.log += self.digester.heartbeat(dict.fromkeys(partitions, 0), now + beat)

    def checkpoint(self, crash=None):
        """With `crash`, a source of chance, only some of the changes are stored."""
        for value in self.log[self.position :]:
            self.tracker.add(msgspec.msgpack.decode(value, type=Digest))
        self.position = len(self.log)
        trends, alerts, changes = self.tracker.checkpoint()
        self.trends += trends
        self.alerts += alerts
        for key, value in changes[: crash.randint(0, len(changes)) if crash else None]:
            self.table[key] = value
        if crash:
            self.restart()
        else:
            self.committed = self.position

    def volumes(self, topic="all"):
        self.checkpoint()
        return [(int(trend.start.timestamp()), trend.tweets) for trend in self.trends if trend.topic == topic]


@pytest.mark.parametrize("seed", range(12))
def test_counts_are_exact_through_replays_and_crashes(seed):
    chance, pipeline = random.Random(seed), Pipeline(partitions=3)
    texts = {"tea": {"tea"}, "tea party": set(), "Tea, cake #Bake #yum": {"tea", "cake"}, "#yum": set()}
    partitions, expected = [], Counter()
    for _ in range(3):
        records = []
        for offset in sorted(chance.sample(range(2000), 400)):
            second = 600 + offset * 1.5 + chance.uniform(0, 5)  # out of order, within the grace
            for text in chance.choices(list(texts), k=chance.choice([1, 1, 3])):  # a record may be a page
                records.append((offset, second, text, label := chance.randrange(-1, 3)))
                for topic in {"all", *texts[text]}:
                    tags = [word[1:].lower() for word in text.split() if word[0] == "#"]
                    expected.update((topic, second // 60 * 60, what) for what in [COUNTS[label], *tags])
        partitions.append(records)
    handled, committed = [0] * 3, [0] * 3
    while behind := [partition for partition in range(3) if handled[partition] < 2000]:
        partition = chance.choice(behind) if seed % 2 else behind[0]  # or one far ahead of the others
        start, handled[partition] = handled[partition], handled[partition] + chance.randint(1, 150)
        if batch := [record for record in partitions[partition] if start <= record[0] < handled[partition]]:
            pipeline.digest(batch, partition)
        if chance.random() < 0.4:
            committed[partition] = handled[partition]
        if chance.random() < 0.3:
            handled[partition] = committed[partition]
        if chance.random() < 0.5:
            pipeline.checkpoint(crash=chance if chance.random() < 0.4 else None)
    pipeline.idle(range(3))
    pipeline.checkpoint()

    published, found = {}, Counter()
    for trend in pipeline.trends:
        assert published.setdefault((trend.topic, trend.start.timestamp()), trend) == trend
        assert trend.late == 0
    for key, trend in published.items():
        found.update({(*key, name): getattr(trend, name) for name in COUNTS})
        found.update({(*key, tag): count for tag, count in trend.hashtags})
    assert +found == expected


def test_a_window_waits_for_every_partition_until_it_is_idle():
    pipeline = Pipeline(partitions=2)
    pipeline.send(60, ["tea"] * 3)
    pipeline.send(500, ["tea"])
    for beat in range(20):
        pipeline.log += pipeline.digester.heartbeat({1: 7}, NOW + beat)  # behind, so not idle
    assert pipeline.volumes() == []
    pipeline.idle([1])
    assert pipeline.volumes() == [(60, 3)]
    assert [(trend.topic, trend.tweets, trend.net_sentiment) for trend in pipeline.trends[1:]] == [
        ("tea", 3, 0),
        ("cake", 0, None),
    ]
    assert [key for key, value in pipeline.table.items() if value] == [
        b"window/480-540",
        b"progress",
        b"detectors",
    ]


def test_a_worker_that_was_frozen_does_not_vouch_for_that_time():
    pipeline = Pipeline()
    pipeline.send(60, ["tea"])
    pipeline.idle([0], now=61)
    pipeline.log += pipeline.digester.heartbeat({0: 0}, 1000)  # with a lag from before it froze
    pipeline.send(119, ["tea"])
    pipeline.idle([0])
    assert pipeline.volumes() == [(60, 2)]


def test_frequent_commits_do_not_shorten_the_grace():
    pipeline = Pipeline()
    pipeline.send(60, ["tea"])
    for beat in range(40):
        pipeline.log += pipeline.digester.heartbeat({0: 0}, 120 + beat / 10)
    assert pipeline.volumes() == []


def test_late_tweets_are_reported_once_in_the_next_trend():
    pipeline = Pipeline()
    for second in (60, 124, 119, 125):
        pipeline.send(second, ["tea"])
    for _ in range(2):
        pipeline.digest([(10, 119, "tea", 1), (11, 3, "tea", 1)])
    pipeline.idle([0])
    assert pipeline.volumes() == [(60, 2), (120, 2)]
    assert [trend.late for trend in pipeline.trends if trend.topic == "all"] == [0, 2]


def test_a_timestamp_from_the_future_closes_nothing():
    pipeline = Pipeline()
    pipeline.send(NOW - 1, ["tea"])
    pipeline.send(NOW + 10**9, ["tea"])
    assert pipeline.volumes() == []


def test_an_alert_names_its_terms_and_survives_a_restart():
    pipeline = Pipeline()
    for minute in range(12):
        pipeline.send(60 * minute + 30, [f"lovely tea and toast {n}" for n in range(80)], label=2)
        pipeline.send(60 * minute + 30, [f"weak tea and toast {n}" for n in range(20)], label=0)
        pipeline.checkpoint()
        if minute == 8:
            pipeline.restart()
    pipeline.send(750, [f"tea recall after mould and toast {n}" for n in range(90)], label=0)
    pipeline.send(750, ["lovely tea"] * 10, label=2)
    pipeline.idle([0])
    pipeline.checkpoint()
    (alert,) = [alert for alert in pipeline.alerts if alert.topic == "tea"]
    assert (alert.kind, alert.start.timestamp(), alert.observed) == ("more_negative", 720, 0.9)
    assert alert.expected == pytest.approx(0.2, abs=0.01)
    assert alert.terms[:2] == ["mould", "recall"]
    assert [(example.label, "recall" in example.text) for example in alert.examples] == [
        ("negative", True)
    ] * 3


def test_the_watch_list_can_change_in_the_middle_of_a_window():
    pipeline = Pipeline()
    pipeline.send(60, ["tea #a", "cake #b"])
    pipeline.checkpoint()
    pipeline.watch_list = WatchList({"cake": Topic(["cake"]), "jam": Topic(["jam"])})
    pipeline.restart()
    pipeline.send(61, ["tea", "cake"])  # from a worker that still has the old list
    pipeline.idle([0])
    pipeline.checkpoint()
    assert {trend.topic: trend.tweets for trend in pipeline.trends} == {"all": 4, "jam": 0, "cake": 2}
    assert [trend.hashtags for trend in pipeline.trends] == [[("a", 1), ("b", 1)], [("b", 1)], []]


def test_the_largest_digests_and_windows_fit_a_kafka_record():
    pipeline = Pipeline(WatchList({f"{n:064}": Topic(["tea", f"w{n}"]) for n in range(1000)}))
    chance = random.Random(0)
    tags = [" ".join(f"#x{chance.randbytes(39).hex()}" for _ in range(12)) for _ in range(1100)]
    pipeline.send(60, [f"w{n} {tags[n]}" for n in range(1000)] + [f"tea {text}" for text in tags[1000:]])
    assert len(pipeline.log) > 1
    assert max(map(len, pipeline.log)) <= MAX_DIGEST_BYTES
    pipeline.checkpoint()
    assert max(map(len, pipeline.table.values())) < 900_000
    pipeline.idle([0])
    pipeline.checkpoint()
    assert [trend.tweets for trend in pipeline.trends] == [1100] + [101] * 1000


def test_common_hashtags_outlast_many_rare_ones():
    chance, state, true = np.random.default_rng(0), HashtagState(), [Counter(), Counter()]
    for second in range(60):
        hashtags = TopHashtags(2, 200, state, np.arange(2 if second else 0))
        for topic in range(2):
            tags = [*map(str, chance.zipf(1.3, 1000) + topic), *["latecomer"] * (200 * (second >= 50))]
            hashtags.add(tags, np.arange(len(tags)), np.full(len(tags), topic))
            true[topic].update(tags)
        state = hashtags.state()
        assert len(state.names) <= 400
    assert hashtags.top(10) == [counts.most_common(10) for counts in true]
    for kept, counts in zip(hashtags.top(1000), true, strict=True):
        assert len(kept) == 200
        assert all(count <= counts[tag] for tag, count in kept)


def test_a_table_from_a_newer_release_is_refused():
    with pytest.raises(SkipstreamError, match="upgrade"):
        Tracker(WATCH, 1, {b"progress": b"\x02"}.get)


def test_a_table_and_digests_of_format_1_still_open():
    stored, pipeline = (
        json.loads((Path(__file__).parents[1] / "samples" / "format-1-windows.json").read_text()),
        Pipeline(),
    )
    pipeline.table.update({key.encode(): bytes.fromhex(value) for key, value in stored["table"].items()})
    pipeline.log += map(bytes.fromhex, stored["digests"])  # the first is already in the table
    pipeline.restart()
    pipeline.idle([0])
    pipeline.checkpoint()
    found = [(trend.topic, trend.tweets, trend.hashtags) for trend in pipeline.trends]
    assert found == [("all", 3, [("hot", 2)]), ("tea", 1, [("hot", 1)]), ("cake", 2, [("hot", 1)])]
