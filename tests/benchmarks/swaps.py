"""A worker's start, and a model swap under a steady load."""

import argparse
import gc
import subprocess
import time

import numpy as np

from skipstream.streams.models.registry import Registry
from tests.benchmarks.steady import stream
from tests.benchmarks.stream_rig import PARTITIONS, kafka, topics, trained
from tests.streams.cluster import environment
from tests.streams.workers import Worker, wait_shared
from tests.support import SKIPSTREAM


def start_up(address, folder):
    with topics(address) as connection:
        started = time.monotonic()
        with Worker(connection, folder):
            yield "Start to ready, compiled code cached", f"{time.monotonic() - started:.1f} s"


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


def main(rate, recipes):
    models = [trained(recipe) for recipe in recipes]
    print("| Measure | Result |\n| --- | ---: |")
    with kafka() as (folder, address):
        with topics(address) as connection, Worker(connection, folder):
            pass  # fills the cache of compiled code
        for rows in start_up(address, folder), swaps(address, folder, rate, models):
            for title, result in rows:
                print(f"| {title} | {result} |", flush=True)


if __name__ == "__main__":
    gc.disable()  # a collection here would look like a pause of the workers
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=6000)
    parser.add_argument("--recipes", nargs="*", default=["skipgram", "stem", "default"])
    main(**vars(parser.parse_args()))
