import random

import pytest

from skipstream.streams.batching.consumer import MAX_UNCOMMITTED
from skipstream.streams.kafka.unpacking import BATCH_RECORDS
from tests.faults.chaos import FAULTS, Chaos, limit_workers_output
from tests.faults.feed import Feed
from tests.streams.cluster import new_broker, new_connection, wait_until
from tests.streams.workers import Worker, wait_committed


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """A broker of their own, since these tests stop it."""
    broker = new_broker(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker
    broker.kill()


@pytest.mark.timeout(900)
def test_one_of_each_fault_loses_nothing(broker, tmp_path):
    connection, rng = new_connection(broker.address, partitions=3), random.Random(1)
    feed = Feed(connection)
    with Chaos(broker, connection, tmp_path, rng, session_timeout=2, freeze_seconds=3) as chaos:
        with feed:
            for fault in FAULTS:
                chaos.inject(fault)
        chaos.settle()
        wait_until(lambda: len({worker.versions()["en"] for worker in chaos.workers}) == 1)
    outcome = feed.audit()
    print(outcome)
    assert outcome.lost == 0
    assert outcome.duplicates < outcome.sent
    assert len(outcome.versions) > 1
    refusal = f"skipstream: cannot write to {connection.prefix}.labelled: [Error 10] MessageSizeTooLargeError"
    # A worker that starts while the broker is away ends too, and names the broker.
    assert {line for line in chaos.unasked_exits if broker.address not in line} == {refusal}


def test_without_kafka_an_idle_worker_is_unready_and_one_with_lag_exits(broker, tmp_path):
    quiet, busy = new_connection(broker.address), new_connection(broker.address)
    feed = Feed(busy)
    idle, stalled = Worker(quiet, tmp_path), Worker(busy, tmp_path, "--stall-timeout", 10)
    with idle, stalled:
        with feed:
            stalled.wait_for(lambda: stalled.metric("skipstream_tweets_labelled_total") > 3000)
            broker.freeze()
            try:
                assert stalled.process.wait(120) == 1
                idle.wait_for(lambda: idle.get("/readyz") == (503, "Kafka does not answer\n"))
                assert idle.get("/healthz") == (200, "ok\n")
                assert idle.metric("skipstream_ready") == 0
            finally:
                broker.thaw()
        assert "stalled: no progress for 10 s while tweets are waiting" in stalled.log
        idle.wait_ready()
        wait_committed(busy, stalled.start())
    assert feed.audit().lost == 0


def test_a_slow_output_holds_back_the_input_and_a_crash_repeats_little(broker, tmp_path):
    connection = new_connection(broker.address)
    feed = Feed(connection)
    feed.write(300_000)
    limit_workers_output(broker, 1_000_000)
    with Worker(connection, tmp_path, session_timeout=3) as worker:
        labelled = lambda: worker.metric("skipstream_tweets_labelled_total")  # noqa: E731
        worker.wait_for(lambda: labelled() > 60_000 and worker.metric("skipstream_lag_messages") > 0)
        assert worker.metric("skipstream_messages_received_total") - labelled() <= 6 * BATCH_RECORDS
        limit_workers_output(broker, 10**12)
        worker.wait_for(lambda: labelled() > 200_000)
        worker.kill()
        wait_committed(connection, worker.start())
    outcome = feed.audit()
    assert outcome.lost == 0
    assert outcome.duplicates < MAX_UNCOMMITTED + 2 * BATCH_RECORDS
