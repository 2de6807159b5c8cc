"""How long the dashboard takes to fill a new topic from Kafka, while live tweets keep coming."""

import itertools
import json
import tempfile
import threading
import time
from pathlib import Path

import click
import psutil

from skipstream.core.search.watchlist import WatchList
from skipstream.streams.kafka.watchlist import set_watch_list
from skipstream.streams.transport.writer import BulkWriter
from tests.benchmarks.dashboard import WATCH_LIST, real_tweets
from tests.dashboard.running import Dashboard
from tests.streams.cluster import new_connection, running_broker
from tests.streams.workers import Worker


@click.command(help=__doc__)
@click.option("--held", default=1_000_000, help="Tweets in Kafka before the first topic is added.")
@click.option("--rate", default=1_000)
@click.option("--brands", default="BrandD BrandA", help="Added in turn. These are in 6% and 50% of tweets.")
def main(held, rate, brands):
    texts, named, _ = real_tweets()
    posts, sent, stopping = itertools.cycle(zip(texts, named, strict=True)), [], threading.Event()

    def send(count):
        some = list(itertools.islice(posts, count))
        writer.write(
            [json.dumps({"id": str(n), "text": own[0]}).encode() for n, own in enumerate(some, len(sent))]
        )
        sent.extend(brand for _, brand in some)

    def feed():
        while not stopping.wait(0.1):
            send(rate // 10)

    def counted(name):
        """Floods too."""
        return sum(dashboard.counts().get(name, ()))

    with tempfile.TemporaryDirectory() as name, running_broker() as address:
        connection, folder, topics = new_connection(address, partitions=6), Path(name), {}
        with (
            Worker(connection, folder),
            Dashboard(connection, folder) as dashboard,
            BulkWriter(connection) as writer,
        ):
            for _ in range(held // 10_000):
                send(10_000)
            dashboard.wait_for(lambda: counted("all") == len(sent), 600)
            (feeder := threading.Thread(target=feed, daemon=True)).start()
            process = psutil.Process(dashboard.process.pid)
            for brand in brands.split():
                expected, behind = sent.count(brand), 0
                cpu, start = sum(process.cpu_times()[:2]), time.monotonic()
                set_watch_list(connection, WatchList(topics := topics | {brand: WATCH_LIST.topics[brand]}))
                while (
                    counted(brand) < expected
                    or (dashboard.get("state").get("history") or {}).get("done", 1) < 1
                ):
                    behind = max(behind, len(sent) - counted("all"))
                    time.sleep(1)
                cpu, wall = sum(process.cpu_times()[:2]) - cpu, time.monotonic() - start
                print(
                    f"{brand}: {expected:,} of {len(sent):,} tweets in {wall:.0f} s, {cpu:.0f} s CPU; "
                    f"live ones at most {behind / rate:.0f} s behind",
                    flush=True,
                )
            stopping.set()
            feeder.join()
            dashboard.wait_for(
                lambda: counted("all") == len(sent) and not dashboard.get("state").get("history")
            )
            print({brand: f"{counted(brand):,} counted of {sent.count(brand):,}" for brand in topics})


if __name__ == "__main__":
    main()
