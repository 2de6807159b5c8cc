"""`classify` on each file format, start-up included, beside `predict` on the same tweets.

The share compares CPU time, with both held to one core. They take turns, as a machine's speed drifts.

python -m tests.benchmarks.classify [TWEETS]
"""

import csv
import gzip
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow
from pyarrow import parquet

from skipstream.core import load_model
from skipstream.core.files import read_examples
from tests.support import DATA, SKIPSTREAM

OUTPUTS = {"CSV out": ["--csv"], "Parquet out": ["--parquet"]}
RUNS = 3


def write_inputs(folder, texts):
    """Yields each format's name, file and count of tweets. Only one file exists at a time."""
    records = [{"id": str(10**18 + number), "text": text} for number, text in enumerate(texts)]

    def lines(name, rows, opener=open):
        with opener(folder / name, "wt", encoding="utf-8") as file:
            file.writelines(row + "\n" for row in rows)
        return folder / name

    def dumps(record):
        return json.dumps(record, ensure_ascii=False)

    def table(name, delimiter):
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *map(dict.values, records)])
        return folder / name

    def captured(name, count):
        payloads = (gzip.open if name.endswith(".gz") else open)(DATA / "payloads" / name, "rt")
        posts = [line.strip() for line in payloads if '"text"' in line]
        return lines("captured.jsonl", itertools.islice(itertools.cycle(posts), count)), count

    count = len(texts)
    yield "one line", lines("one.txt", texts[:1]), 1
    for name in ("JSON Lines", "JSON Lines, CSV out", "JSON Lines, Parquet out"):
        yield name, lines("plain.jsonl", map(dumps, records)), count
    yield "JSON Lines, gzip", lines("a.gz", map(dumps, records), partial(gzip.open, compresslevel=1)), count
    others = ({"id": int(record["id"]), "text": record["text"], "user": "someone"} for record in records)
    yield "JSON Lines, numeric ids and other keys", lines("other.jsonl", map(dumps, others)), count
    yield "JSON array", lines("array.json", [dumps(records)]), count
    yield "plain text", lines("plain.txt", (" ".join(text.split()) for text in texts)), count
    yield "CSV", table("table.csv", ","), count
    yield "CSV, CSV out", table("table.csv", ","), count
    yield "TSV", table("table.tsv", "\t"), count
    parquet.write_table(pyarrow.Table.from_pylist(records), folder / "table.parquet", use_dictionary=False)
    yield "Parquet, Parquet out", folder / "table.parquet", count
    yield "Twitter v1.1 payloads", *captured("v1-stream.jsonl.gz", count // 10)
    yield "Jetstream posts", *captured("jetstream-v1.jsonl", count // 2)


def cpu_seconds(*arguments):
    before = os.times()
    subprocess.run([*SKIPSTREAM, "classify", *arguments], stdout=subprocess.DEVNULL, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def predict_seconds(model, texts):
    started = time.thread_time()
    model.predict(texts)
    return time.thread_time() - started


@contextmanager
def one_core():
    """For this thread, and the processes that it starts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def main(count=1_000_000):
    tweets = read_examples([DATA / "semeval" / "twitter-2016test-A.tsv"]).texts
    texts = list(itertools.islice(itertools.cycle(tweets), count))
    model = load_model()
    print("| Input | Tweets | CPU seconds | Share of `predict`'s rate | The same, less start-up |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, one_core():
        for name, path, size in write_inputs(Path(folder), texts):
            options = OUTPUTS.get(name.rpartition(", ")[2], ())
            turns = [(cpu_seconds(path, *options), predict_seconds(model, texts)) for _ in range(RUNS)]
            cpu, predict = map(min, zip(*turns, strict=True))
            if size == 1:
                start_up, shares = cpu, " | "
            else:
                shares = " | ".join(f"{size / each * predict / count:.0%}" for each in (cpu, cpu - start_up))
            print(f"| {name} | {size:,} | {cpu:.2f} | {shares} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
