"""The CPU time of monitoring, without Kafka: in each worker, and in the agent that counts every window."""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from skipstream.core import load_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.search.watchlist import read_watch_list
from skipstream.core.trends.digest import Digest
from skipstream.core.trends.digester import Digester, RecordMetadata
from skipstream.core.trends.matching import Watched
from skipstream.core.trends.tracker import Tracker
from skipstream.core.tweet import Tweet
from tests.benchmarks.stream_rig import real_texts
from tests.benchmarks.worker import watch_list

PARTITIONS, WORKERS, RATE = 48, 8, 1_000_000


def digests(watched, batches, tweets):
    """For each second of a stream at RATE, the records that its workers write. Then their CPU seconds."""
    size, digesters = len(batches[0].posts), [Digester() for _ in range(WORKERS)]
    seconds, began = [], time.process_time()
    numbered = zip(range(tweets // size), itertools.cycle(batches))
    for second, own in itertools.groupby(numbered, lambda pair: pair[0] * size // RATE):
        for number, labelled in own:
            turn, partition = divmod(number, PARTITIONS)
            offsets = np.arange(turn * size, (turn + 1) * size)
            metadata = RecordMetadata(
                {partition: (turn * size, (turn + 1) * size)},
                np.full(size, partition),
                offsets,
                np.full(size, 1000 * second),
                np.zeros(size, bool),
            )
            digesters[partition % WORKERS].add(metadata, labelled, watched.match(labelled), second)
        seconds.append([record for digester in digesters for record in digester.records(everything=True)])
    return seconds, time.process_time() - began


def count(watched, seconds):
    table, decode = {}, msgspec.msgpack.Decoder(list[Digest]).decode
    tracker, began = Tracker(watched, PARTITIONS, table.get), time.process_time()
    for records in seconds:
        for record in records:
            tracker.add(decode(record))
        table.update(tracker.checkpoint().changes)
    return time.process_time() - began


def main(tweets, sizes):
    with tempfile.TemporaryDirectory() as folder:
        watched = Watched(read_watch_list(watch_list(Path(folder))))
    model, pool = load_model(), [Tweet(str(10**18 + row), text) for row, text in enumerate(real_texts())]
    print("| Tweets a batch | Worker, µs a tweet | Digest bytes a tweet | Agent, tweets a CPU second |")
    print("| ---: | ---: | ---: | ---: |")
    for size in sizes:
        batches = [label_tweets(model, pool[row : row + size]) for row in range(0, len(pool) - size, size)]
        count(watched, digests(watched, batches, size)[0])  # loads the compiled code
        seconds, spent = digests(watched, batches, tweets)
        weight = sum(len(record) for records in seconds for record in records) / tweets
        rate = tweets / count(watched, seconds)
        print(f"| {size:,} | {spent / tweets * 1e6:.2f} | {weight:.0f} | {rate:,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=2_000_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 200])
    main(**vars(parser.parse_args()))
