"""Faults on three Kafka brokers and their workers while tweets stream through, and then a search for each."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from skipstream.streams.schemas import decode
from tests.benchmarks.stream_rig import PARTITIONS, real_texts
from tests.faults import signing_in
from tests.faults.chaos import FAULTS, SIGN_IN_SECONDS, Chaos, configure_topic
from tests.faults.feed import NOT_A_TWEET_EVERY, QuickFeed, timestamps
from tests.streams.cluster import ThreeBrokers, new_connection, records, wait_until

BROKER_FAULTS = ["kill_leader", "kill_leader", "freeze_broker", "rolling_restart", "outage"]
BROKER_FAULTS += ["unclean_election", "quota", "reauthentication"]
MODES = ["at-least-once", "exactly-once"]
WINDOW_SECONDS, MAX_GAP_SECONDS = 5, 15
WATCH_LIST = f'window_seconds = {WINDOW_SECONDS}\n[topics.day]\nterms = ["day"]\n'


def soak(folder, *, faults, outage, rate, seed, exactly_once):
    rng, start = random.Random(seed), time.monotonic()
    plan = list(faults or [*FAULTS, *BROKER_FAULTS])
    if not faults:
        rng.shuffle(plan)
    folder.mkdir(parents=True)
    (folder / "watch.toml").write_text(WATCH_LIST)
    options = ["--compression", "lz4", "--watch", folder / "watch.toml", *["--exactly-once"] * exactly_once]
    sessions = signing_in.SETTINGS | {"connections.max.reauth.ms": SIGN_IN_SECONDS * 1000}
    with ThreeBrokers(folder, more_settings=sessions, protocol=signing_in.PROTOCOL) as cluster:
        signing_in.set_password(cluster.address)
        connection = new_connection(cluster.address, PARTITIONS)
        configure_topic(connection, "labelled", {"message.timestamp.type": "LogAppendTime"})
        signed_in = signing_in.signed_in(connection, cluster.second_address)
        settings = {
            "session_timeout": 6,
            "outage_seconds": outage,
            "options": options,
            "signed_in": signed_in,
        }
        with Chaos(cluster, connection, folder, rng, **settings) as chaos:
            chaos.settle()
            with QuickFeed(connection, rate, real_texts()) as feed:
                chaos.feed = feed
                for fault in plan:
                    print(f"{time.monotonic() - start:4.0f} s  {fault}", file=sys.stderr)
                    chaos.inject(fault)
            chaos.settle()
            versions = {worker.versions()["en"] for worker in chaos.workers}
            outcome, labelled = feed.audit(), timestamps(connection, "labelled")
            windows, wrong = check_trends(connection, feed.dropped)
        gaps = longest_gaps([np.sort(np.concatenate(labelled))], chaos.outages, chaos.began)
        partition_gaps = longest_gaps(labelled, chaos.outages, chaos.began)
    longest = max((gap for fault, gap in gaps.items() if fault != "quota"), default=0)
    rows = {
        "Seed": seed,
        "Minutes": f"{(time.monotonic() - start) / 60:.1f}",
        "Messages": f"{outcome.sent:,}",
        "Dropped by Kafka in an unclean election": f"{len(feed.dropped):,}",
        "Lost": f"{outcome.lost:,}",
        "Repeated": f"{outcome.duplicates:,} ({outcome.duplicates / outcome.sent:.2%})",
        "Trends exact": f"{'no' if wrong else 'yes'}: {wrong} of {windows} windows differ",
        "Worker exits over a broker fault, or for no reason": len(chaos.unasked_exits),
        "Worker exits on refused output": chaos.refusals,
        "Longest gap in labelling while a majority was up, with no quota": f"{longest:.1f} s",
        "Model versions in service at the end": len(versions),
    }
    print(f"| Soak, {'exactly' if exactly_once else 'at least'} once | |\n| --- | ---: |")
    print("\n".join(f"| {name} | {value} |" for name, value in rows.items()))
    print("\n| Fault | Times | Longest gap, s | In one partition, s |\n| --- | ---: | ---: | ---: |")
    for fault, count in Counter(plan).most_common():
        print(f"| {fault.replace('_', ' ')} | {count} | {gaps[fault]:.1f} | {partition_gaps[fault]:.1f} |")
    print(*chaos.unasked_exits, *chaos.complaints, sep="\n")
    failures = (
        outcome.lost,
        exactly_once and outcome.duplicates,
        wrong,
        chaos.unasked_exits,
        chaos.complaints,
        len(versions) > 1,
    )
    # A transaction's markers go from broker to broker, and can wait out Kafka's own timeout on a dead one.
    return not any(failures) and (exactly_once or longest <= MAX_GAP_SECONDS)


def check_trends(connection, dropped):
    """How many windows the workers read tweets in, and in how many the trends give another count."""
    gone = [moment for number, moment in dropped.items() if number % NOT_A_TWEET_EVERY]
    starts = np.concatenate([*timestamps(connection, "raw"), gone]) // WINDOW_SECONDS * WINDOW_SECONDS
    expected = Counter(starts.tolist())

    def published():
        trends = (decode("trends", record.value) for record in records(connection, "trends"))
        return {trend.start.timestamp(): trend.tweets for trend in trends if trend.topic == "all"}

    wait_until(lambda: max(published(), default=0) >= max(expected) or time.sleep(1))
    counts = published()
    wrong = [start for start in sorted({*expected, *counts}) if counts.get(start, 0) != expected[start]]
    for start in wrong:
        print(f"{time.ctime(start)}: {counts.get(start)} counted of {expected[start]}", file=sys.stderr)
    return len(expected), len(wrong)


def longest_gaps(series, outages, began):
    """The longest time with no labelled record, less any outage, by the last fault before its middle."""
    longest, moments = Counter(), sorted(began)
    for times in map(np.unique, series):
        starts, ends = times[:-1], times[1:]
        gaps = ends - starts
        for down, up in outages:
            gaps -= np.maximum(0, np.minimum(ends, up) - np.maximum(starts, down))
        causes = np.maximum(0, np.searchsorted(moments, (starts + ends) / 2) - 1)
        for index, moment in enumerate(moments):
            longest[began[moment]] = max(longest[began[moment]], gaps[causes == index].max(initial=0))
    return longest


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--faults", nargs="+", choices=[*FAULTS, *{*BROKER_FAULTS}], help="only these, in order"
    )
    parser.add_argument("--outage", type=float, default=45, help="seconds for which every broker is down")
    parser.add_argument("--rate", type=int, default=6000, help="messages a second")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--folder", type=Path, help="keep the logs here")
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory(prefix="skipstream-soak-") as scratch:
        folder, modes = arguments.pop("folder") or Path(scratch), arguments.pop("modes")
        passed = [soak(folder / mode, exactly_once=mode == "exactly-once", **arguments) for mode in modes]
    sys.exit(0 if all(passed) else 1)
