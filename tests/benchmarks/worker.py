"""One worker against its peers, Kafka to Kafka, in tweets for each second of the process's CPU time.

Each process starts on a backlog. It is timed from a tenth of the way through, so start-up counts for none.
"""

import argparse
import gzip
import itertools
import json
import random
import re
import time
from collections import Counter
from typing import NamedTuple

import numpy as np
import psutil
from confluent_kafka import Producer

from skipstream.core.files import read_examples
from skipstream.streams.kafka.reader import assign
from skipstream.streams.models.registry import Registry
from skipstream.streams.transport.writer import BulkWriter
from tests.benchmarks.stream_rig import kafka, real_texts, start_peer, topics, trained
from tests.streams.workers import Worker
from tests.support import DATA

FIRST_ID = 1_600_000_000_000_000_000
COMMON, RARE = 200, 5000  # the rank of the first watched word


def plain_payloads(texts=None):
    for number, text in enumerate(itertools.cycle(texts or real_texts()), FIRST_ID):
        yield json.dumps({"id": str(number), "text": text}, ensure_ascii=False).encode()


def six_language_payloads():
    """Equal shares, shuffled, with no tags."""
    foreign = read_examples(sorted((DATA / "languages").glob("*.tsv"))).texts
    texts = foreign + real_texts()[: len(foreign) // 5]
    random.Random(0).shuffle(texts)
    return plain_payloads(texts)


def payloads_with_extras():
    for number, text in enumerate(itertools.cycle(real_texts())):
        extras = {"region": "eu-west", "followers": number % 9973, "author": f"user{number % 50_021}"}
        yield json.dumps({"id": str(number), "text": text, **extras}, ensure_ascii=False).encode()


def v1_payloads():
    with gzip.open(DATA / "payloads" / "v1-stream.jsonl.gz") as lines:
        return itertools.cycle([line for line in lines if line.strip() and "text" in json.loads(line)])


def jetstream_payloads():
    """Captured posts, with real English tweets as their texts, so that none is skipped for its language."""
    lines = (DATA / "payloads" / "jetstream-v1.jsonl").read_bytes().splitlines()
    posts = [event for event in map(json.loads, lines) if "text" in event.get("commit", {}).get("record", {})]
    for number, (event, text) in enumerate(zip(itertools.cycle(posts), itertools.cycle(real_texts()))):
        event["commit"]["record"] |= {"text": text, "langs": ["en"]}
        event["commit"]["rkey"], event["time_us"] = f"{number:013}", 1_783_175_888_000_000 + 10_000 * number
        yield json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode()


def write_in_bulk(connection, payloads):
    with BulkWriter(connection) as writer:
        while chunk := list(itertools.islice(payloads, 2000)):
            writer.write(chunk)


def write_one_at_a_time(connection, payloads):
    """Every record is a Kafka batch of its own."""
    producer = Producer({"bootstrap.servers": connection.broker, "batch.num.messages": 1, "linger.ms": 0})
    for number, payload in enumerate(payloads, 1):
        producer.produce(connection.topic("raw"), payload)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()


def watch_list(folder, passed_over=COMMON):
    """100 topics of 10 terms, from the tweets' own words after the commonest."""
    counts = Counter(word for text in real_texts() for word in re.findall(r"\b[a-z]{3,}\b", text.lower()))
    terms = [word for word, _ in counts.most_common(passed_over + 1000)[passed_over:]]
    path = folder / "watch.toml"
    path.write_text("".join(f"[topics.t{n}]\nterms = {json.dumps(terms[n::100])}\n" for n in range(100)))
    return path


class Case(NamedTuple):
    title: str
    share: float = 1  # of --tweets, so that slow cases do not take longer
    peer: tuple = ()
    recipe: str | None = None
    watch: int = 0
    options: tuple = ()
    payloads: object = plain_payloads
    write: object = write_in_bulk


PEER, KEEP = "confluent_loop", ("--keep", "region", "--keep", "followers", "--keep", "author")
CASES = {
    "worker": Case("**skipstream worker**"),
    "peer": Case("confluent-kafka batch loop, msgspec, fastText", 0.4, (PEER,)),
    "six": Case("worker, six languages", payloads=six_language_payloads),
    "quix": Case("Quix Streams, fastText", 0.1, ("quix_streams",)),
    "faust": Case("skipstream's model in a per-message Faust agent", 0.01, ("faust_per_message",)),
    "watch": Case("worker, watching 1,000 common words", watch=COMMON),
    "watch-rare": Case("worker, watching 1,000 rarer words", watch=RARE),
    "skipgram": Case("worker, recipe skipgram", recipe="skipgram"),
    "stem": Case("worker, recipe stem", 0.5, recipe="stem"),
    "lz4": Case("worker, lz4 output", options=("--compression", "lz4")),
    "exactly-once": Case("worker, `--exactly-once`", options=("--exactly-once",)),
    "keep": Case("worker, keeping three more fields", options=KEEP, payloads=payloads_with_extras),
    "single": Case("worker, one record in each Kafka batch", 0.1, write=write_one_at_a_time),
    "single-peer": Case("the peer on those", 0.1, (PEER,), write=write_one_at_a_time),
    "v1": Case("worker, whole v1.1 payloads", 0.15, payloads=v1_payloads),
    "v1-peer": Case("the peer on those", 0.15, (PEER, "v1"), payloads=v1_payloads),
    "jetstream": Case("worker, Jetstream events", 0.3, payloads=jetstream_payloads),
    "jetstream-peer": Case("the peer on those", 0.3, (PEER, "jetstream"), payloads=jetstream_payloads),
}


def start(case, connection, folder, program):
    if case.peer:
        return start_peer(connection, folder, *case.peer)
    if case.recipe:
        Registry(connection).publish(trained(case.recipe))
    options = (*case.options, "--watch", watch_list(folder, case.watch)) if case.watch else case.options
    return Worker(connection, folder, *options, program=program).process


def measure(case, address, folder, tweets, program):
    """Tweets per CPU second, tweets per second, and peak megabytes."""
    with topics(address) as connection, connection.consumer() as consumer:
        case.write(connection, itertools.islice(case.payloads(), tweets))
        partitions, samples, memory = assign(consumer, connection.topic("labelled")), [], 0
        child = start(case, connection, folder, program)
        try:
            process, done = psutil.Process(child.pid), 0
            while done < tweets:
                time.sleep(0.02)
                assert child.poll() is None, f"{case.title} ended with status {child.returncode}"
                done = sum(consumer.end_offsets(partitions).values())
                memory = max(memory, process.memory_info().rss)
                if done >= tweets / 10:
                    samples.append((done, sum(process.cpu_times()[:2]), time.monotonic()))
        finally:
            child.kill()
            child.wait()
    count, cpu, wall = (last - first for first, last in zip(samples[0], samples[-1], strict=True))
    return count / cpu, count / wall, memory / 1e6


def main(tweets, cases, rounds, program):
    """The cases take turns, so that a slow minute of the machine does not fall on one of them."""
    chosen = [CASES[name] for name in cases or CASES]
    with kafka() as (folder, address):
        results = [
            [measure(case, address, folder, int(tweets * case.share), program) for case in chosen]
            for _ in range(rounds)
        ]
    print("| Kafka to Kafka | Tweets per CPU second | The worker is | Tweets per second | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    worker_rate = None
    for case, (rate, wall_rate, memory) in zip(chosen, np.median(results, axis=0), strict=True):
        worker_rate = worker_rate if case.peer else rate  # a peer is compared with the worker above it
        ratio = f"{worker_rate / rate:.2f}x" if case.peer and worker_rate else ""
        print(f"| {case.title} | {rate:,.0f} | {ratio} | {wall_rate:,.0f} | {memory:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=2_000_000)
    parser.add_argument("--cases", nargs="+", choices=CASES)
    parser.add_argument("--rounds", type=int, default=1, help="of which the median is given")
    parser.add_argument("--program", help="the skipstream of another release, in place of this one")
    main(**vars(parser.parse_args()))
