from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from kafka.admin import ConfigResource

from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.topics import TOPICS, ensure_topics
from skipstream.streams.models.listing import list_versions
from skipstream.streams.models.registry import Registry
from tests.streams.cluster import ThreeBrokers, new_connection
from tests.streams.toy import toy_model


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ThreeBrokers(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def replication(connection, name):
    """Its replicas, and the settings of its own."""
    topic = connection.topic(name)
    with connection.admin() as admin:
        admin.wait_for_topics([topic], 60_000)
        replicas = {len(each["replica_nodes"]) for each in admin.describe_topics([topic])[0]["partitions"]}
        settings = admin.describe_configs([ConfigResource("TOPIC", topic)])["topic"][topic]
    own = {key: each["value"] for key, each in settings.items() if "TOPIC" in each["config_source"]}
    return replicas, own


def test_commands_that_start_together_agree_on_safe_topics(cluster):
    connection = Connection(cluster.address, "together", partitions=3)
    with ThreadPoolExecutor(6) as pool:
        starts = [replace(connection, broker=node.address) for node in cluster.nodes * 2]
        assert list(pool.map(ensure_topics, starts)) == [3] * 6
    for name in TOPICS:
        replicas, settings = replication(connection, name)
        assert (replicas, settings["min.insync.replicas"]) == ({3}, "2")
        assert int(settings.get("segment.bytes", 1 << 30)) >= 50 << 20
    single = Connection(cluster.address, "single", replication=1)
    ensure_topics(single, "rejected")
    assert replication(single, "rejected") == ({1}, {})


def test_the_model_commands_work_just_after_their_broker_dies(cluster):
    connection, models = new_connection(cluster.address), [toy_model(0), toy_model(1), toy_model(0, "es")]
    registry, fresh = Registry(connection), Connection(cluster.address, "fresh")
    for model in models[:2]:
        registry.publish(model)
    cluster.leader_of(connection, "models").kill()
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(list_versions, connection) for _ in range(4)]
        jobs += [pool.submit(registry.rollback, "en"), pool.submit(registry.publish, models[2])]
        jobs += [pool.submit(Registry(fresh).publish, models[0])]
    for job in jobs:
        job.result()
    assert registry.catalogue().history == {"en": [models[0].version], "es": [models[2].version]}
    assert replication(fresh, "models")[0] == {3}
