"""Servers on loopback that act as Jetstream and X's filtered stream are documented to, faults included."""

import asyncio
import base64
import json
import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from aiohttp import web

TOKEN = "secret-bearer-token"
_START_US = time.time_ns() // 1000 - 3600 * 10**6


def post(number, text="a post", spacing_us=100_000):
    """A Jetstream event, an hour old at number 0."""
    record = {
        "$type": "app.bsky.feed.post",
        "createdAt": "2099-01-01T00:00:00Z",
        "langs": ["en"],
        "text": text,
    }
    commit = {
        "rev": "r",
        "operation": "create",
        "collection": record["$type"],
        "rkey": str(number),
        "record": record,
    }
    return {
        "did": "did:plc:a",
        "time_us": _START_US + number * spacing_us,
        "kind": "commit",
        "commit": commit,
    }


def line(number, text="a post", **fields):
    """A line of X's stream."""
    return json.dumps({"data": {"id": str(number), "text": text, **fields}}).encode() + b"\r\n"


@contextmanager
def serve(scheme, handle, tls=None):
    """The server has `.url`, the `.requests` that it got, and a count of messages `.sent`."""
    server = SimpleNamespace(requests=[], sent=0)

    async def handler(request):
        server.requests.append(request)
        with suppress(ConnectionError):
            return await handle(request, server)
        return web.Response()

    async def start():
        app = web.Application()
        app.router.add_get("/stream", handler)
        runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        return runner

    loop = asyncio.new_event_loop()
    runner = loop.run_until_complete(start())
    server.url = f"{scheme}{'s' * bool(tls)}://127.0.0.1:{runner.addresses[0][1]}/stream"
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def jetstream(events, faults=(), is_v2=False, tls=None):
    """Sends `events` from the cursor on, and any that are appended later.

    Each connection takes the next fault: an HTTP status, or (number of an event, what to do in its place).
    A v2 server starts at the beginning of its segment, which here holds all the events.
    """
    faults = list(faults)

    async def handle(request, server):
        fault = faults.pop(0) if faults else (None, None)
        if isinstance(fault, int):
            return web.Response(status=fault)
        peer = web.WebSocketResponse(compress=False)
        await peer.prepare(request)
        cursor = int(request.query.get("cursor", 0))
        position = 0 if is_v2 else sum(event["time_us"] < cursor for event in events)
        reading = asyncio.create_task(peer.receive())  # answers the client's closing
        while not reading.done():
            if position == fault[0] and fault[1] == "close":
                await peer.close()
            elif position == fault[0] and fault[1] == "cut":
                request.transport.write(b"\x81\x64" + b'{"did":')  # the start of a 100-byte frame
                request.transport.close()
            elif position not in (fault[0], len(events)):
                await peer.send_str(json.dumps(events[position]))
                position, server.sent = position + 1, server.sent + 1
                continue
            else:
                await peer.ping()
            await asyncio.sleep(0.05)
        return peer

    return serve("ws", handle, tls)


def filtered_stream(connections, tls=None):
    """Each connection takes the next entry: an HTTP status, or a list of chunks.

    The list may end in "close", "cut" or "silent". Otherwise heartbeats follow.
    """
    connections = list(connections)

    async def handle(request, server):
        if (given := request.headers.get("Authorization")) != f"Bearer {TOKEN}":
            return web.json_response({"title": "Unauthorized", "detail": f"Unknown: {given}"}, status=401)
        steps = connections.pop(0) if connections else []
        if isinstance(steps, int):
            return web.json_response({"title": "Not now"}, status=steps)
        response = web.StreamResponse()
        await response.prepare(request)
        for step in steps:
            if step == "close":
                return response
            if step == "cut":
                request.transport.close()
            if isinstance(step, str):
                await asyncio.Future()
            await response.write(step)
            server.sent += step.count(b"\n")
            await asyncio.sleep(0.002)
        while True:
            await response.write(b"\r\n")
            await asyncio.sleep(0.05)

    return serve("http", handle, tls)


@contextmanager
def proxy(credentials):
    """An HTTP proxy that tunnels to loopback. It has `.address`, and the `.requests` that it let through."""

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            if base64.b64encode(credentials.encode()) not in head:
                self.wfile.write(b"HTTP/1.1 407 Sign in\r\nContent-Length: 0\r\n\r\n")
                return
            server.requests.append(head.decode())
            port = int(head.split()[1].rpartition(b":")[2])
            with socket.create_connection(("127.0.0.1", port)) as far, suppress(ConnectionError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {far: self.connection, self.connection: far}
                while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.requests = True, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.shutdown()
