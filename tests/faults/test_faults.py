import random
import time

import pytest

from skipstream.streams.kafka.connection import Connection
from skipstream.streams.transport.consumer import MAX_UNCOMMITTED
from skipstream.streams.transport.unpacking import BATCH_RECORDS
from tests.faults.chaos import FAULTS, Chaos, limit_workers
from tests.faults.feed import Feed, QuickFeed
from tests.streams.cluster import ThreeBrokers, new_broker, new_connection, wait_until
from tests.streams.workers import STALL_SECONDS, Worker, impatient_worker, wait_committed, wait_shared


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
    with Chaos(None, connection, tmp_path, rng, session_timeout=2) as chaos:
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
    assert chaos.refusals
    assert not chaos.unasked_exits


@pytest.mark.timeout(900)
def test_on_three_brokers_a_leader_kill_ends_no_worker_and_repeats_nothing(tmp_path):
    with ThreeBrokers(tmp_path) as cluster:
        connection = Connection(cluster.address, partitions=3)  # the workers race to create the topics
        options = {"session_timeout": 10, "options": ["--exactly-once"]}
        with Chaos(cluster, connection, tmp_path, random.Random(1), **options) as chaos:
            wait_shared(chaos.workers, 3)
            with QuickFeed(connection, rate=500) as feed:
                chaos.inject("kill_leader")
            chaos.settle()
        assert not chaos.unasked_exits
        assert feed.audit()[1:3] == (0, 0)


def test_workers_wait_for_kafka_unready_however_long_it_is_away(broker, tmp_path):
    connection = new_connection(broker.address)
    with impatient_worker(connection, tmp_path) as busy:
        with Feed(connection) as feed:
            for leave, come_back in (broker.freeze, broker.thaw), (broker.kill, broker.start):
                busy.wait_labelled(1000)
                leave()
                try:
                    busy.wait_for(lambda: busy.get("/readyz")[0] == 503)
                    time.sleep(STALL_SECONDS + 1)
                    assert busy.get("/healthz") == (200, "ok\n")
                    assert busy.metric("skipstream_ready") == 0
                finally:
                    come_back()
        wait_committed(connection, busy)
    assert feed.audit().lost == 0


def test_a_first_join_that_is_cut_off_is_tried_again(broker, tmp_path):
    connection = new_connection(broker.address)
    with Worker(connection, tmp_path, session_timeout=30) as absent:
        absent.kill()  # the group now waits for it, and so the next worker's first join lasts
    worker = Worker(connection, tmp_path)
    try:
        with connection.admin() as admin:
            group = connection.topic("workers")
            worker.wait_for(lambda: admin.describe_groups([group])[group]["group_state"] != "Stable")
        broker.kill()
        broker.start()
        Feed(connection).write(100)
        wait_committed(connection, worker)
    finally:
        worker.kill()


def test_a_slow_output_holds_back_the_input_and_a_crash_repeats_little(broker, tmp_path):
    connection = new_connection(broker.address)
    feed = Feed(connection)
    feed.write(300_000)
    limit_workers(broker, "producer_byte_rate", 1_000_000)
    with Worker(connection, tmp_path, session_timeout=3) as worker:
        labelled = lambda: worker.metric("skipstream_tweets_labelled_total")  # noqa: E731
        worker.wait_for(lambda: labelled() > 60_000 and worker.metric("skipstream_lag_messages") > 0)
        assert worker.metric("skipstream_messages_received_total") - labelled() <= 6 * BATCH_RECORDS
        limit_workers(broker, "producer_byte_rate", 10**12)
        worker.wait_for(lambda: labelled() > 200_000)
        worker.kill()
        wait_committed(connection, worker.start())
    outcome = feed.audit()
    assert outcome.lost == 0
    assert outcome.duplicates < MAX_UNCOMMITTED + 2 * BATCH_RECORDS
