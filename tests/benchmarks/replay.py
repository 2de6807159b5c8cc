"""How fast `skipstream replay` fills the raw topic on Apache Kafka, flat out, start-up included."""

import itertools
import json
import lzma
import resource
import tempfile
import time
from pathlib import Path

import click

from tests.streams.cluster import environment, new_connection, running_broker
from tests.support import DATA, skipstream

ROWS = {
    "tweets.tsv": lambda number, text: f"{number}\tneutral\t{text}\n",
    "tweets.jsonl": lambda number, text: (
        json.dumps({"id": str(number), "text": text}, ensure_ascii=False) + "\n"
    ),
}


def cpu_seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@click.command(help=__doc__)
@click.option("--tweets", default=3_000_000)
def main(tweets):
    with lzma.open(DATA / "pool" / "model-labelled.tsv.xz", "rt", encoding="utf-8") as pool:
        texts = [line.rstrip("\n").split("\t")[-1] for line in itertools.islice(pool, 1, tweets + 1)]
    print("| File | Tweets | Tweets per CPU second | Tweets per second |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, running_broker() as address:
        env = environment(new_connection(address, partitions=6))
        for name, row in ROWS.items():
            path = Path(folder, name)
            path.write_text(row(0, "compiles what a first run must"), encoding="utf-8")
            skipstream("replay", path, env=env)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(map(row, range(10**17, 10**17 + tweets), itertools.cycle(texts)))
            cpu, wall = cpu_seconds_of_children(), time.perf_counter()
            sent = json.loads(skipstream("replay", path, "--json", env=env).stdout)["sent"]
            cpu, wall = cpu_seconds_of_children() - cpu, time.perf_counter() - wall
            print(f"| {name} | {sent:,} | {sent / cpu:,.0f} | {sent / wall:,.0f} |")


if __name__ == "__main__":
    main()
