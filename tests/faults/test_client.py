"""What Java's client does about lost logs, quotas and sessions, on a broker that these tests stop."""

import asyncio
import base64
import json
import signal
import time
from collections import Counter
from contextlib import ExitStack

import pytest
import uvloop
from aiokafka import errors
from aiokafka.abc import AbstractTokenProvider
from aiokafka.protocol.metadata import MetadataRequest

from skipstream.streams.kafka.apache import HOST, free_port
from skipstream.streams.kafka.reader import Follower
from skipstream.streams.transport import link
from skipstream.streams.transport.reader import bulk_consumer
from skipstream.streams.transport.writer import BulkWriter
from tests.faults import signing_in
from tests.faults.chaos import limit_workers
from tests.faults.feed import Feed
from tests.streams.cluster import PASSWORD, USERNAME, new_broker, new_connection, records
from tests.streams.workers import Worker, wait_committed


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    port = free_port()
    listeners = {signing_in.PROTOCOL: port}
    broker = new_broker(tmp_path_factory.mktemp("kafka"), settings=signing_in.SETTINGS, listeners=listeners)
    broker.sasl_port = port
    broker.start()
    signing_in.set_password(broker.address)
    yield broker
    broker.kill()


def write_tweets(connection, ids):
    with BulkWriter(connection) as writer:
        writer.write([b'{"id":"%d","text":"a good day"}' % id for id in ids])


def test_after_a_log_loses_its_end_all_go_on_from_where_it_diverges(broker, tmp_path):
    """One worker runs through it, to find a log that has grown back. The other starts from its commit."""
    live, restarted = connections = [new_connection(broker.address, 1) for _ in range(2)]
    cut = [(live, "raw"), (live, "labelled"), (restarted, "raw")]
    logs = [broker.data_dir / "topics" / f"{each.topic(name)}-0" / f"{0:020}.log" for each, name in cut]
    workers = [Worker(live, tmp_path, session_timeout=60), Worker(restarted, tmp_path, "--exactly-once")]

    def label(ids, others=()):
        for connection, worker, own in zip(connections, workers, (ids, others or ids), strict=True):
            write_tweets(connection, own)
            wait_committed(connection, worker)

    with ExitStack() as stack:
        for worker in workers:
            stack.callback(worker.kill)
        label(range(1000))
        sizes = [log.stat().st_size for log in logs]
        label(range(1000, 1100))
        follower = Follower(stack.enter_context(bulk_consumer(live)), [live.topic("raw")])
        assert len(list(follower.news())) == 1100
        workers[0].process.send_signal(signal.SIGSTOP)
        assert workers[1].stop() == 0
        broker.kill()
        for log, size in zip(logs, sizes, strict=True):
            with log.open("r+b") as file:
                file.truncate(size)
        broker.start()
        write_tweets(live, range(2000, 2300))
        write_tweets(restarted, range(2000, 2050))
        workers[0].process.send_signal(signal.SIGCONT)
        workers[1].start()
        for connection, worker in zip(connections, workers, strict=True):
            worker.wait_for(lambda worker=worker: "Kafka has lost 100 records" in worker.log)
            wait_committed(connection, worker)
            assert worker.metric("skipstream_messages_truncated_total") == 100
        assert "writing on as a new producer" in workers[0].log
        assert [json.loads(each.value)["id"] for each in follower.news()] == list(map(str, range(2000, 2300)))
    found = [Counter(int(each.key) for each in records(connection, "labelled")) for connection in connections]
    assert found[0] == Counter([*range(1000), *range(2000, 2300)])
    assert found[1] == Counter([*range(1100), *range(2000, 2050)])


def test_a_worker_keeps_its_sessions_is_ready_under_a_quota_and_ends_on_a_refused_password(broker, tmp_path):
    connection = new_connection(broker.address)
    signed_in = signing_in.signed_in(connection, f"{HOST}:{broker.sasl_port}")
    with Worker(signed_in, tmp_path, "--exactly-once") as worker:
        with Feed(connection) as feed:
            limit_workers(broker, "producer_byte_rate", 30_000)
            try:
                until = time.monotonic() + 3 * signing_in.SESSION_SECONDS
                while time.monotonic() < until or worker.metric("skipstream_throttled_seconds_total") < 1:
                    assert "Kafka does not answer" not in worker.get("/readyz")[1]
                    time.sleep(0.3)
            finally:
                limit_workers(broker, "producer_byte_rate", 10**12)
        wait_committed(connection, worker)
        assert "a quota of Kafka's holds this client back" in worker.log
        signing_in.set_password(broker.address, "another")
        try:
            worker.wait_for(lambda: f"refuses the password of {USERNAME}" in worker.get("/readyz")[1])
            assert worker.process.wait(120) == 1
        finally:
            signing_in.set_password(broker.address)
        assert f"refuses the password of {USERNAME}" in worker.log.splitlines()[-1]
        assert PASSWORD not in worker.log
    assert feed.audit()[1:3] == (0, 0)


class Tokens(AbstractTokenProvider):
    lifetime, issued = 60, 0

    async def token(self):
        self.issued += 1
        parts = (
            {"alg": "none"},
            {"sub": USERNAME, "iat": time.time() - 99, "exp": time.time() + self.lifetime},
        )
        return "".join(
            base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
        )


def test_a_connection_takes_a_new_token_says_when_one_is_refused_and_closes_when_idle(broker, monkeypatch):
    tokens, status = Tokens(), link.LinkStatus()

    async def connect():
        settings = {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens}
        opened = link.Link(HOST, broker.sasl_port, status, security_protocol=signing_in.PROTOCOL, **settings)
        await opened.connect()
        return opened

    async def scenario():
        lasting = await connect()
        monkeypatch.setattr(link, "IDLE_SECONDS", 2)
        idle = await connect()
        await asyncio.sleep(signing_in.SESSION_SECONDS + 0.5)
        answers = await asyncio.gather(*(lasting.send(MetadataRequest([])) for _ in range(3)))
        assert all(answer.brokers for answer in answers)
        assert (tokens.issued, idle.is_open(), status.refusal) == (3, False, None)
        lasting.close()
        tokens.lifetime = -60
        with pytest.raises(errors.SaslAuthenticationFailed):
            await connect()

    uvloop.run(scenario())
    assert "refuses the token" in status.refusal
    assert not status.final_refusal
