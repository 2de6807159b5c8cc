"""Random faults on Apache Kafka while tweets stream through, and then a search for every one of them."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from skipstream.streams.kafka.apache import ApacheKafka
from tests.benchmarks.stream_rig import real_texts
from tests.faults.chaos import FAULTS, Chaos
from tests.faults.feed import Feed
from tests.streams.cluster import new_connection


def soak(folder, faults, tweets, seed):
    rng, start = random.Random(seed), time.monotonic()
    plan = [*FAULTS, *rng.choices(list(FAULTS), FAULTS.values(), k=max(0, faults - len(FAULTS)))][:faults]
    rng.shuffle(plan)
    with ApacheKafka(folder / "kafka") as broker:
        connection = new_connection(broker.address, partitions=6)
        feed = Feed(connection, rate=tweets / faults / 5, texts=real_texts())
        timing = {"session_timeout": 3, "freeze_seconds": 30}
        with Chaos(broker, connection, folder, rng, **timing, options=["--compression", "lz4"]) as chaos:
            with feed:
                for number, fault in enumerate(plan, 1):
                    print(f"{time.monotonic() - start:4.0f} s  fault {number}: {fault}", file=sys.stderr)
                    chaos.inject(fault)
                    # Spread the tweets that are left over the faults that are left.
                    feed.rate = max(2000, (tweets - feed.sent) / (faults - number + 1) / 5)
            feed.write(max(0, tweets - feed.sent))
            chaos.settle()
            versions = {worker.versions()["en"] for worker in chaos.workers}
        outcome = feed.audit()
    print("| Soak | |\n| --- | ---: |")
    print(f"| Seed | {seed} |\n| Minutes | {(time.monotonic() - start) / 60:.1f} |")
    print(f"| Messages | {outcome.sent:,} |\n| **Lost** | **{outcome.lost:,}** |")
    print(f"| Duplicates | {outcome.duplicates:,} ({outcome.duplicates / outcome.sent:.2%}) |")
    print(
        f"| Model versions in service at the end | {len(versions)} |\n| Faults | {chaos.injected.total()} |"
    )
    for fault, count in chaos.injected.most_common():
        print(f"| - {fault.replace('_', ' ')} | {count} |")
    for line, count in Counter(chaos.unasked_exits).items():
        print(f"| Exit and restart: `{line.replace(connection.prefix, 'tweets')}` | {count} |")
    return outcome.lost == 0 and len(versions) == 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--tweets", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory(prefix="skipstream-soak-") as scratch:
        sys.exit(0 if soak(Path(scratch), **vars(parser.parse_args())) else 1)
