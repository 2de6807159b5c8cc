import json
import random
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.digester import MAX_RECORD_BYTES
from skipstream.core.trends.matching import Watched
from skipstream.core.trends.top_hashtags import HashtagState, TopHashtags
from skipstream.core.trends.tracker import Tracker
from tests.trends.pipeline import WATCH, Pipeline

COUNTS = ("negative", "neutral", "positive", "skipped")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("delay", [5, 400], ids=["within the grace", "revised"])
def test_counts_are_exact_through_replays_and_crashes(seed, delay):
    chance, pipeline = random.Random(seed), Pipeline(partitions=3)
    texts = {"tea": {"tea"}, "tea party": set(), "Tea, cake #Bake #yum": {"tea", "cake"}, "#yum": set()}
    partitions, expected = [], Counter()
    for _ in range(3):
        records = []
        for offset in sorted(chance.sample(range(2000), 400)):
            second = 600 + offset * 1.5 + chance.uniform(0, delay)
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
        batch = [record for record in partitions[partition] if start <= record[0] < handled[partition]]
        pipeline.digest(batch, partition, (start, handled[partition]))
        if chance.random() < 0.4:
            committed[partition] = handled[partition]
        if chance.random() < 0.3:
            handled[partition] = committed[partition]
        if chance.random() < 0.5:
            pipeline.checkpoint(crash=chance if chance.random() < 0.4 else None)
    pipeline.idle(80)
    pipeline.checkpoint()

    published, found = {}, Counter()
    for trend in pipeline.trends:
        key = trend.topic, trend.start.timestamp()
        assert published.get(key, trend) == trend or delay > 5
        published[key] = trend
        assert trend.late == 0 and not trend.partial
    for key, trend in published.items():
        found.update({(*key, name): getattr(trend, name) for name in COUNTS})
        found.update({(*key, tag): count for tag, count in trend.hashtags})
    assert +found == expected
    if seed % 2:  # or else a partition that is far behind holds the windows open
        assert any(trend.revised for trend in pipeline.trends) == (delay > 5)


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
    pipeline.idle()
    pipeline.checkpoint()
    (alert,) = [alert for alert in pipeline.alerts if alert.topic == "tea"]
    assert (alert.kind, alert.start.timestamp(), alert.observed) == ("more_negative", 720, 0.9)
    assert alert.expected == pytest.approx(0.2, abs=0.01)
    assert alert.terms == ["recall after mould"]
    assert [(example.label, "recall" in example.text) for example in alert.examples] == [
        ("negative", True)
    ] * 3


def test_the_largest_digests_and_windows_fit_a_kafka_record():
    pipeline = Pipeline(WatchList({f"{n:064}": Topic(["tea", f"w{n}"]) for n in range(1000)}))
    chance = random.Random(0)
    tags = [" ".join(f"#x{chance.randbytes(39).hex()}" for _ in range(12)) for _ in range(1100)]
    pipeline.send(60, [f"w{n} {tags[n]}" for n in range(1000)] + [f"tea {text}" for text in tags[1000:]])
    pipeline.flush()
    assert len(pipeline.log) > 1
    assert max(map(len, pipeline.log)) <= MAX_RECORD_BYTES + 10_000
    pipeline.checkpoint()
    assert max(map(len, pipeline.table.values())) < 900_000
    pipeline.idle()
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
        state = hashtags.state(np.arange(2))
        assert len(state.names) <= 400
    assert hashtags.top(10) == [counts.most_common(10) for counts in true]
    for kept, counts in zip(hashtags.top(1000), true, strict=True):
        assert len(kept) == 200
        assert all(count <= counts[tag] for tag, count in kept)


def test_a_table_from_a_newer_release_is_refused():
    with pytest.raises(SkipstreamError, match="upgrade"):
        Tracker(Watched(WATCH), 1, {b"progress": b"\x03"}.get)


def test_a_table_and_digests_of_format_1_still_open():
    stored, pipeline = (
        json.loads((Path(__file__).parents[1] / "samples" / "format-1-windows.json").read_text()),
        Pipeline(),
    )
    pipeline.table.update({key.encode(): bytes.fromhex(value) for key, value in stored["table"].items()})
    pipeline.log += [msgspec.msgpack.encode([msgspec.Raw(bytes.fromhex(one)) for one in stored["digests"]])]
    pipeline.restart()
    pipeline.idle()
    pipeline.checkpoint()
    found = [(trend.topic, trend.tweets, trend.hashtags) for trend in pipeline.trends]
    assert found == [("all", 3, [("hot", 2)]), ("tea", 1, [("hot", 1)]), ("cake", 2, [("hot", 1)])]
    assert not pipeline.partial()


@pytest.mark.parametrize("seed", range(4))
def test_batches_of_several_partitions_count_each_post_once_and_no_edit(seed):
    chance, pipeline, expected = random.Random(seed), Pipeline(partitions=3), Counter()
    for second in range(600, 780, 2):
        records, spans = {}, {}
        for partition in chance.sample(range(3), chance.randint(1, 3)):
            start = pipeline.offsets[partition]
            texts = chance.choices(["tea #hot", "cake", "tea, edited #typo"], k=chance.randint(0, 60))
            records[partition] = [(offset, second, text, 2) for offset, text in enumerate(texts, start)]
            spans[partition] = start, start + len(texts) + 1
            expected[second // 60 * 60] += texts.count("tea #hot")
        pipeline.digest_together(records, spans, edited={"tea, edited #typo"})
    pipeline.idle(40)
    assert pipeline.volumes("tea") == sorted(expected.items())
    assert {tag for trend in pipeline.trends for tag, _ in trend.hashtags} == {"hot"}
