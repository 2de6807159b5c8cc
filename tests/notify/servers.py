"""A webhook and a mail server on loopback, and alerts to send to them."""

import email
import email.policy
import json
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
from aiosmtpd.controller import Controller

from skipstream.core.trends.events import Alert, Example
from skipstream.streams.kafka.apache import free_port
from tests.streams.cluster import environment, send, wait_until
from tests.support import SKIPSTREAM


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        self.messages, self.refused, self.arrivals, self.up = [], 0, [], True
        self.delay, self.retry_after = 0, None
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://ann:hunter2@127.0.0.1:{self.server_port}/s3cret"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def titles(self, count):
        wait_until(lambda: len(self.messages) >= count)
        return [message["title"].partition(":")[0] for message in self.messages]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        message, up = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), server.up
        server.arrivals.append(time.monotonic())
        server.messages += [message] * up
        server.refused += not up
        time.sleep(server.delay)
        self.send_response(200 if up else 429 if server.retry_after else 503)
        if server.retry_after:
            self.send_header("Retry-After", server.retry_after)
        self.end_headers()
        self.wfile.write(b"ok")


class MailServer:
    def __init__(self, port=0):
        self.mails, self.unknown, self.refused = defaultdict(list), set(), 0
        self.port = free_port(port)
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def url(self, recipients):
        return f"mailto://127.0.0.1:{self.port}?from=alerts@example.com&{recipients}"

    def titles(self, name, count):
        mails = self.mails[f"{name}@example.com"]
        wait_until(lambda: len(mails) >= count)
        return [mail["Subject"].partition(":")[0] for mail in mails]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            self.refused += 1
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        for address in envelope.rcpt_tos:
            self.mails[address].append(
                email.message_from_bytes(envelope.content, policy=email.policy.default)
            )
        return "250 OK"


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
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.kill()
        process.wait()


def stop(process):
    process.terminate()
    assert process.wait(60) == 0
