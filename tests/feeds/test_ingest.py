import json
import os
import re
import signal
import ssl
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY

from skipstream.core.errors import SkipstreamError
from skipstream.streams.feeds.bluesky import Bluesky
from skipstream.streams.feeds.feed import proxy_for
from skipstream.streams.feeds.ingest import ingest
from skipstream.streams.feeds.x import X
from skipstream.streams.kafka.apache import free_port
from skipstream.streams.schemas import EDIT_HEADER
from skipstream.streams.transport.writer import BulkWriter
from tests.feeds.servers import TOKEN, filtered_stream, jetstream, line, post, proxy
from tests.streams.cluster import environment, new_connection, records, send, wait_until
from tests.support import SKIPSTREAM, skipstream


@pytest.fixture
def connection(kafka):
    """One partition, so that the raw topic keeps the feed's order."""
    return new_connection(kafka, partitions=1)


@contextmanager
def running(connection, feed, **options):
    """Ingest on a thread, impatiently. Yields the delays that the feed asked for, which are skipped."""
    delays, rule, stop = [], feed.delay, threading.Event()
    feed.silence, feed.delay = 1.5, lambda *failure: delays.append(rule(*failure)) or 0
    with ThreadPoolExecutor() as pool:
        done = pool.submit(ingest, connection, feed, stop, **options)
        try:
            yield delays
        finally:
            stop.set()
        done.result()


def counter(name, feed, **labels):
    """A function that gives how far a metric has risen since now."""

    def value():
        return REGISTRY.get_sample_value(f"skipstream_feed_{name}_total", {"feed": feed, **labels}) or 0

    start = value()
    return lambda: value() - start


def raw(connection):
    return [json.loads(record.value) for record in records(connection, "raw")]


def test_bluesky_loses_and_repeats_nothing_through_faults_and_a_restart(connection):
    events = [post(number) for number in range(400)]
    written, silences = counter("messages", "bluesky"), counter("reconnects", "bluesky", cause="silent")
    with jetstream(events, [(100, "close"), 503, 503, 429, (200, "cut"), (300, "silent")]) as server:
        with running(connection, Bluesky(server.url)) as delays:
            wait_until(lambda: written() >= 400)
        assert delays[:3] == [0.5, 1, 5]
        assert silences() >= 1
        assert dict(server.requests[0].query) == {"wantedCollections": "app.bsky.feed.post"}
        assert int(server.requests[1].query["cursor"]) == events[99]["time_us"] - 5_000_000

        events += [post(number) for number in range(400, 450)]
        with running(connection, Bluesky(server.url)):
            wait_until(lambda: written() >= 450)
    assert raw(connection) == events


def test_a_slow_kafka_slows_the_feed_and_a_failed_write_is_fetched_again(connection, monkeypatch):
    events = [post(number, "x" * 100_000, spacing_us=10**6) for number in range(600)]
    written, silences = counter("messages", "bluesky"), counter("reconnects", "bluesky", cause="silent")
    write, sent_while_stuck = BulkWriter.write, []

    def stall_then_fail(writer, *batch):
        if writer.acknowledged < 20:
            return write(writer, *batch)
        before = silences()
        while server.sent not in sent_while_stuck[-1:]:
            sent_while_stuck.append(server.sent)
            time.sleep(1)
        assert silences() == before
        raise SkipstreamError("Kafka said no")

    with jetstream(events) as server:
        monkeypatch.setattr(BulkWriter, "write", stall_then_fail)
        with pytest.raises(SkipstreamError, match="Kafka said no"):
            ingest(connection, Bluesky(server.url), threading.Event())
        assert written() < sent_while_stuck[-1] < 400
        monkeypatch.undo()
        del events[150:]
        with running(connection, Bluesky(server.url)):
            wait_until(lambda: written() >= 150)
    assert raw(connection) == events


def test_x_follows_the_reconnection_rules_and_drops_half_lines(connection):
    notice, huge = b'{"errors": [{"title": "operational-disconnect"}]}\r\n', line(9, "x" * 1_100_000)
    connections = [
        [line(1)[:10], line(1)[10:], b"\r\n", line(2), line(3)[:20], "close"],
        *(503, 503, 429, 429),
        [line(2), line(3), notice, line(4)[:20], "silent"],
        ["cut"],
        ["cut"],
        [huge, line(4)],
    ]
    written = counter("messages", "x")
    dropped = [counter("dropped", "x", reason=reason) for reason in ("partial", "repeat", "too_large")]
    with (
        filtered_stream(connections) as server,
        running(connection, X(TOKEN, server.url, backfill=True)) as delays,
    ):
        wait_until(lambda: written() >= 5)
    assert raw(connection) == [json.loads(each) for each in (line(1), line(2), line(3), notice, line(4))]
    assert delays[:6] == [5, 10, 60, 120, 0.25, 0.5]
    assert [count() for count in dropped] == [2, 1, 1]
    first, second = (request.query for request in server.requests[:2])
    assert "note_tweet" in first["tweet.fields"]
    assert (first["expansions"], first.get("backfill_minutes")) == ("referenced_tweets.id", None)
    assert second["backfill_minutes"] == "1"


def test_what_a_v2_server_repeats_after_a_restart_is_dropped(connection):
    events, written = [], counter("messages", "bluesky")
    with jetstream(events, is_v2=True) as server:
        for end in 300, 310:
            events += [post(number, spacing_us=10**6) for number in range(len(events), end)]
            with running(connection, Bluesky(server.url)):
                wait_until(lambda end=end: written() >= end)
    assert (raw(connection), server.sent) == (events, 610)
    assert records(connection, "raw")[7].key == b"at://did:plc:a/app.bsky.feed.post/7"


def test_x_measures_a_gap_from_the_posts_and_marks_an_edit(connection):
    def ago(seconds):
        return f"{datetime.now(UTC) - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.000Z"

    def edit(number, *history):
        return line(number, "edited", created_at=ago(0), edit_history_tweet_ids=[*history, str(number)])

    # As after a stall: the last post that is read has waited for over three minutes.
    stalled = [line(1, created_at=ago(3000)), line(2, created_at=ago(181)), "close"]
    written = counter("messages", "x")
    edited = [edit(3, "1"), edit(4, "1", "3"), edit(3, "1"), edit(6, "5"), line(5), line(7)]
    with filtered_stream([stalled, [], edited]) as server:
        feed = X(TOKEN, f"{server.url}?tweet.fields=lang", backfill=True)
        with running(connection, feed):
            wait_until(lambda: len(server.requests) == 2)
        with running(connection, feed):
            wait_until(lambda: written() >= 6)
    assert server.requests[1].query["backfill_minutes"] == "4"
    assert server.requests[1].query["tweet.fields"] == "lang,created_at"
    versions = [
        (int(record.key), int(json.loads(record.value)["data"]["id"]), EDIT_HEADER in record.headers)
        for record in sorted(records(connection, "raw"), key=lambda record: (record.key, record.offset))
    ]
    assert versions == [
        (1, 1, False),
        (1, 3, True),
        (1, 4, True),
        (2, 2, False),
        (5, 6, False),
        (7, 7, False),
    ]


def test_both_feeds_go_through_https_proxy(connection, session_broker):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(session_broker.certificate.with_name("keystore.pem"))
    variables = {
        name: value for name, value in environment(connection).items() if "proxy" not in name.lower()
    }
    variables |= {"SSL_CERT_FILE": str(session_broker.certificate), "SKIPSTREAM_X_TOKEN": TOKEN}
    servers = {"bluesky": jetstream([post(1)], tls=tls), "x": filtered_stream([[line(1)]], tls=tls)}
    with proxy("me:proxy-password") as tunnel:
        for count, (feed, serving) in enumerate(servers.items(), 1):
            variables["HTTPS_PROXY"] = f"http://me:proxy-password@{tunnel.address}"
            with serving as server:
                arguments = ["ingest", feed, "--url", server.url, "--metrics-port", "0"]
                with subprocess.Popen([*SKIPSTREAM, *arguments], env=variables) as process:
                    try:
                        wait_until(
                            lambda n=count, p=process: len(raw(connection)) == n or p.poll() is not None
                        )
                    finally:
                        process.terminate()
            assert len(raw(connection)) == len(tunnel.requests) == count
        variables["HTTPS_PROXY"] = f"me:wrong-password@{tunnel.address}"
        refusal = skipstream(*arguments, env=variables, check=False).stderr
    assert "answered HTTP 407" in refusal
    assert "wrong-password" not in refusal
    assert TOKEN not in "".join(tunnel.requests)


def test_no_proxy_exempts_a_host(monkeypatch):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "localhost")
    assert proxy_for(Bluesky("wss://localhost:1/").url) is None
    assert str(proxy_for(Bluesky("wss://127.0.0.1:1/").url)) == "http://127.0.0.1:3128"


def test_the_longest_waits():
    feed = X(TOKEN, "http://127.0.0.1:1/")
    assert [feed.delay(cause, 10_000) for cause in ("network", "http", "rate_limit")] == [16, 320, 960]


def test_a_refused_token_is_one_line_and_one_request(connection):
    with filtered_stream([]) as server:
        variables = environment(connection) | {"SKIPSTREAM_X_TOKEN": "wrong-token"}
        process = skipstream(
            "ingest", "x", "--url", server.url, "--metrics-port", 0, env=variables, check=False
        )
    assert (process.returncode, len(server.requests)) == (1, 1)
    metrics, refusal = process.stderr.splitlines()
    assert re.search(r"metrics at http://127.0.0.1:[1-9]", metrics)
    assert "X refused the token" in refusal
    assert "wrong-token" not in process.stderr


@pytest.mark.parametrize(
    ("token", "url", "message"),
    [
        ("", "http://127.0.0.1:1/", "set SKIPSTREAM_X_TOKEN"),
        ("a\nb", "http://127.0.0.1:1/", "on one line"),
        (TOKEN, "http://feed.invalid/", "unencrypted"),
        (TOKEN, "127.0.0.1:1", "--url must be"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(token, url, message):
    with pytest.raises(SkipstreamError, match=message):
        X(token, url)


def test_the_command_serves_metrics_drains_on_sigterm_and_can_start_afresh(connection):
    events, port = [post(number) for number in range(50)], free_port()
    send(connection, "feeds", [b'{"version": 2}'], [b"bluesky"])

    def acknowledged_all():
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
            return b'skipstream_feed_messages_total{feed="bluesky"} 50.0' in page.read()

    with jetstream(events) as server:
        with pytest.raises(SkipstreamError, match=r"later release.*--from-now"):
            ingest(connection, Bluesky(server.url), threading.Event())
        command = [
            *SKIPSTREAM,
            "ingest",
            "bluesky",
            "--url",
            server.url,
            "--metrics-port",
            str(port),
            "--from-now",
        ]
        with subprocess.Popen(command, env=environment(connection)) as process:
            try:
                wait_until(lambda: server.requests and acknowledged_all())
            finally:
                os.kill(process.pid, signal.SIGTERM)
        assert process.returncode == 0
    assert raw(connection) == events
    position = json.loads(records(connection, "feeds")[-1].value)
    assert (position["version"], position["cursor"], len(position["recent"])) == (
        1,
        events[-1]["time_us"],
        50,
    )
