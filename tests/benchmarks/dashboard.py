"""The dashboard's views on a full store, its pace behind a live stream, and `report` on a large file."""

import itertools
import json
import lzma
import resource
import statistics
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import click
import numpy as np
import psutil
import pyarrow as pa

from skipstream.core.model import bundled_version
from skipstream.core.report.periods import DAY
from skipstream.core.report.store import ARRIVING, Store
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.streams.kafka.watchlist import set_watch_list
from skipstream.streams.transport.writer import BulkWriter
from tests.dashboard.running import Dashboard
from tests.streams.cluster import new_connection, running_broker
from tests.streams.workers import Worker
from tests.support import DATA, skipstream

# Every tweet names one of these: the first about half of them, and the last one in a thousand.
BRANDS = [f"Brand{letter}" for letter in "ABCDEFGHIJ"]
SHARES = np.array([0.5**place for place in range(1, 11)]) / (1 - 0.5**10)
WATCH_LIST = WatchList({brand: Topic([brand]) for brand in BRANDS})
POOL, DAYS = 500_000, 30


def real_tweets():
    """Texts, each with a brand put before it; their brands; and their labels by the pool's teacher."""
    with lzma.open(DATA / "pool" / "model-labelled.tsv.xz", "rt", encoding="utf-8") as pool:
        rows = [line.rstrip("\n").split("\t") for line in itertools.islice(pool, 1, POOL + 1)]
    chance = np.random.default_rng(0)
    rows = [rows[place] for place in chance.permutation(len(rows))]
    brands = chance.choice(BRANDS, len(rows), p=SHARES).tolist()
    texts = [f"{brand} {row[-1]}" for brand, row in zip(brands, rows, strict=True)]
    return texts, brands, np.array([row[-4:-1] for row in rows], float).argmax(axis=1)


def fill(path, source, count, texts, brands, labels):
    """Through the call that stores a stream, spread over the last DAYS days."""
    pool = pa.table({"text": texts, "label": labels.astype(np.int8), "topics": [[brand] for brand in brands]})
    now, size = int(time.time() * 1000), 50_000
    with closing(Store(path, source)) as store:
        for first in range(0, count, size):
            numbers = np.arange(first, min(first + size, count))
            rows = pool.slice(first % len(pool), len(numbers))
            same = {"lang": "en", "confidence": 0.75, "model": bundled_version(), "deleted": False}
            columns = {field.name: pa.nulls(len(rows), field.type) for field in ARRIVING}
            columns |= {name: pa.repeat(value, len(rows)) for name, value in same.items()}
            columns |= {name: rows[name] for name in rows.column_names}
            columns["millis"] = now - (count - numbers) * (1000 * DAYS * DAY) // count
            columns["id"] = pa.array(10**18 + numbers * 7919).cast(pa.string())
            with store.transaction():
                store.add(pa.table(columns, schema=ARRIVING))
        store.checkpoint()
        return store.size()


def views(dashboard, now):
    month = {"start": now - DAYS * DAY, "end": now}
    zone = {"zone": "America/New_York"}
    big, rare = {"topic": BRANDS[0], **month}, {"topic": BRANDS[-1], **month}
    spike = {"topic": BRANDS[0], "start": now - 20 * DAY, "end": now - 20 * DAY + 3_600}
    asked = {
        "Overview, 1 hour": ("overview", {"start": now - 3_600, "end": now, **zone}),
        "Overview, 7 days": ("overview", {"start": now - 7 * DAY, "end": now, **zone}),
        "Overview, 30 days": ("overview", month | zone),
        "A topic's charts": ("overview", big | zone),
        "Themes of the largest topic": ("themes", big),
        "Themes of the smallest": ("themes", rare),
        "Themes of all tweets": ("themes", month),
        "Newest tweets": ("tweets", big),
        "Negative tweets of the smallest topic": ("tweets", rare | {"label": "negative"}),
        "Tweets behind a spike": ("tweets", spike),
        "Search for a common word": ("tweets", big | {"search": "work"}),
        "Search for a missing word, first answer": ("tweets", big | {"search": "qzxqzx"}),
        "Search in the smallest topic": ("tweets", rare | {"search": "qzxqzx"}),
    }
    calls = {
        name: lambda path=path, values=values: dashboard.get(path, **values)
        for name, (path, values) in asked.items()
    }
    return calls | {
        "Watch list preview": lambda: dashboard.request("api/preview", {"query": "work* NOT home"})
    }


def time_views(dashboard):
    process = psutil.Process(dashboard.process.pid)
    print("| View | First, ms | Median of 5, ms | CPU, ms |\n| --- | --- | --- | --- |")
    for name, call in views(dashboard, int(time.time())).items():
        taken, cpu = [], sum(process.cpu_times()[:2])
        for _ in range(5):
            start = time.perf_counter()
            call()
            taken.append(1000 * (time.perf_counter() - start))
        cpu = 200 * (sum(process.cpu_times()[:2]) - cpu)
        print(f"| {name} | {taken[0]:.0f} | {statistics.median(taken):.0f} | {cpu:.0f} |", flush=True)


def time_stream(dashboard, connection, folder, texts, rate, seconds):
    """With someone looking: a topic's page refreshes every 3 s."""
    process, began = psutil.Process(dashboard.process.pid), int(time.time()) + 1
    ids, posts, sent = itertools.count(), itertools.cycle(texts), [0]

    def feed():
        with BulkWriter(connection) as writer:
            start = time.monotonic()
            for tick in range(10 * seconds):
                time.sleep(max(0, start + tick / 10 - time.monotonic()))
                tweets = (
                    {"id": str(next(ids)), "text": next(posts), "lang": "en"} for _ in range(rate // 10)
                )
                writer.write([json.dumps(tweet).encode() for tweet in tweets])
                sent[0] += rate // 10

    def counted():
        return sum(dashboard.counts(began, began + 3_600)["all"])

    with Worker(connection, folder):
        cpu, behind = sum(process.cpu_times()[:2]), []
        (feeder := threading.Thread(target=feed)).start()
        while feeder.is_alive():
            behind.append((sent[0] - counted()) / rate)
            dashboard.get("tweets", topic=BRANDS[0])
            feeder.join(3)
        cpu = sum(process.cpu_times()[:2]) - cpu
        dashboard.wait_for(lambda: counted() == sent[0])
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024
    print(
        f"\n{rate:,} watched tweets/s for {seconds} s, all counted; at most {max(behind):.1f} s behind "
        f"the sender, {cpu / seconds:.0%} of a core, and {peak / 1e6:,.0f} MB of memory at its peak"
    )


def time_report(folder, texts, count):
    path, watch, out = folder / "tweets.jsonl", folder / "watch.toml", folder / "report.html"
    watch.write_text(WATCH_LIST.to_toml())
    for size in (100, count):  # the first compiles what a first run must
        with path.open("w", encoding="utf-8") as file:
            for number, text in zip(range(size), itertools.cycle(texts)):
                created = datetime.fromtimestamp(1_780_000_000 + number * 8 * DAY // size, UTC).isoformat()
                print(
                    json.dumps({"id": str(10**18 + number), "text": text, "created_at": created}), file=file
                )
        cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        skipstream("report", path, "--watch", watch, "--out", out)
        cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, time.perf_counter() - wall
    print(
        f"`report`, {count:,} tweets: {wall:.1f} s, {cpu:.1f} s CPU, {out.stat().st_size / 1e6:.1f} MB\n",
        flush=True,
    )


@click.command(help=__doc__)
@click.option(
    "--stored", default=10_000_000, help="Tweets in the store; 0 leaves out the views and the stream."
)
@click.option("--rate", default=6_000)
@click.option("--seconds", default=60, help="Of the stream; 0 leaves it out.")
@click.option("--reported", default=1_000_000, help="Tweets in the report's file; 0 leaves it out.")
def main(stored, rate, seconds, reported):
    texts, brands, labels = real_tweets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if reported:
            time_report(folder, texts, reported)
        if not stored:
            return
        with running_broker() as address:
            connection = new_connection(address, partitions=6)
            set_watch_list(connection, WATCH_LIST)
            (folder / "dashboard").mkdir()
            source = connection.topic("labelled")
            size = fill(folder / "dashboard" / f"{source}.duckdb", source, stored, texts, brands, labels)
            print(f"{stored:,} tweets in {len(BRANDS)} topics over {DAYS} days take {size / 1e9:.2f} GB\n")
            with Dashboard(connection, folder) as dashboard:
                time_views(dashboard)
                if seconds:
                    time_stream(dashboard, connection, folder, texts, rate, seconds)


if __name__ == "__main__":
    main()
