"""The lexicon's rows in a worker's RocksDB, as another program sees them."""

import json
import tarfile

import pytest
from kafka import TopicPartition
from rocksdict import AccessType, Options, Rdict

from skipstream.core import load_model
from skipstream.streams.models.registry import Registry
from tests.faults.chaos import configure_topic
from tests.streams.cluster import new_connection, records, send
from tests.streams.toy import toy_model
from tests.streams.workers import Worker, wait_committed
from tests.support import ROOT


def lexicon(worker, **access):
    (path,) = worker.data_dir.glob("*/tables/lexicon-0.db")
    return Rdict(str(path), Options(raw_mode=True), **access)


def versions_with_rows(worker):
    with lexicon(worker, access_type=AccessType.read_only()) as table:
        return {key.split(b"/")[1].decode() for key in list(table.keys())}


def label(connection, worker, text):
    send(connection, "raw", [json.dumps({"id": "1", "text": text}).encode()], partition=0)
    wait_committed(connection, worker)
    return json.loads(records(connection, "labelled")[-1].value)


def restart_with(worker, key, value):
    assert worker.stop() == 0
    with lexicon(worker) as table:
        table[key] = value
    worker.start().wait_ready()


def test_a_worker_scores_from_rows_that_others_can_read_and_change(connection, tmp_path):
    bundled = load_model()
    key = f"en/{bundled.version}/skipgram/wonderful".encode()
    with Worker(connection, tmp_path) as worker:
        with lexicon(worker, access_type=AccessType.read_only()) as table:
            row = json.loads(table[key])
        assert row["positive"] == pytest.approx(bundled.lookup("wonderful")["positive"])
        before = label(connection, worker, "wonderful")
        assert before["label"] == "positive"

        restart_with(worker, key, json.dumps(row | {"margins": [50, 0, -50]}, indent=2).encode())
        assert label(connection, worker, "wonderful")["label"] == "negative"

        restart_with(worker, key, b"not a row")
        assert "skipgram rows are damaged" in worker.log
        assert label(connection, worker, "wonderful") == before


def test_only_the_active_models_have_rows_and_the_papers_scores_decide(connection, tmp_path):
    model, text = toy_model(1), "the show today was wonderful and so really"
    with Worker(connection, tmp_path) as worker:
        Registry(connection).publish(model)
        worker.wait_for(lambda: worker.versions() == {"en": model.version})
        assert label(connection, worker, text)["label"] == "positive"
        assert worker.stop() == 0
        assert versions_with_rows(worker) == {model.version}

        key = f"en/{model.version}/skipgram/wonderful".encode()
        with lexicon(worker) as table:
            row = json.loads(table[key])
            table[key] = json.dumps(row | {"negative": row["positive"], "positive": 0}).encode()
        assert label(connection, worker.start(), text)["label"] == "negative"


def test_a_data_folder_of_format_1_opens(kafka, tmp_path):
    """The sample has a published model and an open window. Here the topics have neither."""
    connection, watch = new_connection(kafka, partitions=1), tmp_path / "watch.toml"
    watch.write_text('window_seconds = 60\n[topics.train]\nterms = ["train"]\n')
    for name, count in {"models": 6, "windows": 2}.items():
        send(connection, name, [b"gone"] * count, [b"gone"] * count)
        configure_topic(connection, name, {"cleanup.policy": "delete", "retention.ms": -1})
        with connection.admin() as admin:
            admin.delete_records({TopicPartition(connection.topic(name), 0): -1})
    with connection.admin() as admin:
        topics = admin.describe_topics([connection.topic(name) for name in ("feeds", "models", "windows")])
    with tarfile.open(ROOT / "tests" / "samples" / "format-1-data-folder.tar.xz") as sample:
        sample.extractall(tmp_path, filter="data")
    folder = (tmp_path / "tweets-0").rename(tmp_path / f"{connection.prefix}-0")
    (folder / "origin").write_text("".join(sorted(f"{t['name']} {t['topic_id']}\n" for t in topics)))

    with Worker(connection, tmp_path, "--data-dir", tmp_path, "--watch", watch) as worker:
        tweet = label(connection, worker, "the train was awful #rail")
        assert (tweet["model"], tweet["label"], tweet["score"]) == ("624f42bd8e2e", "negative", -0.9342)

        def train_trends():
            trends = (json.loads(record.value) for record in records(connection, "trends"))
            return [trend for trend in trends if trend["topic"] == "train"]

        stored = worker.wait_for(train_trends)[0]
    assert (stored["negative"], stored["neutral"], stored["positive"]) == (1, 0, 1)
    assert stored["hashtags"] == [["rail", 2]]
