"""One worker against its peers, Kafka to Kafka, in tweets for each second of the process's CPU time.

Each process starts on a backlog. It is timed from a tenth of the way through, so start-up counts for none.
"""

import argparse
import gzip
import itertools
import json
import re
import subprocess
import sys
import time
from collections import Counter
from typing import NamedTuple

import psutil
from confluent_kafka import Producer

from skipstream.streams.kafka.reader import assign
from skipstream.streams.kafka.writer import BulkWriter
from skipstream.streams.models.registry import Registry
from tests.benchmarks.stream_rig import kafka, real_texts, topics, trained
from tests.streams.workers import Worker
from tests.support import DATA, ROOT


def plain_payloads():
    for number, text in enumerate(itertools.cycle(real_texts()), 1_600_000_000_000_000_000):
        yield json.dumps({"id": str(number), "text": text}, ensure_ascii=False).encode()


def payloads_with_extras():
    for number, text in enumerate(itertools.cycle(real_texts())):
        extras = {"region": "eu-west", "followers": number % 9973, "author": f"user{number % 50_021}"}
        yield json.dumps({"id": str(number), "text": text, **extras}, ensure_ascii=False).encode()


def v1_payloads():
    with gzip.open(DATA / "payloads" / "v1-stream.jsonl.gz") as lines:
        return itertools.cycle([line for line in lines if line.strip() and "text" in json.loads(line)])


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


def watch_list(folder):
    """100 topics of 10 terms, from the tweets' own words after the 200 commonest."""
    counts = Counter(word for text in real_texts() for word in re.findall(r"\b[a-z]{3,}\b", text.lower()))
    terms = [word for word, _ in counts.most_common(1200)[200:]]
    path = folder / "watch.toml"
    path.write_text("".join(f"[topics.t{n}]\nterms = {json.dumps(terms[n::100])}\n" for n in range(100)))
    return path


class Case(NamedTuple):
    title: str
    share: float = 1  # of --tweets, so that slow cases do not take longer
    peer: str | None = None
    recipe: str | None = None
    watch: bool = False
    options: tuple = ()
    payloads: object = plain_payloads
    write: object = write_in_bulk
    baseline: bool = False  # run by the program given as --baseline


CASES = {
    "worker": Case("**skipstream worker**"),
    "baseline": Case("the baseline's worker", baseline=True),
    "confluent": Case("confluent-kafka batch loop, fastText, msgspec", 0.4, "confluent_loop"),
    "untokenised": Case("The same without tokenising", 0.5, "confluent_loop_untokenised"),
    "quix": Case("Quix Streams, fastText", 0.15, "quix_streams"),
    "faust": Case("skipstream's model in a per-message Faust agent", 0.02, "faust_per_message"),
    "skipgram": Case("worker, recipe skipgram", recipe="skipgram"),
    "stem": Case("worker, recipe stem", 0.3, recipe="stem"),
    "watch": Case("worker, watching 1,000 terms", watch=True),
    "lz4": Case("worker, lz4 output", options=("--compression", "lz4")),
    "exactly-once": Case("worker, `--exactly-once`", options=("--exactly-once",)),
    "extras": Case("worker, payloads with three more fields", payloads=payloads_with_extras),
    "keep": Case(
        "The same, keeping all three",
        options=("--keep", "region", "--keep", "followers", "--keep", "author"),
        payloads=payloads_with_extras,
    ),
    "single": Case("worker, one record in each Kafka batch", 0.05, write=write_one_at_a_time),
    "single-baseline": Case(
        "the baseline's worker, the same", 0.05, write=write_one_at_a_time, baseline=True
    ),
    "single-peer": Case("confluent-kafka loop, the same", 0.05, "confluent_loop", write=write_one_at_a_time),
    "v1": Case("worker, full v1.1 payloads", 0.1, payloads=v1_payloads),
    "v1-baseline": Case("the baseline's worker, the same", 0.1, payloads=v1_payloads, baseline=True),
    "v1-peer": Case("confluent-kafka loop, the same", 0.1, "confluent_loop", payloads=v1_payloads),
}


def start(case, connection, folder, baseline):
    if case.peer:
        command = [sys.executable, "-m", "tests.benchmarks.stream_peers", case.peer]
        return subprocess.Popen([*command, connection.broker, connection.prefix], cwd=ROOT)
    if case.recipe:
        Registry(connection).publish(trained(case.recipe))
    options = (*case.options, "--watch", watch_list(folder)) if case.watch else case.options
    return Worker(connection, folder, *options, program=baseline if case.baseline else None).process


def measure(case, address, folder, tweets, baseline):
    """Tweets per CPU second, tweets per second, and peak megabytes."""
    with topics(address) as connection, connection.consumer() as consumer:
        case.write(connection, itertools.islice(case.payloads(), tweets))
        partitions, samples, memory = assign(consumer, connection.topic("labelled")), [], 0
        child = start(case, connection, folder, baseline)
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


def main(tweets, cases, baseline):
    print("| Kafka to Kafka | Tweets per CPU second | The worker is | Tweets per second | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with kafka() as (folder, address):
        worker_rate = None
        for case in map(CASES.get, cases or CASES):
            if case.baseline and not baseline:
                continue
            rate, wall_rate, memory = measure(case, address, folder, int(tweets * case.share), baseline)
            rival = case.peer or case.baseline  # which is compared with the worker above it
            worker_rate = worker_rate if rival else rate
            ratio = f"{worker_rate / rate:.2f}x" if rival and worker_rate else ""
            print(f"| {case.title} | {rate:,.0f} | {ratio} | {wall_rate:,.0f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=2_000_000)
    parser.add_argument("--cases", nargs="+", choices=CASES)
    parser.add_argument("--baseline", help="the skipstream program of another release, to compare with")
    main(**vars(parser.parse_args()))
