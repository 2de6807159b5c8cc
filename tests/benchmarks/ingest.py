"""`ingest` from a server on loopback into Apache Kafka, with real captured posts.

python -m tests.benchmarks.ingest [POSTS]
"""

import asyncio
import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from aiohttp import web

from skipstream.streams.kafka.reader import assign
from tests.feeds.servers import TOKEN, serve
from tests.streams.cluster import environment, new_broker, new_connection, wait_until
from tests.support import DATA, SKIPSTREAM


def captured(name, marker):
    lines = (DATA / "payloads" / name).read_text().splitlines()
    return itertools.cycle([json.loads(line) for line in lines if marker in line and line.endswith("}")])


def jetstream_frames(count):
    for number, event in zip(range(count), captured("jetstream-v1.jsonl", '"text"'), strict=False):
        event["commit"]["rkey"], event["time_us"] = str(number), time.time_ns() // 1000
        payload = json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode()
        yield struct.pack(">BBH", 0x81, 126, len(payload)) + payload


def x_lines(count):
    for number, message in zip(range(count), captured("v2-stream.jsonl", '"text"'), strict=False):
        post = {key: message["data"][key] for key in ("text", "lang", "created_at")} | {"id": str(number)}
        yield json.dumps({"data": post, "matching_rules": message["matching_rules"]}).encode() + b"\r\n"


def firehose(feed, messages):
    """Sends bytes that are ready, so that the server is not what is measured."""
    data = b"".join(messages)

    async def handle(request, _):
        response = web.WebSocketResponse(compress=False) if feed == "bluesky" else web.StreamResponse()
        writer = await response.prepare(request)
        for start in range(0, len(data), 1 << 16):
            await writer.write(data[start : start + (1 << 16)])
        await asyncio.Future()

    return serve("ws" if feed == "bluesky" else "http", handle)


def measure(address, feed, messages, count):
    connection = new_connection(address)
    variables = environment(connection) | {"SKIPSTREAM_X_TOKEN": TOKEN}
    with firehose(feed, messages) as server, connection.consumer() as consumer:
        partitions = assign(consumer, connection.topic("raw"))
        command = [*SKIPSTREAM, "ingest", feed, "--url", server.url, "--metrics-port", "0"]
        process = psutil.Popen(command, env=variables, stderr=subprocess.DEVNULL)

        def reached(target):
            written = sum(consumer.end_offsets(partitions).values())
            return written >= target and (written, time.perf_counter(), sum(process.cpu_times()[:2]))

        try:
            first, last = wait_until(lambda: reached(1)), wait_until(lambda: reached(count))
            megabytes = process.memory_info().rss / 1e6
        finally:
            process.terminate()
            process.wait()
    posts, wall, cpu = (after - before for before, after in zip(first, last, strict=True))
    print(f"| {feed} | {count:,} | {posts / wall:,.0f} | {posts / cpu:,.0f} | {megabytes:.0f} |", flush=True)


def main(count=500_000):
    with ExitStack() as stack:
        address = os.environ.get("SKIPSTREAM_TEST_BROKER")
        if not address:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            address = stack.enter_context(new_broker(folder)).address
        print("| Feed | Posts | Posts a second | Posts a CPU second | Memory, MB |")
        print("| --- | ---: | ---: | ---: | ---: |")
        measure(address, "bluesky", jetstream_frames(count), count)
        measure(address, "x", x_lines(count), count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
