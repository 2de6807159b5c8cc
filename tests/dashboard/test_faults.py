"""The dashboard when Kafka's topics are made again, the disk is full, or Kafka is away."""

import json
import random
from dataclasses import replace

import msgspec
import psutil
import pytest

from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.tweet import Deletion
from skipstream.streams.kafka.apache import free_port
from skipstream.streams.kafka.topics import ensure_topics
from skipstream.streams.kafka.watchlist import set_watch_list
from tests.dashboard.running import Dashboard
from tests.streams.cluster import new_connection, send, wait_until


def posts(name, count, size=0):
    chance = random.Random(name)
    texts = (f"{name}-{number}. {chance.randbytes(size).hex()}" for number in range(count))
    fields = {"label": "neutral", "topics": ["Ford"]}
    return [json.dumps({"id": text.split(".")[0], "text": text} | fields).encode() for text in texts]


def delete(connection, id):
    send(connection, "deletions", [msgspec.json.encode(Deletion(id, "post"))], [id.encode()])


def is_on_disk(folder, id):
    return any(f"{id}. ".encode() in path.read_bytes() for path in folder.glob("dashboard/*.texts/*"))


def wait_for_count(dashboard, count):
    dashboard.wait_for(
        lambda: sum(dashboard.counts()["all"]) >= count and dashboard.request("readyz")[0] == 200
    )
    assert sum(dashboard.counts()["all"]) == count


def make_again(connection):
    with connection.admin() as admin:
        admin.delete_topics([name := connection.topic("labelled")])
        wait_until(lambda: name not in admin.list_topics())
    ensure_topics(connection)


def test_topics_that_are_made_again_are_read_from_their_start(kafka, tmp_path):
    connection = new_connection(kafka, partitions=1)
    set_watch_list(connection, WatchList({"Ford": Topic(["ford"])}))
    send(connection, "labelled", posts("first", 10))
    with Dashboard(connection, tmp_path) as dashboard:
        wait_for_count(dashboard, 10)
        (process := psutil.Process(dashboard.process.pid)).suspend()
        make_again(connection)
        send(connection, "labelled", posts("second", 20))
        process.resume()
        wait_for_count(dashboard, 30)
        delete(connection, "second-3")
        dashboard.process.terminate()
        assert dashboard.process.wait() == 0
    assert is_on_disk(tmp_path, "second-2") and not is_on_disk(tmp_path, "second-3")

    with Dashboard(replace(connection, broker=f"127.0.0.1:{free_port()}"), tmp_path) as away:
        assert away.token == dashboard.token
        assert away.counts() == {"all": [0, 30, 0, 0, 0], "Ford": [0, 30, 0, 0, 0]}
        assert len(away.get("tweets")["tweets"]) == 29
        assert "cannot reach Kafka" in away.get("state")["problem"]
        assert (away.request("healthz")[0], away.request("readyz")[0]) == (200, 503)

    make_again(connection)
    with connection.producer(transactional_id=connection.prefix) as producer:
        producer.init_transactions()
        for some in posts("third", 19), posts("fourth", 5):  # a commit's marker takes the stored offset
            producer.begin_transaction()
            for post in some:
                producer.send(connection.topic("labelled"), post)
            producer.commit_transaction()
    with Dashboard(connection, tmp_path) as dashboard:
        wait_for_count(dashboard, 54)


@pytest.mark.skipif(not psutil.LINUX, reason="needs to limit another process's files")
def test_a_full_disk_loses_nothing_and_the_size_limit_holds(kafka, tmp_path):
    connection = new_connection(kafka, partitions=1)
    send(connection, "labelled", posts("first", 10))
    with Dashboard(connection, tmp_path, "--max-gigabytes=0.02") as dashboard:
        wait_for_count(dashboard, 10)
        process = psutil.Process(dashboard.process.pid)
        process.rlimit(psutil.RLIMIT_FSIZE, (10_000, psutil.RLIM_INFINITY))
        send(connection, "labelled", posts("second", 600, size=20_000))
        dashboard.wait_for(lambda: "too large" in dashboard.request("readyz")[1])
        delete(connection, "first-3")
        dashboard.wait_for(lambda: not is_on_disk(tmp_path, "first-3"))
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        wait_for_count(dashboard, 610)
        dashboard.process.terminate()
        assert dashboard.process.wait() == 0
    size = sum(path.stat().st_size for path in (tmp_path / "dashboard").rglob("*"))
    assert size < 20_000_000 and is_on_disk(tmp_path, "second-599")
