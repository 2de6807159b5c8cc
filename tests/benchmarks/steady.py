"""A worker and the fastest peer under steady loads: CPU, latency and memory.

Latency runs from the producer's call until a consumer of the labelled topic has the tweet.
"""

import argparse
import gc
import os
import threading
import time
from typing import NamedTuple

import numpy as np
import psutil
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition

from skipstream.streams.kafka.reader import assign
from tests.benchmarks.stream_rig import kafka, start_peer, topics
from tests.benchmarks.worker import FIRST_ID, PEER, plain_payloads, watch_list
from tests.streams.workers import Worker

WARM_UP_SECONDS = 3


class Load(NamedTuple):
    rate: int
    partitions: int = 6
    options: tuple = ()  # of the worker, which then has no peer
    watch: object = None  # writes a watch list in a folder


def one_topic(folder):
    """All but one tweet in 200 have one of these words."""
    words = "the to a i on in and for of is you at it with be tomorrow may my day night"
    (path := folder / "one.toml").write_text(f"[topics.most]\nterms = {words.split()}\n")
    return path


LOADS = {
    "6": Load(6000),
    "48": Load(6000, 48),
    "trickle": Load(100),
    "idle": Load(0),
    "watch": Load(6000, options=("--watch",), watch=watch_list),
    "watch-one": Load(6000, options=("--watch",), watch=one_topic),
    "exactly-once": Load(6000, options=("--exactly-once",)),
}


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
        TopicPartition(connection.topic("labelled"), number, OFFSET_END)
        for number in range(connection.partitions)
    ]
    with connection.consumer() as patient:  # new topics' leaders take a moment
        ends = {
            source.partition: end
            for source, end in patient.end_offsets(assign(patient, sources[0].topic)).items()
        }
    consumer.assign(
        [TopicPartition(source.topic, source.partition, ends[source.partition]) for source in sources]
    )
    producer.list_topics(raw)
    payloads, rows, sent, start = plain_payloads(), [], [], time.time()
    end = start + seconds
    while time.time() < end or len(rows) < len(sent):
        assert time.time() < start + seconds + 120, "tweets are missing, or the version never took over"
        while len(sent) < rate * (min(end, time.time()) - start):
            sent.append(time.time())
            producer.produce(raw, next(payloads))
        producer.poll(0)
        messages, now = consumer.consume(1000, 0.001), time.time()
        new = [(sent[int(m.key()) - FIRST_ID], now, m.partition(), is_new(m.value())) for m in messages]
        if not all(row[-1] for row in new):
            end = now + seconds
        rows += new
    consumer.close()
    return np.array(rows).reshape(-1, 4).T


def measure(address, folder, load, seconds, peer, program):
    options = (*load.options, load.watch(folder)) if load.watch else load.options
    with topics(address, load.partitions) as connection:
        if peer:
            child = start_peer(connection, folder, PEER)
        else:
            child = Worker(connection, folder, *options, session_timeout=None, program=program).process
        try:
            process = psutil.Process(child.pid)
            stream(connection, 100, 0.1)  # returns once it has started
            threading.Timer(WARM_UP_SECONDS, process.cpu_percent).start()
            sent, received, _, _ = stream(connection, load.rate, WARM_UP_SECONDS + seconds)
            cpu, memory = process.cpu_percent(), process.memory_info().rss / 1e6
        finally:
            child.kill()
            child.wait()
    delays = (received - sent)[WARM_UP_SECONDS * load.rate :] * 1000
    latency = "{:.0f}, {:.0f}".format(*np.percentile(delays, [50, 99])) if load.rate else ""
    return f"{cpu:.1f}% | {latency} | {memory:.0f}"


def main(loads, seconds, no_peer, program):
    print("| Tweets a second | Partitions | Process | CPU, of a core | Median and p99, ms | MB |")
    print("| ---: | ---: | --- | ---: | ---: | ---: |")
    with kafka() as (folder, address):
        if "SKIPSTREAM_TEST_BROKER" not in os.environ:  # a new broker is slow until its own code is compiled
            measure(address, folder, LOADS["6"], 20, False, program)
        for title in loads or LOADS:
            load = LOADS[title]
            for peer in [False] if load.options or no_peer else [False, True]:
                name = "peer" if peer else f"worker, {title}" if load.options else "worker"
                result = measure(address, folder, load, seconds, peer, program)
                print(f"| {load.rate:,} | {load.partitions} | {name} | {result} |", flush=True)


if __name__ == "__main__":
    gc.disable()  # a collection here would look like a pause of the worker
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loads", nargs="+", choices=LOADS)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--program", help="the skipstream of another release, in place of this one")
    main(**vars(parser.parse_args()))
