"""Workers under a steady load: latency, memory, a model swap and a cold start.

Latency runs from the producer's call until a consumer of the labelled topic has the tweet.
"""

import argparse
import gc
import subprocess
import time

import numpy as np
import psutil
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition

from skipstream.streams.models.registry import Registry
from tests.benchmarks.stream_rig import PARTITIONS, kafka, topics, trained
from tests.benchmarks.worker import plain_payloads
from tests.streams.cluster import environment
from tests.streams.workers import Worker, wait_shared
from tests.support import SKIPSTREAM


def stream(connection, rate, seconds, version=b""):
    """Send tweets evenly, until `version` has labelled them all for some seconds.

    Gives when each left and came back, its partition, and whether `version` labelled it.
    """

    def is_new(value):
        return version in value or b'"model":null' in value  # a skipped tweet names no model

    broker, raw = {"bootstrap.servers": connection.broker}, connection.topic("raw")
    producer = Producer(broker | {"acks": "all", "sticky.partitioning.linger.ms": 0})
    consumer = Consumer(broker | {"group.id": "latency", "enable.auto.commit": False})
    sources = [
        TopicPartition(connection.topic("labelled"), number, OFFSET_END) for number in range(PARTITIONS)
    ]
    ends = [consumer.get_watermark_offsets(source)[1] for source in sources]
    consumer.assign(
        [TopicPartition(source.topic, source.partition, ends[source.partition]) for source in sources]
    )
    producer.list_topics(raw)
    payloads, rows, sent, start = plain_payloads(), [], 0, time.time()
    end = start + seconds
    while time.time() < end or len(rows) < sent:
        assert time.time() < start + seconds + 120, "tweets are missing, or the version never took over"
        while sent < rate * (min(end, time.time()) - start):
            producer.produce(raw, next(payloads))
            sent += 1
        producer.poll(0)
        messages, now = consumer.consume(1000, 0.001), time.time()
        new = [(m.timestamp()[1] / 1000, now, m.partition(), is_new(m.value())) for m in messages]
        if not all(row[-1] for row in new):
            end = now + seconds
        rows += new
    consumer.close()
    return np.array(rows).T


def one_worker(address, folder, rate, seconds, options, program):
    with topics(address) as connection:
        started = time.monotonic()
        with Worker(connection, folder, *options, program=program) as worker:
            yield "Start to ready, compiled code cached", f"{time.monotonic() - started:.1f} s"
            process = psutil.Process(worker.process.pid)
            process.cpu_percent()
            time.sleep(3)
            yield "CPU when idle", f"{process.cpu_percent():.0f}% of a core"
            stream(connection, rate, 20)  # a new broker is slow until its own code is compiled
            process.cpu_percent()
            sent, received, _, _ = stream(connection, rate, seconds)
            p50, p99, worst = np.percentile(received - sent, [50, 99, 100]) * 1000
            yield f"Latency at {rate:,} tweets/s: median, p99, most", f"{p50:.0f}, {p99:.0f}, {worst:.0f} ms"
            yield "CPU at that rate", f"{process.cpu_percent():.0f}% of a core"
            yield "Memory at that rate", f"{process.memory_info().rss / 1e6:.0f} MB"


def swaps(address, folder, rate, models):
    with topics(address) as connection, Worker(connection, folder) as one, Worker(connection, folder) as two:
        wait_shared([one, two], PARTITIONS)
        for model in models:
            model.save(folder / "model")
            command = [*SKIPSTREAM, "models", "publish", folder / "model"]
            with subprocess.Popen(
                command, env=environment(connection), stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            ):
                _, received, partitions, swapped = stream(connection, rate, 3, model.version.encode())
            published = Registry(connection).catalogue().entries[model.version].published
            pause = max(np.diff(received[partitions == number]).max() for number in range(PARTITIONS))
            delay = received[swapped == 0].max() - published
            title = f"Swap to {model.recipe}, two workers at {rate:,} tweets/s: longest pause, time for both"
            yield title, f"{pause * 1000:.0f} ms, {delay:.1f} s"


def main(rate, seconds, recipes, exactly_once, program):
    models = [trained(recipe) for recipe in recipes]
    print("| Measure | Result |\n| --- | ---: |")
    with kafka() as (folder, address):
        with topics(address) as connection, Worker(connection, folder):
            pass  # fills the cache of compiled code
        alone = one_worker(address, folder, rate, seconds, ["--exactly-once"] * exactly_once, program)
        for rows in (alone, swaps(address, folder, rate, models) if models else ()):
            for title, result in rows:
                print(f"| {title} | {result} |", flush=True)


if __name__ == "__main__":
    gc.disable()  # a collection here would look like a pause of the workers
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=6000)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--recipes", nargs="*", default=["skipgram", "stem", "default"])
    parser.add_argument("--exactly-once", action="store_true")
    parser.add_argument("--program", help="the skipstream of another release, for the first rows")
    main(**vars(parser.parse_args()))
