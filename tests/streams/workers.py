"""Worker processes for tests and benchmarks."""

import re
import signal
import subprocess
import urllib.error
import urllib.request
import uuid

from prometheus_client.parser import text_string_to_metric_families

from skipstream.streams.kafka.reader import assign
from tests.streams.cluster import environment, wait_until
from tests.support import SKIPSTREAM

STALL_SECONDS = 15


class Worker:
    """Starts at once. As a context manager it waits until it is ready, and is killed at the end.

    `start` may follow `stop` or `kill`: the worker comes back on the same folder.
    """

    def __init__(self, connection, folder, *arguments, session_timeout=6, program=None):
        self.data_dir = folder / f"worker-{uuid.uuid4().hex[:6]}"
        self.log_file = self.data_dir.with_suffix(".log")
        options = ["--data-dir", self.data_dir, "--metrics-port", 0]
        options += ["--session-timeout", session_timeout] if session_timeout else []
        self._command = [*([program] if program else SKIPSTREAM), "worker", *map(str, [*options, *arguments])]
        self._environment = environment(connection)
        self.start()

    def __enter__(self):
        try:
            return self.wait_ready()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log_file.open("a") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self._command, env=self._environment, stdout=log, stderr=log)
        return self

    @property
    def log(self):
        """What it has logged since it last started."""
        return self.log_file.read_bytes()[self._log_start :].decode()

    @property
    def port(self):
        return int(self.wait_for(lambda: re.search(r"metrics at http://\S+:(\d+)/", self.log))[1])

    def wait_for(self, condition, seconds=180):
        """Like `wait_until`, but fails at once, with the log, if the worker has ended."""

        def check():
            assert self.process.poll() is None, f"exit status {self.process.returncode}:\n{self.log}"
            return condition()

        return wait_until(check, seconds)

    def wait_ready(self):
        self.wait_for(lambda: self.get("/readyz")[0] == 200)
        return self

    def wait_labelled(self, more):
        """Wait until it is ready, and then until Kafka has acknowledged so many more tweets."""
        before = self.wait_ready().metric("skipstream_tweets_labelled_total")
        self.wait_for(lambda: self.metric("skipstream_tweets_labelled_total") >= before + more)

    def get(self, path):
        """The status and body of a request to the worker."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def samples(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        found = [sample for family in families for sample in family.samples if sample.name == name]
        return [sample for sample in found if labels.items() <= sample.labels.items()]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(sample.value for sample in self.samples(name, **labels))

    def versions(self):
        """The model in service for each language."""
        return {s.labels["language"]: s.labels["version"] for s in self.samples("skipstream_model_info")}

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()


def impatient_worker(connection, folder):
    """It stalls after STALL_SECONDS, even while starting, so another first compiles and fills its tables."""
    with Worker(connection, folder) as first:
        first.stop()
    return Worker(connection, folder, "--data-dir", first.data_dir, "--stall-timeout", STALL_SECONDS)


def group_lag(connection):
    """How many raw records the workers have not committed yet."""
    with connection.consumer(group_id=connection.topic("workers")) as consumer:
        ends = consumer.end_offsets(assign(consumer, connection.topic("raw")))
        return sum(end - (consumer.committed(partition) or 0) for partition, end in ends.items())


def wait_committed(connection, worker=None):
    """Wait until every raw record is committed, and so has its output in Kafka."""
    (worker.wait_for if worker else wait_until)(lambda: group_lag(connection) == 0, 180)


def wait_shared(workers, partitions):
    """Wait until the workers are ready and each has some of the partitions."""

    def shared():
        owned = [worker.wait_ready().metric("skipstream_assigned_partitions") for worker in workers]
        return min(owned) > 0 and sum(owned) == partitions

    wait_until(shared, 180)
