import asyncio
import json
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace

from faust.types import TP

from skipstream.streams.demo.closing import close_windows
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.worker.app import WorkerApp
from skipstream.streams.worker.trends_agent import TrendsAgent
from skipstream.streams.worker.watch_table import WatchTable
from tests.streams.cluster import new_connection, records, send, wait_until
from tests.streams.workers import Worker, wait_committed, wait_shared

WATCH = """
window_seconds = 4
grace_seconds = 2
[topics.Ford]
terms = ["ford"]
exclude = ["harrison ford"]
[topics.Nestle]
terms = ["nestle"]
"""
TEXTS = {
    "I love my new Ford #happy": ["Ford"],
    "Ford and Nestlé are both terrible #fail": ["Ford", "Nestle"],
    "Harrison Ford is great": [],
    "The meeting is on Monday": [],
}


class Load:
    """Tweets whose authors claim a time that windows must ignore."""

    def __init__(self, connection, producer):
        self._topic, self._producer, self.sent = connection.topic("raw"), producer, 0
        self._chance = random.Random(0)

    def run(self, seconds, partitions=(0, 1, 2)):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for text in self._chance.choices(list(TEXTS), k=20):
                tweet = {"id": str(self.sent), "text": text, "created_at": "2099-01-01T00:00:00Z"}
                self._producer.send(
                    self._topic, json.dumps(tweet).encode(), partition=self._chance.choice(partitions)
                )
                self.sent += 1
            self._producer.flush()
            time.sleep(0.05)


def offline_counts(connection):
    labels = {
        (tweet := json.loads(record.value))["id"]: tweet["label"]
        for record in records(connection, "labelled")
    }
    counts = Counter()
    for record in records(connection, "raw"):
        tweet = json.loads(record.value)
        tags = [word[1:] for word in tweet["text"].split() if word[0] == "#"]
        for topic in ["all", *TEXTS[tweet["text"]]]:
            start = record.timestamp // 4000 * 4
            counts.update((topic, start, what) for what in [labels[tweet["id"]] or "skipped", *tags])
    return counts


def published_counts(connection):
    trends, counts = {}, Counter()
    for record in records(connection, "trends"):
        assert trends.setdefault(record.key, record.value) == record.value, "a repeat must be identical"
    for trend in map(json.loads, trends.values()):
        key = trend["topic"], datetime.fromisoformat(trend["start"]).timestamp()
        counts.update({(*key, name): trend[name] for name in ("negative", "neutral", "positive", "skipped")})
        counts.update({(*key, tag): count for tag, count in trend["hashtags"]})
        assert trend["late"] == 0
    return +counts


def assert_exact(connection):
    wait_committed(connection)
    expected = offline_counts(connection)
    last = max(start for _, start, _ in expected)
    wait_until(lambda: any(start == last for _, start, _ in published_counts(connection)))
    wait_until(lambda: len(records(connection, "trends")) % 3 == 0)  # all of that window's topics
    assert published_counts(connection) == expected


def tracking(workers):
    """The worker that has the windows."""
    return wait_until(lambda: [w for w in workers if w.samples("skipstream_topic_net_sentiment")])[0]


def test_trends_equal_an_offline_count_with_one_worker_three_and_after_crashes(kafka, tmp_path):
    connection = new_connection(kafka, partitions=3)
    watch = tmp_path / "watch.toml"
    watch.write_text(WATCH)
    send(connection, "digests", [b"not a digest"])
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(connection, tmp_path, "--watch", watch))]
        load = Load(connection, stack.enter_context(connection.producer()))
        load.run(2, partitions=(0, 1))  # the third is idle
        assert_exact(connection)

        for _ in range(2):
            workers.append(Worker(connection, tmp_path, "--watch", watch))
            stack.callback(workers[-1].kill)
        wait_shared(workers, 3)
        load.run(3)
        assert_exact(connection)

        load.run(2.5)
        frozen = tracking(workers)
        frozen.process.send_signal(signal.SIGSTOP)
        load.run(1)
        others = [worker for worker in workers if worker is not frozen]
        wait_shared(others, 3)
        load.run(1.5)
        frozen.process.send_signal(signal.SIGCONT)
        load.run(2)
        wait_shared(workers, 3)

        while not any(worker.samples("skipstream_topic_net_sentiment") for worker in workers):
            load.run(0.5)
        load.run(1.5)
        tracking(workers).kill()
        load.run(2)
        assert_exact(connection)
        assert len(records(connection, "labelled")) > load.sent, "nothing was replayed, so nothing was shown"


def test_a_worker_that_the_group_has_dropped_stores_nothing_and_loses_no_count(kafka, tmp_path):
    """Another may have taken the windows further meanwhile."""
    connection = new_connection(kafka, partitions=3)
    watch = tmp_path / "watch.toml"
    watch.write_text(WATCH)

    def whole_rewrites():
        return sum(record.key == b"lists" for record in records(connection, "windows"))

    with Worker(connection, tmp_path, "--watch", watch) as worker, connection.producer() as producer:
        load = Load(connection, producer)
        while not (before := whole_rewrites()):
            load.run(0.5)
        worker.process.send_signal(signal.SIGSTOP)
        load.run(8)  # past its session timeout
        worker.process.send_signal(signal.SIGCONT)
        close_windows(connection)
        assert_exact(connection)
        assert whole_rewrites() == before


def test_rows_that_faust_held_back_do_not_replace_those_of_the_worker_that_counts(tmp_path):
    async def scenario():
        app = WorkerApp(Connection(), 1, tmp_path, 10)
        agent = TrendsAgent(app, WatchTable(app), dict)
        table, source = agent._table, TP("tweets.windows", 0)
        table.data._db_for_partition(0)

        def after_a_rebalance_with(value):
            message = SimpleNamespace(tp=source, partition=0, offset=0, key=b"window/0-4", value=value)
            app.tables.recovery.buffers[table].append(SimpleNamespace(message=message))
            app.tables.on_partitions_revoked({source})
            return table.get(message.key)

        assert after_a_rebalance_with(b"recovered") == b"recovered"
        agent._current_tracker()
        assert after_a_rebalance_with(b"stale") == b"recovered"
        await agent._forget()
        assert after_a_rebalance_with(b"the next owner's") == b"the next owner's"

    asyncio.run(scenario())
