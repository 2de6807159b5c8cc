"""A worker among other people's topics."""

import dataclasses
import json
import re
import signal
import time
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import msgspec
import pytest
import zstandard
from confluent_kafka import Producer
from kafka import OffsetAndMetadata, TopicPartition

from skipstream.core.errors import SkipstreamError
from skipstream.core.tweet import Deletion, Labelled
from skipstream.streams.kafka.apache import free_port
from skipstream.streams.kafka.reader import assign
from skipstream.streams.kafka.topics import TOPICS
from skipstream.streams.transport.records import RecordBatch, raw_timestamp, varint
from skipstream.streams.transport.writer import BulkWriter
from skipstream.streams.worker.reprocessing import for_reprocessing
from tests.faults.chaos import configure_topic
from tests.faults.feed import Feed
from tests.streams.cluster import new_connection, records, send
from tests.streams.toy import toy_model
from tests.streams.workers import Worker, group_lag, wait_committed, wait_shared
from tests.support import ROOT, skipstream
from tests.worker.test_stream import tweet

DAY_MS = 86_400_000


def produce(connection, rows, **settings):
    producer = Producer({"bootstrap.servers": connection.broker, "linger.ms": 1000, **settings})
    for row in rows:
        producer.produce(connection.topic("raw"), **row)
    assert producer.flush(120) == 0


def test_nested_text_goes_between_topics_of_any_name_as_classify_would_write_it(kafka, tmp_path, monkeypatch):
    name = f"posts-{time.time_ns()}"
    connection = new_connection(kafka, input_topic=name, output_topic=f"{name}-scored", group=f"{name}-team")
    for topic in "labelled", "rejected":
        configure_topic(connection, topic, {"max.message.bytes": 5000})
    posts = [
        {
            "key": n,
            "post": {"body": f"I love it {n}", "at": 1_700_000_000 + n},
            "shop": {"id": n},
            "tier": "gold",
        }
        for n in range(300)
    ]
    messages = [json.dumps(post).encode() for post in posts]
    long = json.dumps(posts[0] | {"post": {"body": "so long " * 1000}}).encode()
    framed = [b"\0\0\0\0\x07" + message for message in messages]
    trace = lambda n: [("traceparent", b"00-%d" % n), ("empty", None)]  # noqa: E731
    produce(
        connection, [{"value": v, "headers": trace(n), "partition": 1} for n, v in enumerate([*framed, long])]
    )
    options = (
        "--text-column post.body --id-column key --time-column post.at --keep shop.id --keep tier".split()
    )
    monkeypatch.chdir(tmp_path)
    with Worker(connection, tmp_path, *options, "--data-dir", "relative") as worker:
        wait_committed(connection, worker)
    (tmp_path / "posts.jsonl").write_bytes(b"\n".join(messages))
    output = records(connection, "labelled")
    assert [r.value.decode() for r in output] == skipstream(
        "classify", "posts.jsonl", *options
    ).stdout.splitlines()
    assert json.loads(output[7].value)["source"] == {"shop.id": 7, "tier": "gold"}
    assert [record.headers for record in output] == [trace(n) for n in range(300)]
    (rejected,) = records(connection, "rejected")
    assert rejected.headers[:3] == [*trace(300), ("reason", b"too_large")]
    assert long.startswith(rejected.value)
    assert list((tmp_path / "relative").glob("*/tables/models*"))


def test_reprocessing_relabels_from_a_time_and_touches_nothing_live(connection, tmp_path):
    now, model = int(time.time() * 1000), toy_model()
    model.save(tmp_path / "toy.model")
    times = {f"{days} days ago": now - days * DAY_MS for days in (6, 5, 3, 1)}
    produce(connection, [{"value": tweet(n), "timestamp": at, "partition": 0} for n, at in times.items()])
    produce(connection, [{"value": tweet("old"), "timestamp": now - 6 * DAY_MS, "partition": 1}])
    send(connection, "raw", [tweet("deleted"), b"no tweet"], partition=0)
    send(connection, "deletions", [b"{}"], [b"deleted"])
    # No live worker has read these notices, which come later than their posts and in another partition.
    doomed = [{"id": "7"}, {"id": "8", "retweet_of": "70"}, {"id": "9", "author_id": "90"}]
    send(connection, "raw", [json.dumps(post | {"text": "secret"}).encode() for post in doomed], partition=0)
    notices = [{"delete": {"status": {"id": id}}} for id in (7, 70)] + [{"user_delete": {"id": 90}}]
    send(connection, "raw", [json.dumps(notice).encode() for notice in notices], partition=1)
    again = dataclasses.replace(
        connection, group=f"{connection.prefix}-again", output_topic=f"{connection.prefix}-v2"
    )
    start = datetime.fromtimestamp((now - 4 * DAY_MS) / 1000, UTC).isoformat()
    options = "--from", start, "--group", again.group, "--output-topic", again.output_topic
    with Worker(connection, tmp_path, *options, "--model", tmp_path / "toy.model") as worker:
        wait_committed(again, worker)
        assert worker.stop() == 0
    assert "cannot" not in worker.log
    output = records(again, "labelled")
    assert [(r.key.decode(), raw_timestamp(r)) for r in output] == list(times.items())[2:]
    assert all(record.timestamp >= now for record in output), "retention would delete them early"
    assert {json.loads(record.value)["model"] for record in output} == {model.version}
    assert (
        len(records(dataclasses.replace(again, rejected_topic=f"{again.output_topic}.rejected"), "rejected"))
        == 1
    )
    with connection.consumer() as consumer:
        others = [
            p
            for name in TOPICS.keys() - {"raw", "deletions"}
            for p in assign(consumer, connection.topic(name))
        ]
        assert not any(consumer.end_offsets(others).values())
    assert group_lag(connection) == 13
    with again.consumer(group_id=again.group) as consumer:  # as a live worker would
        consumer.commit({TopicPartition(connection.topic("digests"), 0): OffsetAndMetadata(0, "", -1)})
    with pytest.raises(SkipstreamError, match="is a group of live workers"):
        for_reprocessing(again)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--from 7d", "needs a --group and an --output-topic of its own"),
        ("--from 7d --group g --output-topic tweets.labelled", "needs a --group and an --output-topic"),
        ("--from 7d --group g --output-topic t --watch w", "would change the live watch list"),
        ("--from 2999-01-01", "is in the future"),
        ("--from yesterday", "give a time such as"),
        ("--model bundled", "--model goes with --from"),
    ],
)
def test_reprocessing_refuses_what_would_harm_the_live_stream(options, error):
    process = skipstream("worker", "--broker", f"127.0.0.1:{free_port()}", *options.split(), check=False)
    assert process.returncode
    assert error in process.stderr


def padded_batch(count, huge):
    """Tweets padded to 2 MiB, and the one at `huge` to 40 MiB, in one zstd batch of under 1 MB."""
    compressor, body, now = zstandard.ZstdCompressor().compressobj(), b"", int(time.time() * 1000)
    for number in range(count):
        value = tweet(str(number)).ljust(40 << 20 if number == huge else 2 << 20)
        head = b"\0\0" + varint(number) + varint(-1) + varint(len(value))
        for part in varint(len(head) + len(value) + 1), head, value, b"\0":
            body += compressor.compress(part)
    return RecordBatch(body + compressor.flush(), count, 4, now, now)


def test_a_batch_of_gigabytes_neither_fills_the_memory_nor_stops_other_partitions(connection, tmp_path):
    configure_topic(connection, "labelled", {"message.timestamp.type": "LogAppendTime"})
    with Worker(connection, tmp_path) as worker, connection.producer() as live:
        live.partitions_for(connection.topic("raw"))
        with BulkWriter(connection) as writer:
            writer._background.start(writer._deliver([padded_batch(1000, 5)])).result()
        worker.wait_for(lambda: worker.metric("skipstream_messages_received_total"))
        live.send(connection.topic("raw"), tweet("live"), partition=1).get(60)
        wait_committed(connection, worker)
        status = Path(f"/proc/{worker.process.pid}/status").read_text()
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024
    print(f"peak memory {peak / 1e6:.0f} MB")
    assert peak < 700e6
    written = {record.key: record.timestamp for record in records(connection, "labelled")}
    assert len(written) == 1000
    assert written[b"live"] < written[b"999"]
    (rejected,) = records(connection, "rejected")
    assert (dict(rejected.headers)["reason"], dict(rejected.headers)["size"]) == (b"too_large", b"41943040")


def test_exactly_once_through_a_kill_and_a_worker_that_wakes_without_its_partitions(kafka, tmp_path):
    connection = new_connection(kafka, partitions=3)
    first, second = (Worker(connection, tmp_path, "--exactly-once", session_timeout=4) for _ in range(2))

    with first, second:
        with Feed(connection, rate=3000) as feed:
            wait_shared([first, second], 3)
            first.wait_labelled(2000)
            first.process.send_signal(signal.SIGSTOP)
            wait_shared([second], 3)
            second.wait_labelled(2000)
            first.process.send_signal(signal.SIGCONT)
            wait_shared([first, second], 3)
            first.wait_labelled(2000)
            second.kill()
            wait_shared([first], 3)
        wait_committed(connection, first)
        assert first.stop() == 0
    assert feed.audit()[1:3] == (0, 0)


def test_the_manuals_warehouse_recipe_keeps_the_last_label_and_honours_deletions(tmp_path, monkeypatch):
    ids = ["1", "2", "at://did:plc:a/app.bsky.feed.post/3", "at://did:plc:b/app.bsky.feed.post/4", "1"]
    labelled = [Labelled(name, "text", model=f"v{number}") for number, name in enumerate(ids)]
    labelled += [Labelled("5", "text", retweet_of="2"), Labelled("6", "text", author_id="60")]
    deletions = [
        Deletion("2", "post", None),
        Deletion("did:plc:a", "account", None),
        Deletion("60", "account"),
    ]
    for name, rows in ("labelled", labelled), ("deletions", deletions):
        (tmp_path / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
    monkeypatch.chdir(tmp_path)
    recipe = re.search(r"```sql\n(.*?)```", (ROOT / "docs/run-on-kafka.md").read_text(), re.DOTALL)[1]
    with duckdb.connect() as warehouse:
        warehouse.execute(recipe * 2)
        assert warehouse.sql("SELECT id, model FROM tweets ORDER BY id").fetchall() == [
            ("1", "v4"),
            (ids[3], "v3"),
        ]
