"""A worker with 1,000 topics and four weeks of history starts on a backlog, while live tweets arrive."""

import argparse
import json
import random
import time
from typing import NamedTuple

import numpy as np
import psutil

from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.history import DAY, DAYS
from skipstream.core.trends.matching import Watched
from skipstream.core.trends.saved_detectors import SavedDetectors
from skipstream.streams.kafka.reader import assign, read_topic
from skipstream.streams.kafka.topics import ensure_topics
from skipstream.streams.kafka.watchlist import set_watch_list
from tests.benchmarks.stream_rig import kafka, topics
from tests.streams.workers import Worker

TOPICS = 1000


class Result(NamedTuple):
    peak_megabytes: float
    longest_gap: float  # seconds in which tweets waited and none was labelled
    live_while_publishing: int  # tweets labelled between the backlog's first trend and its last
    seconds: float
    sent: int
    counted: int  # in the backlog's trends for all traffic
    mentions: int  # and in those of the topics, where each tweet has one


def with_history(watch_list, end, windows=60):
    """The windows table after four weeks. Only the last windows are run, and the rest is random numbers."""
    saved, chance = SavedDetectors(Watched(watch_list), {}.get), np.random.default_rng(0)
    baselines, seconds = saved.detectors.baselines, watch_list.window_seconds
    for number in range(end // DAY - DAYS, end // DAY + 1):
        baselines.latest = number * DAY
        day = baselines.history.today
        for name in day.dtype.names[1:]:
            day[name] = chance.random(day[name].shape) / 10
    for start in range(end - windows * seconds, end, seconds):
        saved.detectors.judge((start, start + seconds), chance.poisson(1, (len(watch_list.names), 4)))
    for name in ("counts", "usual"):
        baselines.topics[name] = chance.random(baselines.topics[name].shape) * 10_000
    return saved.changes()


def write_backlog(connection, producer, start, minutes, a_minute):
    chance = random.Random(0)
    for number in range(minutes * a_minute):
        text = f"{chance.choice(['love', 'hate'])} brand{chance.randrange(TOPICS)} #t{chance.randrange(5000)}"
        value = json.dumps({"id": str(number), "text": text, "lang": "en"}).encode()
        timestamp = start * 1000 + number * 60_000 // a_minute
        producer.send(connection.topic("raw"), value, str(number).encode(), timestamp_ms=timestamp)
    producer.flush()


def run(connection, folder, hours, a_minute):
    watch_list = WatchList({f"Brand {n}": Topic([f"brand{n}"]) for n in range(TOPICS)})
    set_watch_list(connection, watch_list)
    ensure_topics(connection, "windows")
    minutes = int(hours * 60)
    start, due = (int(time.time()) // 60 - minutes) * 60, minutes * (TOPICS + 1)
    with connection.producer(linger_ms=20) as producer, connection.consumer() as consumer:
        for key, value in with_history(watch_list, start):
            producer.send(connection.topic("windows"), value, key).get(60)
        write_backlog(connection, producer, start, minutes, a_minute)
        outputs = [assign(consumer, connection.topic(name)) for name in ("labelled", "trends")]
        with Worker(connection, folder) as worker:
            process, began = psutil.Process(worker.process.pid), time.monotonic()
            memory = gap = labelled = published = live = 0
            moved = began
            while published < due:
                assert worker.process.poll() is None, worker.log
                producer.send(connection.topic("raw"), b'{"id": "live", "text": "and now this"}').get(60)
                time.sleep(0.1)
                earlier, publishing = labelled, published > 0
                labelled, published = (sum(consumer.end_offsets(output).values()) for output in outputs)
                gap = max(gap, time.monotonic() - moved)
                moved = time.monotonic() if labelled > earlier else moved
                live += publishing and labelled > max(earlier, minutes * a_minute)
                memory = max(memory, process.memory_info().rss)
            seconds = time.monotonic() - began
    totals = [0, 0]
    for record in read_topic(connection, "trends"):
        if record.offset < due and b'"tweets":0,' not in record.value:
            trend = json.loads(record.value)
            totals[trend["topic"] != "all"] += trend["tweets"]
    return Result(memory / 1e6, gap, live, seconds, minutes * a_minute, *totals)


def main(hours, a_minute):
    with kafka() as (folder, address), topics(address) as connection:
        result = run(connection, folder, hours, a_minute)
    assert result.sent == result.counted == result.mentions, result
    print("| Backlog | Tweets | Peak MB | Longest gap in labelling | Every window published after |")
    print("| --- | ---: | ---: | ---: | ---: |")
    figures = f"{result.peak_megabytes:.0f} | {result.longest_gap:.1f} s | {result.seconds:.0f} s"
    print(f"| {hours:g} hours, {TOPICS:,} topics | {result.sent:,} | {figures} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=72)
    parser.add_argument("--a-minute", type=int, default=50, help="tweets")
    main(**vars(parser.parse_args()))
