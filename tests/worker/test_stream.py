import json
import signal
import socket
import time

import psutil
from confluent_kafka import Producer
from kafka import OffsetAndMetadata, TopicPartition

from skipstream.core.files import read_examples
from skipstream.streams.kafka.apache import free_port
from skipstream.streams.schemas import decode
from skipstream.streams.transport.writer import BulkWriter
from skipstream.streams.worker.output import MAX_REJECTED_BYTES
from tests.core.examples import write_examples
from tests.faults.chaos import configure_topic
from tests.faults.feed import Feed, read_fast
from tests.streams.cluster import PASSWORD, environment, new_connection, records, send, wait_until
from tests.streams.workers import STALL_SECONDS, Worker, impatient_worker, wait_committed, wait_shared
from tests.support import skipstream


def tweet(name, text="What a lovely day"):
    return json.dumps({"id": name, "text": text}).encode()


def test_two_workers_label_as_classify_does_and_sigterm_repeats_nothing(kafka, tmp_path):
    connection, file = new_connection(kafka, partitions=4), tmp_path / "tweets.tsv"
    write_examples(file, 20_000)
    workers = [Worker(connection, tmp_path), Worker(connection, tmp_path, "--compression", "zstd")]
    with workers[0], workers[1]:
        wait_shared(workers, 4)
        examples = read_examples([file])
        with BulkWriter(connection) as writer:
            messages = list(map(tweet, examples.ids, examples.texts))
            for start in range(0, len(messages), 1000):
                writer.write(messages[start : start + 1000])
        wait_committed(connection)
        output = [message for messages in read_fast(connection, "labelled") for message in messages]
        expected = skipstream("classify", file).stdout.rstrip("\n").split("\n")
        assert sorted(message.value().decode() for message in output) == sorted(expected)
        assert all(message.key().decode() == json.loads(message.value())["id"] for message in output)
        counts = [worker.metric("skipstream_messages_received_total") for worker in workers]
        assert min(counts) > 0
        assert sum(counts) == len(expected)

        with Feed(connection, rate=20_000) as feed:
            workers[0].wait_for(
                lambda: workers[0].metric("skipstream_messages_received_total") > counts[0] + 10_000
            )
            assert workers[0].stop() == 0
            wait_shared(workers[1:], 4)
        wait_committed(connection)
        assert workers[1].stop() == 0
    written = sum(len(batch) for name in ("labelled", "rejected") for batch in read_fast(connection, name))
    assert written == len(expected) + feed.sent
    last = {record.key: decode("metrics", record.value) for record in records(connection, "metrics")}.values()
    assert [report.stopped for report in last] == [True, True]
    assert sum(sum(report.labels.values()) + report.skipped + report.rejected for report in last) == written


def test_whatever_is_on_the_raw_topic_is_accounted_for(connection, tmp_path):
    configure_topic(
        connection, "raw", {"max.message.bytes": 8 << 20, "message.timestamp.after.max.ms": 2**62}
    )
    huge = b"x" * (3 << 20)
    bad = {
        None: "empty",
        b'{"id": "1", "text": "\xff"}': "invalid_utf8",
        b'{"id": "1", "a": ' + b"[" * 100_000: "too_deep",
        b'{"id": "1"}': "no_text",
        tweet("1", "long " * 20_000): "too_large",
        huge: "invalid_json",
    }
    send(connection, "raw", list(bad), [b"key"] * len(bad), partition=1, max_request_size=8 << 20)
    odd = [b'{"limit": {"track": 5}}', b'{"text": "no id"}', tweet('"\n😀'), tweet("big", "\x01" * 50_000)]
    send(connection, "raw", odd, partition=0)
    settings = {"bootstrap.servers": connection.broker, "linger.ms": 100}
    expected = ["0-1", '"\n😀', "big"]
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = Producer(settings | {"compression.type": codec})
        for number in range(50):
            producer.produce(connection.topic("raw"), tweet(f"{codec}-{number}"))
            expected.append(f"{codec}-{number}")
        assert producer.flush(60) == 0
    producer = Producer(settings | {"transactional.id": connection.prefix})
    producer.init_transactions(60)
    for name in ("committed-1", "aborted-1", "aborted-2", "committed-2", "aborted-3"):
        producer.begin_transaction()
        producer.produce(connection.topic("raw"), tweet(name), partition=0)
        producer.flush(60)
        (producer.commit_transaction if name.startswith("committed") else producer.abort_transaction)(60)
    producer = Producer(settings)
    producer.produce(connection.topic("raw"), tweet("next century"), timestamp=5 * 10**12)
    assert producer.flush(60) == 0
    expected += ["committed-1", "committed-2", "next century"]

    with Worker(connection, tmp_path, "--review-budget", 100_000) as worker:
        wait_committed(connection, worker)
        worker.wait_for(lambda: worker.metric("skipstream_lag_messages") == 0)
        assert worker.metric("skipstream_notices_total", kind="limit") == 1
        assert worker.metric("skipstream_messages_rejected_total") == len(bad)
        assert worker.metric("skipstream_end_to_end_latency_seconds_count") == len(expected)
        sockets = psutil.Process(worker.process.pid).net_connections()
        assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", worker.port)]
        assert {record.key.decode() for record in wait_until(lambda: records(connection, "review"))} <= {
            *expected
        }
    assert sorted(record.key.decode() for record in records(connection, "labelled")) == sorted(expected)
    for offset, (record, original) in enumerate(zip(records(connection, "rejected"), bad, strict=True)):
        headers = {name: value.decode() for name, value in record.headers}
        assert record.value == (original and original[:MAX_REJECTED_BYTES])
        assert (headers["reason"], headers["partition"], headers["offset"]) == (
            bad[original],
            "1",
            str(offset),
        )
        assert headers["size"] == str(len(original or b""))


def test_one_partition_has_one_reader_and_records_lost_to_retention_are_reported(kafka, tmp_path):
    connection = new_connection(kafka, partitions=1)
    feed, raw = Feed(connection), TopicPartition(connection.topic("raw"), 0)
    with connection.consumer(group_id=connection.topic("workers")) as consumer:
        consumer.commit({raw: OffsetAndMetadata(10, "", -1)})
    feed.write(100)
    with connection.admin() as admin:
        admin.delete_records({raw: 40})
    with Worker(connection, tmp_path) as first:
        wait_committed(connection, first)
        assert first.metric("skipstream_messages_expired_total") == 30
        assert "retention deleted 30 unread records" in first.log
        with Worker(connection, tmp_path):
            feed.write(5000)
            wait_committed(connection, first)
    assert feed.audit()[1:3] == (40, 0)


def test_tls_and_scram(secure_connection, tmp_path):
    send(secure_connection, "raw", [tweet("1")])
    with Worker(secure_connection, tmp_path) as worker:
        wait_committed(secure_connection, worker)
        assert PASSWORD not in worker.get("/metrics")[1]
        assert worker.stop() == 0
    assert PASSWORD not in worker.log
    assert [record.key for record in records(secure_connection, "labelled")] == [b"1"]


def test_an_unreachable_broker_is_one_line(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    process = skipstream("worker", "--broker", address, "--data-dir", tmp_path, check=False)
    assert process.returncode == 1
    assert process.stderr == f"skipstream: cannot reach Kafka at {address}: Connection refused\n"


def test_a_metrics_port_in_use_is_one_line(connection, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = "--metrics-port", taken.getsockname()[1], "--data-dir", tmp_path
        process = skipstream("worker", *options, env=environment(connection), check=False)
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert "already in use; choose another --metrics-port" in process.stderr


def test_tweets_behind_an_open_transaction_are_lag_and_no_stall(connection, tmp_path):
    producer = Producer({"bootstrap.servers": connection.broker, "transactional.id": connection.prefix})
    producer.init_transactions(60)
    with impatient_worker(connection, tmp_path) as worker:
        producer.begin_transaction()
        producer.produce(connection.topic("raw"), tweet("open"), partition=0)
        producer.flush(60)
        send(connection, "raw", [tweet("behind")], partition=0)
        worker.wait_for(lambda: worker.metric("skipstream_lag_messages") == 2)
        time.sleep(STALL_SECONDS + 1)
        assert worker.get("/readyz")[0] == 200
        producer.commit_transaction(60)
        worker.wait_for(lambda: worker.metric("skipstream_lag_messages") == 0)
        assert worker.metric("skipstream_messages_received_total") == 2


def test_records_that_retention_takes_from_a_running_worker_are_reported_and_the_rest_read(kafka, tmp_path):
    connection = new_connection(kafka, partitions=1)
    feed = Feed(connection)
    with Worker(connection, tmp_path, session_timeout=60) as worker, connection.admin() as admin:
        worker.process.send_signal(signal.SIGSTOP)
        feed.write(10)  # which the fetch that was under way may still bring
        time.sleep(1)
        feed.write(90)
        admin.delete_records({TopicPartition(connection.topic("raw"), 0): 40})
        worker.process.send_signal(signal.SIGCONT)
        wait_committed(connection, worker)
        expired = worker.metric("skipstream_messages_expired_total")
    assert expired in (30, 40)
    assert feed.audit()[1:3] == (expired, 0)
