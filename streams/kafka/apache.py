"""One Apache Kafka node in KRaft mode, on loopback, with its data on disk."""

import base64
import fcntl
import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from ...core.errors import SkipstreamError

HOST = "127.0.0.1"
_START_SECONDS = 180
_POM = Path(__file__).parent / "pom.xml"
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_MAVEN_OPTIONS = ("--batch-mode", "--quiet", "-DoutputDirectory=jars", "-DincludeScope=runtime")
_JAVA_OPTIONS = (
    "-Xmx1g",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # says when the node has started
)
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
    # The controller is this same process, so a restart need not wait long for the last run's lease.
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "4000",
}


def free_port(port: int = 0) -> int:
    """`port` if nothing listens on it; for 0, any such port."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise SkipstreamError(f"cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0)}") from error


def _program(name: str, package: str) -> str:
    if path := shutil.which(name):
        return path
    raise SkipstreamError(f"{name} is not on the PATH: the broker needs {package}")


def kafka_jars(pom: Path = _POM) -> Path:
    """The folder of jars, which Maven fetches once into the user's cache. It appears whole or not at all."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skipstream"
    jars = cache / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if jars.is_dir():
        return jars
    maven = [_program("mvn", "Maven to fetch Apache Kafka"), _COPY_JARS, *_MAVEN_OPTIONS]
    print(f"Fetching Apache Kafka into {jars}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        # Maven writes beside the pom, and site-packages may be read-only.
        shutil.copy(pom, Path(scratch, "pom.xml"))
        result = subprocess.run(maven, cwd=scratch, capture_output=True, text=True)
        if result.returncode:
            cause = (result.stdout + result.stderr).strip().partition("\n")[0]
            raise SkipstreamError(f"Maven could not fetch Apache Kafka: {cause}")
        with suppress(OSError):  # another process was first
            Path(scratch, "jars").rename(jars)
    return jars


class ApacheKafka:
    """`start` may follow `stop` or `kill`: the node comes back on the same port with the same data."""

    def __init__(
        self,
        data_dir: Path,
        port: int = 0,
        *,
        settings: Mapping[str, str] = {},
        listeners: Mapping[str, int] = {},
        java_options: Sequence[str] = (),
        cluster_id: str | None = None,
        controller_port: int = 0,
    ) -> None:
        """`listeners` gives a port to further security protocols, such as SASL_SSL."""
        self._cluster_id = cluster_id or base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._controller_port = controller_port
        self.data_dir = data_dir.resolve()
        self.port = free_port(port)
        self.address = f"{HOST}:{self.port}"
        self.log = self.data_dir / "kafka.log"
        self._settings = settings
        self._listeners = {"PLAINTEXT": self.port, **listeners}
        self._java = [_program("java", "Java 17 or later"), *_JAVA_OPTIONS, *java_options]
        self._java += ["-cp", str(kafka_jars() / "*")]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once the node serves clients."""
        self.data_dir.mkdir(parents=True, exist_ok=True)
        with (self.data_dir / "broker.lock").open("w") as self._lock:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SkipstreamError(f"another broker is using {self.data_dir}") from None
            self._start()

    def _start(self) -> None:
        (self.data_dir / "generated.properties").write_text(self._properties())
        if not (self.data_dir / "topics" / "meta.properties").exists():
            options = f"--cluster-id={self._cluster_id}", "-cgenerated.properties"
            self._run("kafka.tools.StorageTool", "format", *options)
            if self.process.wait():
                raise self._failure()
        self._run("kafka.Kafka", "generated.properties")
        deadline = time.monotonic() + _START_SECONDS
        try:
            while "Kafka Server started" not in self.log.read_text(errors="replace"):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise self._failure()
                time.sleep(0.05)
        except BaseException:
            self.kill()
            raise

    def wait(self) -> None:
        """Block while the node runs, and say why it ended."""
        self.process.wait()
        raise self._failure()

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _properties(self) -> str:
        controller = f"{HOST}:{self._controller_port or free_port()}"
        listeners = ",".join(f"{protocol}://{HOST}:{port}" for protocol, port in self._listeners.items())
        settings = {
            **_SETTINGS,
            "log.dirs": "topics",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{protocol}:{protocol}" for protocol in self._listeners)]
            ),
            "controller.quorum.voters": f"1@{controller}",
            **self._settings,
        }
        return "".join(f"{key}={value}\n" for key, value in settings.items())

    def _run(self, *arguments: str) -> None:
        # Java holds the folder's lock as its standard input, so the lock lasts exactly as long as it does.
        with self.log.open("wb") as log:
            command = [*self._java, *arguments]
            self.process = subprocess.Popen(
                command, cwd=self.data_dir, stdin=self._lock, stdout=log, stderr=log
            )

    def _failure(self) -> SkipstreamError:
        causes = re.findall(r"\w+(?:Exception|Error): (.+)", self.log.read_text(errors="replace"))
        cause = causes[-1][:200] if causes else f"exit status {self.process.returncode}"
        return SkipstreamError(f"Apache Kafka stopped: {cause} (its log is {self.log})")
