"""What a worker refuses at its start."""

import random
import time
import uuid
from dataclasses import replace

from skipstream.streams.kafka import groups
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.groups import second_group_fault
from skipstream.streams.kafka.settings import mistakes
from skipstream.streams.kafka.topics import TOPICS
from tests.streams.cluster import environment, reporting
from tests.streams.workers import Worker
from tests.support import skipstream

KAFKAS_DEFAULTS = {
    "cleanup.policy": "delete",
    "retention.ms": "604800000",
    "retention.bytes": "-1",
    "max.message.bytes": "1048588",
    "max.compaction.lag.ms": str(2**63 - 1),
    "unclean.leader.election.enable": "false",
}


def changed(configs, changes):
    return configs | {key: str(value) for key, value in changes.items()}


def refused(changes):
    """The topics that are refused, if each has these settings in place of its own."""
    configs = {name: changed(KAFKAS_DEFAULTS, topic.configs | changes) for name, topic in TOPICS.items()}
    return {name for name in TOPICS if any(each.is_fatal for each in mistakes(name, configs[name]))}


def test_which_settings_are_refused():
    for_ever = {"models", "watchlist", "windows", "feedback", "notified", "feeds"}
    assert refused({}) == refused({"cleanup.policy": "delete", "retention.ms": -1}) == set()
    assert refused(KAFKAS_DEFAULTS) == for_ever
    assert refused({"cleanup.policy": "delete", "retention.ms": -1, "retention.bytes": 10**10}) == for_ever
    assert refused({"retention.ms": 60_000}) == {"feedback", "deletions", "digests"}
    assert refused(KAFKAS_DEFAULTS | {"cleanup.policy": "compact,delete"}) == for_ever | {"digests", "shadow"}
    assert refused({"max.message.bytes": 500_000}) == {"models", "digests", "windows"}


def test_one_round_of_mending_leaves_nothing_fatal():
    rng = random.Random(1)
    choices = {
        "cleanup.policy": ["delete", "compact", "compact,delete"],
        "retention.ms": [-1, 1000, 604_800_000],
        "retention.bytes": [-1, 1000, 10**10],
        "max.message.bytes": [100, 500_000, 10**7],
    }
    for name in list(TOPICS) * 100:
        configs = changed(KAFKAS_DEFAULTS, {key: rng.choice(values) for key, values in choices.items()})
        for mistake in list(mistakes(name, configs)):
            configs = changed(configs, mistake.mend)
        assert not [each for each in mistakes(name, configs) if each.is_fatal], (name, configs)


def test_a_worker_refuses_topics_with_the_brokers_defaults(kafka, tmp_path):
    connection = Connection(kafka, f"test-{uuid.uuid4().hex[:8]}")
    with connection.admin() as admin:
        admin.create_topics({connection.topic(name): {} for name in TOPICS}, wait_for_metadata=True)
    done = skipstream("worker", "--data-dir", tmp_path, env=environment(connection), check=False)
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert (
        f"{connection.topic('models')} would lose the published models (set cleanup.policy=compact)"
        in done.stderr
    )
    assert done.stderr.count("would lose") == 4


def test_a_prefix_has_one_group_at_a_time(connection, tmp_path, monkeypatch):
    second = replace(connection, group=f"{connection.prefix}-second")
    with Worker(connection, tmp_path) as worker:
        worker.wait_for(lambda: groups.live_workers(connection))
        assert second_group_fault(connection) is None
        refusal = skipstream("worker", "--data-dir", tmp_path, env=environment(second), check=False)
        assert f"the group {connection.topic('workers')} is running" in refusal.stderr and refusal.returncode
        assert worker.stop() == 0
    with Worker(second, tmp_path, "--data-dir", worker.data_dir) as worker, reporting(connection, "older"):
        assert worker.process.wait(200) == 1
        assert "the group older is running" in worker.log
    monkeypatch.setattr(groups, "SILENT_SECONDS", 3)
    with reporting(connection, "killed", time.time()):
        pass
    assert second_group_fault(connection) is None
