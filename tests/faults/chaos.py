"""Faults for a running cluster, and the supervisor that restarts workers."""

import re
import shutil
import signal
import socket
import struct
import time
from contextlib import suppress

from kafka import TopicPartition
from kafka.admin import ConfigResource

from skipstream.core import load_model
from skipstream.core.errors import SkipstreamError
from skipstream.streams.kafka.apache import HOST
from skipstream.streams.models.registry import Registry
from tests.faults.publishes import BAD_PUBLISHES
from tests.streams.cluster import Broker, wait_until
from tests.streams.workers import Worker, group_lag

# How often each fault of the workers is drawn. The slow ones are rare.
FAULTS = {
    "kill": 8,
    "kill_during_swap": 4,
    "kill_during_recovery": 3,
    "terminate": 3,
    "join_or_leave": 4,
    "freeze_worker": 2,
    "delete_folder": 2,
    "damage_folder": 2,
    "bad_publish": 3,
    "refuse_output": 1,
}
QUOTA_SECONDS, SIGN_IN_SECONDS = 12, 8
_UNCLEAN, _DROPPED = 1, 500


class Chaos:
    def __init__(
        self,
        cluster,
        connection,
        folder,
        rng,
        *,
        session_timeout,
        outage_seconds=0,
        options=(),
        signed_in=None,
    ):
        """The workers use `signed_in`, if it is given, in place of `connection`."""
        self.cluster, self.connection, self.rng = cluster, connection, rng
        self.session_timeout, self.outage_seconds = session_timeout, outage_seconds
        self._new_worker = lambda: Worker(
            signed_in or connection, folder, *options, session_timeout=session_timeout
        )
        self.began = {}  # the faults, by Unix time
        self.refusals = 0  # workers that ended, as they must, when Kafka refused their output
        self.unasked_exits = []  # the last line of each other worker that ended by itself
        self.complaints = []  # what a worker did wrong, short of ending
        self.feed = None  # a QuickFeed, for an unclean election
        self.outages = []  # from when to when no majority of the brokers was up

    def __enter__(self):
        self.workers = [self._new_worker(), self._new_worker()]
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def inject(self, fault):
        """Wait until one worker serves, so that the fault hits work in progress. Others may be down."""
        if fault not in FAULTS:  # so that an exit can only be this fault's
            wait_until(lambda: self._supervise() or all(map(_is_ready, self.workers)), 300)
        victim = wait_until(lambda: self._supervise() or self._some_ready_worker(), 300)
        time.sleep(self.rng.random())
        self.began[time.time()] = fault
        getattr(self, fault)(victim)

    def settle(self):
        """Wait until every worker is ready and the lag is zero."""
        wait_until(
            lambda: (
                self._supervise() or (all(map(_is_ready, self.workers)) and not group_lag(self.connection))
            ),
            600,
        )

    def kill(self, worker):
        worker.kill()
        worker.start()

    def kill_during_swap(self, worker):
        self._publish()
        time.sleep(self.rng.random() * 0.1)
        self.kill(worker)

    def kill_during_recovery(self, worker):
        """Kill it while it copies the model topic into an empty folder."""
        self._publish()
        worker.kill()
        shutil.rmtree(worker.data_dir)
        worker.start()
        copied = lambda: sum(log.stat().st_size for log in worker.data_dir.glob("*/tables/models*/*.log"))  # noqa: E731
        while worker.process.poll() is None and "serving model" not in worker.log and not copied():
            time.sleep(0.005)
        self.kill(worker)

    def terminate(self, worker):
        assert worker.stop() == 0, worker.log
        worker.start()

    def join_or_leave(self, worker):
        if len(self.workers) == 2:
            self.workers.append(self._new_worker())
        else:
            self.workers.remove(worker)
            assert worker.stop() == 0, worker.log

    def freeze_worker(self, worker):
        """It wakes with batches of partitions that are no longer its own."""
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(self.session_timeout + 1)
        worker.process.send_signal(signal.SIGCONT)

    def delete_folder(self, worker):
        shutil.rmtree(worker.data_dir, ignore_errors=True)
        time.sleep(self.rng.random())
        self.kill(worker)

    def damage_folder(self, worker):
        worker.kill()
        files = sorted(path for path in worker.data_dir.glob("*/tables/*.db/*") if path.stat().st_size)
        for path in self.rng.sample(files, (len(files) + 1) // 2):
            with path.open("r+b") as file:
                file.seek(self.rng.randrange(path.stat().st_size))
                self.rng.choice([file.truncate, lambda file=file: file.write(self.rng.randbytes(64))])()
        worker.start()

    def bad_publish(self, _):
        self.rng.choice(BAD_PUBLISHES)(self.connection)

    def refuse_output(self, _):
        """Kafka refuses every labelled batch until a worker has given up."""
        configure_topic(self.connection, "labelled", {"max.message.bytes": 100})
        wait_until(lambda: any(worker.process.poll() for worker in self.workers))
        configure_topic(self.connection, "labelled", {"max.message.bytes": 1_048_588})

    def kill_leader(self, _):
        self._take_out(Broker.kill, Broker.start)

    def freeze_broker(self, _):
        self._take_out(Broker.freeze, Broker.thaw)

    def rolling_restart(self, _):
        for node in self.cluster.nodes:
            node.stop()
            node.start()
            self.cluster.wait_in_sync()

    def outage(self, _):
        began = time.time()
        self.cluster.kill()
        time.sleep(self.outage_seconds)
        self.cluster.start()
        self.outages.append((began, time.time()))
        self._wait_labelling()
        self.cluster.wait_in_sync()

    def unclean_election(self, _):
        """The input's and the output's first partitions go to a replica that lacks its last records."""
        cluster, connection, feed, names = self.cluster, self.connection, self.feed, ("raw", "labelled")
        numbers = self.rng.sample([1, 2, 3], 2)
        leader, heir = (cluster.nodes[number - 1] for number in numbers)

        def place(replicas, in_sync):
            with connection.admin() as admin:
                admin.alter_partition_reassignments(
                    {TopicPartition(connection.topic(name), 0): replicas for name in names}
                )
            for name in names:
                wait_until(lambda name=name: {*cluster.first_partition(connection, name).isrs} == {*replicas})
                configure_topic(connection, name, {"min.insync.replicas": in_sync})

        def is_elected():
            with suppress(SkipstreamError), connection.admin() as admin:
                admin.elect_leaders(
                    _UNCLEAN, {connection.topic(name): [0] for name in names}, raise_errors=False
                )
            return all(cluster.first_partition(connection, name).leader == numbers[1] for name in names)

        feed.first_partition = 1
        place(numbers, 1)
        self._wait_first_committed()
        heir.stop()
        feed.dropped |= feed.write_to_first(_DROPPED)
        self._wait_first_committed()
        began, logged = time.time(), [len(worker.log) for worker in self.workers]
        leader.kill()
        heir.start()
        self.outages.append((began, time.time()))
        wait_until(is_elected)
        feed.write_to_first(2 * _DROPPED)
        leader.start()
        place([1, 2, 3], 2)
        feed.first_partition = 0
        self._wait_first_committed()
        cluster.wait_in_sync()
        if f"Kafka has lost {_DROPPED} records" not in self._logged_since(logged):
            self.complaints.append("no worker said that the input had lost records")

    def quota(self, _):
        """Kafka lets the workers read and write at about half the stream's rate."""
        throttled = lambda: sum(each.metric("skipstream_throttled_seconds_total") for each in self.workers)  # noqa: E731
        before, until = throttled(), time.monotonic() + QUOTA_SECONDS
        self._limit(22 * self.feed.rate)
        while time.monotonic() < until:
            answers = {worker.get("/readyz")[1].strip() for worker in self.workers}
            self.complaints += [f"under a quota: {answer}" for answer in answers - {"ok", "rebalancing"}]
            time.sleep(0.5)
        self._limit(10**12)
        if throttled() == before:
            self.complaints.append("the quota held no worker back")
        self._wait_labelling()

    def reauthentication(self, _):
        """Sessions run out all through the soak. Here nothing else happens, so no connection may break."""
        logged = [len(worker.log) for worker in self.workers]
        time.sleep(SIGN_IN_SECONDS + 2)
        self._wait_labelling()
        self.complaints += re.findall(r".*(?:sign in|closed|refuses).*", self._logged_since(logged))

    def _limit(self, bytes_per_second):
        for quota in "producer_byte_rate", "consumer_byte_rate":
            limit_workers(self.cluster.nodes[0], quota, bytes_per_second)

    def _logged_since(self, lengths):
        return "".join(worker.log[length:] for worker, length in zip(self.workers, lengths, strict=True))

    def _wait_first_committed(self):
        """Until the workers have committed what the input's first partition holds now."""
        source, group = TopicPartition(self.connection.topic("raw"), 0), self.connection.topic("workers")
        with self.connection.consumer(group_id=group) as consumer:
            end = consumer.end_offsets([source], 60_000)[source]
            wait_until(lambda: (consumer.committed(source) or 0) >= end)

    def _take_out(self, remove, restore):
        """A leader goes, and is not back until the workers have got on without it."""
        node = self.cluster.leader_of(self.connection, self.rng.choice(["raw", "labelled"]))
        remove(node)
        try:
            time.sleep(2)
            self._wait_labelling()
        finally:
            restore(node)
        self.cluster.wait_in_sync()

    def _wait_labelling(self):
        """Until every worker is ready, and has had more than a stray batch acknowledged."""
        for worker in self.workers * 3:
            worker.wait_labelled(1)

    def _publish(self):
        Registry(self.connection).publish(load_model().with_scores({"draw": self.rng.random()}))

    def _supervise(self):
        for worker in self.workers:
            if worker.process.poll() is not None:
                line = worker.log.strip().rpartition("\n")[2]
                if re.search(r"labelled(: .*MessageSizeTooLargeError| is 100:)", line):
                    self.refusals += 1
                else:
                    self.unasked_exits.append(line)
                worker.start()

    def _some_ready_worker(self):
        return next(filter(_is_ready, self.rng.sample(self.workers, len(self.workers))), None)


def configure_topic(connection, name, settings):
    """Returns once the settings hold. A broker shows a change before it applies it, but applies it before it
    shows the next, so a harmless one follows.
    """
    topic = connection.topic(name)

    def alter(changes):
        values = {key: str(value) for key, value in changes.items()}
        admin.alter_configs([ConfigResource("topic", topic, values)])
        wait_until(lambda: values.items() <= shown().items())

    def shown():
        configs = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
        return {key: each["value"] for key, each in configs.items()}

    with connection.admin() as admin:
        alter(settings)
        alter({"flush.ms": time.time_ns()})  # which is never


def _is_ready(worker):
    try:
        return "metrics at" in worker.log and worker.get("/readyz")[0] == 200
    except (OSError, AssertionError):  # it has just ended
        return False


def limit_workers(broker, quota, bytes_per_second):
    """Set producer_byte_rate or consumer_byte_rate, for all the workers together at each broker."""

    def string(text):
        return struct.pack(">h", len(text)) + text.encode()

    # The admin clients lack AlterClientQuotas (key 49, version 0): one entity, with one setting.
    request = struct.pack(">hhi", 49, 0, 0) + string("test") + struct.pack(">ii", 1, 1)
    request += string("client-id") + string("skipstream") + struct.pack(">i", 1)
    request += string(quota) + struct.pack(">d??", bytes_per_second, False, False)
    with socket.create_connection((HOST, broker.port), 60) as link:
        link.sendall(struct.pack(">i", len(request)) + request)
        *_, error_code = struct.unpack(">iiiih", link.recv(18, socket.MSG_WAITALL))
    assert error_code == 0
