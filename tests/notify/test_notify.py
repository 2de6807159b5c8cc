"""`notify` against Apache Kafka, and a webhook and a mail server on loopback."""

import email
import email.policy
import json
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from aiosmtpd.controller import Controller

from skipstream.core.trends.events import Alert, Example
from skipstream.streams.kafka.apache import free_port
from skipstream.streams.notify.message import compose
from tests.streams.cluster import environment, new_broker, new_connection, records, send, wait_until
from tests.support import SKIPSTREAM, skipstream

HOSTILE = "<!channel> <@U1> @everyone [x](https://a.b) <b>*hi*</b> &lt;!here&gt;\r\nBcc: a@b.c"


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        self.messages, self.refused, self.up = [], 0, True
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://ann:hunter2@127.0.0.1:{self.server_port}/s3cret"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def titles(self, count):
        wait_until(lambda: len(self.messages) >= count)
        return [message["title"].partition(":")[0] for message in self.messages]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message, up = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.up
        self.server.messages += [message] * up
        self.server.refused += not up
        self.send_response(200 if up else 503)
        self.end_headers()


@pytest.fixture
def hooks():
    with Webhook() as one, Webhook() as other:
        yield one, other
        one.shutdown()
        other.shutdown()


def alert(topic, text="my parcel is lost"):
    start = datetime(2027, 1, 2, 9, tzinfo=UTC)
    examples = [Example("7", text, "negative"), Example("8", "since taken down", "negative")]
    times = {"start": start, "end": start + timedelta(minutes=1)}
    return Alert(
        topic=topic, **times, kind="burst", observed=90, expected=9, terms=["parcel"], examples=examples
    )


def publish(connection, *topics):
    values = [msgspec.json.encode(alert(topic)) for topic in topics]
    send(connection, "alerts", values, [topic.encode() for topic in topics])


@contextmanager
def notifying(connection, log, *urls):
    variables = environment(connection) | {"SKIPSTREAM_NOTIFY_URLS": " ".join(urls)}
    with log.open("w") as output:
        process = subprocess.Popen([*SKIPSTREAM, "notify", "--gather", "1"], env=variables, stderr=output)
    try:
        wait_until(lambda: "sending the alerts" in log.read_text() or process.poll() is not None)
        yield process
    finally:
        process.kill()
        process.wait()


def test_no_alert_is_lost_or_repeated_through_a_dead_url_and_a_kill(connection, hooks, tmp_path):
    (good, flaky), log = hooks, tmp_path / "log"
    publish(connection, "Past")
    send(connection, "deletions", [b'{"id":"8","kind":"post","time":null}'], [b"8"])
    flaky.up = False
    with notifying(connection, log, good.url, flaky.url):
        publish(connection, "First")
        assert good.titles(1) == ["First"]
        wait_until(lambda: flaky.refused > 1)
        wait_until(lambda: any(record.key.endswith(b"/First") for record in records(connection, "notified")))
    assert "URL 2 (JSON) did not take" in log.read_text()
    assert not any(secret in log.read_text() for secret in ("hunter2", "s3cret"))
    assert good.messages[0]["message"].splitlines() == [
        "02 Jan 09:01 UTC, First: burst: 90 tweets, usually 9",
        "http://127.0.0.1:8050/#/topic?name=First&start=1798880400&end=1798880460&alert=burst",
        "Themes: parcel",
        "“my parcel is lost”",
    ]

    publish(connection, "Past", "First", "Meanwhile")
    flaky.up = True
    with notifying(connection, log, good.url, flaky.url.replace("hunter2", "renewed")) as process:
        assert (good.titles(2), flaky.titles(1)) == (["First", "Meanwhile"], ["2 alerts"])
        publish(connection, *(f"Storm {number}" for number in range(200)))
        assert good.titles(3)[2:] == flaky.titles(2)[1:] == ["200 alerts"]
        process.terminate()
        assert process.wait(60) == 0


def test_it_waits_out_a_broker_outage(hooks, tmp_path):
    with new_broker(tmp_path) as broker:
        connection = new_connection(broker.address)
        with notifying(connection, tmp_path / "log", hooks[0].url):
            broker.kill()
            broker.start()
            publish(connection, "After")
            assert hooks[0].titles(1) == ["After"]


def test_users_text_cannot_mention_link_or_style():
    title, body = compose([alert(HOSTILE[:40], HOSTILE)], "http://127.0.0.1:8050")
    headline, link, *rest = body.split("\n")
    assert len(rest) == 3
    assert not set("@<>[]*\r\n") & set("".join([title, headline, link, *rest]))
    assert not any(mark in "".join([title, headline, *rest]) for mark in ("://", "&lt;"))


def test_mail_is_delivered_and_a_bad_url_is_named_without_its_secret(hooks):
    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            self.mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            return "250 OK"

    server = Controller(mailbox := Mailbox(), "127.0.0.1", free_port())
    server.start()
    url = f"mailto://127.0.0.1:{server.port}?from=alerts@example.com&to=ann@example.com&smtp=127.0.0.1"
    try:
        skipstream("notify", "--test", url)
    finally:
        server.stop()
    assert mailbox.mail["Subject"] == "skipstream can reach you"

    hooks[0].up = False
    for bad, cause in ((hooks[0].url, "could not reach URL 1 (JSON)"), ("nope://s3cret", "URL 1 is not one")):
        failed = skipstream("notify", "--test", bad, check=False)
        assert (failed.returncode, cause in failed.stderr, "s3cret" in failed.stderr) == (1, True, False)
