"""Apache Kafka for tests and benchmarks."""

import json
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from confluent_kafka.admin import AdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from skipstream.core.errors import SkipstreamError
from skipstream.streams.kafka.apache import HOST, ApacheKafka, free_port
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.reader import read_topic
from skipstream.streams.kafka.topics import ensure_topics

USERNAME, PASSWORD = "tester", "correct-horse-battery"
# A test's broker lives too briefly for the optimising compiler or the concurrent collector to pay off.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:-UseG1GC", "-XX:+UseSerialGC", "-Xms128m")


class Broker(ApacheKafka):
    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.thaw()
        super().stop()


def new_broker(folder, *java_options, **settings):
    """A broker to `start`, `stop`, `kill`, `freeze` and `thaw`. As a context manager it starts and stops."""
    return Broker(folder, java_options=[*QUICK_START, *java_options], **settings)


@contextmanager
def running_broker():
    """For a benchmark: the address in $SKIPSTREAM_TEST_BROKER, or that of a new broker."""
    if address := os.environ.get("SKIPSTREAM_TEST_BROKER"):
        yield address
        return
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        yield broker.address


class ThreeBrokers:
    """Each node is a broker and a controller. Failures are detected as by Kafka's defaults."""

    def __init__(self, folder, java_options=QUICK_START, more_settings=(), protocol=None):
        """With a `protocol`, each node has a second listener, and `second_address` names them."""
        controllers = {number: _lasting_port() for number in (1, 2, 3)}
        ports = {number: _lasting_port() for number in controllers}
        self.second_address = ",".join(f"{HOST}:{port}" for port in ports.values())
        settings = {
            "controller.quorum.voters": ",".join(f"{n}@{HOST}:{port}" for n, port in controllers.items()),
            "broker.heartbeat.interval.ms": 2000,
            "broker.session.timeout.ms": 9000,
            "offsets.topic.replication.factor": 3,
            "transaction.state.log.replication.factor": 3,
            "transaction.state.log.min.isr": 2,
            "min.insync.replicas": 2,
        }
        self.nodes = [
            Broker(
                folder / f"node-{number}",
                _lasting_port(),
                settings=settings | dict(more_settings) | {"node.id": number},
                listeners={protocol: ports[number]} if protocol else {},
                java_options=java_options,
                cluster_id="c2tpcHN0cmVhbS10ZXN0cw",
                controller_port=port,
            )
            for number, port in controllers.items()
        ]
        self.address = ",".join(node.address for node in self.nodes)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with ThreadPoolExecutor() as pool:  # none is ready until a majority is
            list(pool.map(ApacheKafka.start, self.nodes))

    def kill(self):
        for node in self.nodes:
            if hasattr(node, "process"):
                node.kill()

    def leader_of(self, connection, name):
        """The node that leads the first partition of one of the connection's topics."""
        return self.nodes[self.first_partition(connection, name).leader - 1]

    def first_partition(self, connection, name):
        return self._topics()[connection.topic(name)].partitions[0]

    def wait_in_sync(self):
        partitions = lambda: [p for topic in self._topics().values() for p in topic.partitions.values()]  # noqa: E731
        wait_until(lambda: all(len(each.isrs) == len(each.replicas) for each in partitions()), 300)

    def _topics(self):
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0}).list_topics(timeout=60).topics


def _lasting_port():
    """A free port that no outgoing connection will be given while its node is down."""
    while True:
        with suppress(SkipstreamError):
            return free_port(random.SystemRandom().randrange(10_000, 32_000))


class SecureKafka(Broker):
    """A broker with a second listener, which asks for TLS and a SCRAM password."""

    def __init__(self, folder):
        self.certificate, keystore = folder / "certificate.pem", folder / "keystore.pem"
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{HOST}"
        command = ["openssl", *request.split(), "-keyout", keystore, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        keystore.write_text(keystore.read_text() + self.certificate.read_text())
        self.secure_port = free_port()
        settings = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "log.cleaner.backoff.ms": "200",
        }
        listeners = {"SASL_SSL": self.secure_port}
        super().__init__(folder, settings=settings, listeners=listeners, java_options=QUICK_START)

    def start(self):
        super().start()
        with Connection(self.address).admin() as admin:
            user = UserScramCredentialUpsertion(USERNAME, ScramMechanism.SCRAM_SHA_512, PASSWORD)
            admin.alter_user_scram_credentials([user])
            wait_until(lambda: not admin.describe_user_scram_credentials([USERNAME])[USERNAME]["error"])

    def secure_connection(self):
        address = f"{HOST}:{self.secure_port}"
        return new_connection(
            address, tls_ca=self.certificate, sasl_username=USERNAME, sasl_password=PASSWORD
        )


def new_connection(address, partitions=2, **settings):
    """A connection with a prefix of its own, and its topics made."""
    connection = Connection(address, f"test-{uuid.uuid4().hex[:8]}", partitions, **settings)
    ensure_topics(connection)
    return connection


def environment(connection):
    """The environment in which a `skipstream` command uses `connection`."""
    return os.environ | connection.environment()


def send(connection, name, values, keys=None, partition=None, **settings):
    """Write values to one of the connection's topics, and wait until Kafka has them."""
    with connection.producer(linger_ms=5, **settings) as producer:
        pairs = zip(values, keys or [None] * len(values), strict=True)
        sent = [
            producer.send(connection.topic(name), value, key, partition=partition) for value, key in pairs
        ]
        for future in sent:
            future.get(60)


def records(connection, name):
    """Everything that one of the connection's topics holds now."""
    return list(read_topic(connection, name))


@contextmanager
def reporting(connection, group, started=0):
    """Writes the reports of a worker of `group`, and then falls silent as if it were killed."""

    def report():
        fields = {"worker": group, "group": group, "started": started, "time": time.time()}
        send(
            connection,
            "metrics",
            [json.dumps(fields | {"models": {}, "partitions": [], "labels": {}}).encode()],
        )

    def keep_reporting():
        while not ended.wait(0.3):
            report()

    ended = threading.Event()
    report()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_reporting)
        try:
            yield
        finally:
            ended.set()


def wait_until(condition, seconds=120):
    """Return the first true value of `condition()`. A slow one is asked less often, to spare the CPU."""
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(min(0.05 + 2 * (time.monotonic() - asked), 0.3))
