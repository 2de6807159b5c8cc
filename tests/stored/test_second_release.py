"""What commit 0504884 stored must open in every later release. Never change these samples.

They come from one run: an hour of made-up posts, with a burst about Train in its 56th minute, through a
worker with a corrected and a shadow model, a dashboard, and `notify` with the URL `MAIL`. Post 5 was deleted,
and the last post's window was left open.
"""

import base64
import csv
import io
import json
import lzma
import pickle
import shutil
import tarfile

import duckdb
import pytest
from kafka import TopicPartition

from skipstream.streams.demo.closing import close_windows
from skipstream.streams.kafka.topics import TOPICS
from skipstream.streams.kafka.watchlist import get_watch_list
from skipstream.streams.models.registry import Registry
from skipstream.streams.schemas import decode
from tests.dashboard.running import Dashboard
from tests.faults.chaos import configure_topic
from tests.streams.cluster import new_connection, records, send
from tests.streams.workers import Worker, wait_committed
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"
MAIL = "mailto://127.0.0.1:18025?from=alerts@example.com&to=ann@example.com"
ACTIVE, SHADOW = "ca1933cdb6a0", "3c43e27bc20d"
COUNTS = {"all": [543, 480, 568, 0], "Train": [277, 143, 188, 0], "Phone": [86, 115, 121, 0]}


@pytest.fixture
def restored(kafka):
    """The stored topics, with their offsets and timestamps. The workers' group has read all of the input."""
    connection = new_connection(kafka, partitions=1)
    for name in TOPICS:
        configure_topic(connection, name, {"retention.ms": "-1"})
    with lzma.open(SAMPLES / "second-release-topics.jsonl.xz") as lines, connection.producer() as producer:
        for record in map(json.loads, lines):
            key, value = (record[part] and base64.b64decode(record[part]) for part in ("key", "value"))
            headers = [(name, base64.b64decode(content)) for name, content in record["headers"]]
            producer.send(connection.topic(record["topic"]), value, key, headers, 0, record["timestamp"])
    with connection.consumer(group_id=connection.topic("workers")) as consumer:
        consumer.assign([raw := TopicPartition(connection.topic("raw"), 0)])
        consumer.seek(raw, consumer.end_offsets([raw])[raw])
        consumer.commit()
    return connection


@pytest.fixture
def data_folder(restored, tmp_path):
    """The stored folder, renamed for the topics of this test."""
    with tarfile.open(SAMPLES / "second-release-data-folder.tar.xz") as sample:
        sample.extractall(tmp_path, filter="data")
    with restored.admin() as admin:
        topics = admin.describe_topics([restored.topic("models"), restored.topic("windows")])
    tables = (tmp_path / "tweets-0").rename(tmp_path / f"{restored.prefix}-0")
    (tables / "origin").write_text("".join(sorted(f"{t['name']} {t['topic_id']}\n" for t in topics)))
    store = tmp_path / "dashboard" / f"{restored.topic('labelled')}.duckdb"
    shutil.move(store.with_name("tweets.labelled.duckdb"), store)
    with duckdb.connect(store) as database:
        database.execute("UPDATE store SET source = ?", [restored.topic("labelled")])
        database.execute("UPDATE positions SET topic = replace(topic, 'tweets', ?)", [restored.prefix])
    return tmp_path


def test_a_pickled_classifier_opens():
    classifier = pickle.loads((SAMPLES / "format-2-classifier.pickle").read_bytes())
    assert classifier.predict(["so awful", "superb"]).tolist() == ["negative", "positive"]


def test_the_topics_open(restored):
    catalogue = Registry(restored).catalogue()
    assert (catalogue.history, catalogue.shadow) == ({"en": [ACTIVE]}, {"en": SHADOW})
    assert Registry(restored).active_model("en").predict(["so sick"]).tolist() == ["positive"]
    assert list(get_watch_list(restored).topics) == ["Train", "Phone"]
    for name in ("labelled", "metrics", "review", "feedback", "trends", "alerts", "deletions", "shadow"):
        stored = records(restored, name)
        assert stored and all(decode(name, record.value) for record in stored), name


def test_a_worker_goes_on_from_its_folder(restored, data_folder):
    with Worker(restored, data_folder, "--data-dir", data_folder) as worker:
        send(restored, "raw", [b'{"id": "new", "text": "that train was sick"}'])
        wait_committed(restored, worker)
        tweet = decode("labelled", records(restored, "labelled")[-1].value)
        assert (tweet.model, tweet.label, tweet.topics) == (ACTIVE, "positive", ["Train"])
        close_windows(restored)

        def counted():
            trends = {record.key: decode("trends", record.value) for record in records(restored, "trends")}
            return sum(trend.tweets for trend in trends.values() if trend.topic == "Train")

        worker.wait_for(lambda: counted() == sum(COUNTS["Train"]) + 1, 60)
        assert "recovering them from Kafka" not in worker.log


def test_the_dashboard_goes_on_from_its_store(restored, data_folder):
    with restored.admin() as admin:  # so that the counts can come only from the store
        admin.delete_records({TopicPartition(restored.topic("labelled"), 0): sum(COUNTS["all"]) - 1})
    (store,) = (data_folder / "dashboard").glob("*.duckdb")
    with duckdb.connect(store) as database:
        stored = sorted(database.execute("SELECT id, text FROM tweets WHERE first").fetchall())
    assert len(stored) == sum(COUNTS["all"]) - 1
    with Dashboard(restored, data_folder, "--keep-days=36500") as dashboard:
        dashboard.wait_for(lambda: dashboard.request("api/overview?start=0&end=1")[0] == 200)
        assert dashboard.counts() == {name: [*counts, 0] for name, counts in COUNTS.items()}  # no flood
        exported = csv.DictReader(io.StringIO(dashboard.request("api/tweets.csv")[1].lstrip("\ufeff")))
        assert sorted((row["id"], row["text"]) for row in exported) == stored
        send(restored, "labelled", [b'{"id": "new", "text": "hi", "label": "neutral", "topics": []}'])
        dashboard.wait_for(lambda: dashboard.counts()["all"] == [543, 481, 568, 0, 0], 60)
