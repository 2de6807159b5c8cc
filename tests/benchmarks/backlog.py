"""A worker's memory while it works through a large backlog, at first with Kafka throttling its output."""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from skipstream.streams.kafka.apache import ApacheKafka
from tests.benchmarks.stream_rig import PARTITIONS, real_texts
from tests.faults.chaos import limit_workers_output
from tests.faults.feed import Feed
from tests.streams.cluster import new_connection
from tests.streams.workers import Worker, wait_committed

SLOW_SECONDS = 30


def peak_megabytes(worker, until):
    process, peak = psutil.Process(worker.process.pid), 0
    while not until():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.1)
    return f"{max(peak, process.memory_info().rss) / 1e6:.0f}"


def main(folder, tweets):
    with ApacheKafka(folder / "kafka") as broker:
        connection = new_connection(broker.address, PARTITIONS)
        feed = Feed(connection, texts=real_texts())
        feed.write(tweets)
        limit_workers_output(broker, 1_000_000)
        print(f"| Backlog of {tweets:,} | Peak MB |\n| --- | ---: |")
        with Worker(connection, folder, "--compression", "lz4") as worker:
            end = time.monotonic() + SLOW_SECONDS
            peak = peak_megabytes(worker, lambda: time.monotonic() > end)
            print(f"| {SLOW_SECONDS} s with the output held to 1 MB/s | {peak} |", flush=True)
            limit_workers_output(broker, 10**12)
            for quarter in range(1, 5):
                goal = tweets * quarter // 4
                peak = peak_megabytes(
                    worker, lambda n=goal: worker.metric("skipstream_messages_received_total") >= n
                )
                print(f"| Then flat out, up to {goal:,} | {peak} |", flush=True)
            wait_committed(connection, worker)
        outcome = feed.audit()
        print(f"\n{outcome.lost:,} lost, {outcome.duplicates:,} duplicates.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory(prefix="skipstream-backlog-") as scratch:
        main(Path(scratch), parser.parse_args().tweets)
