"""How long Review takes to save an answer, with many labels stored and two people's pages open."""

import json
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import msgspec
import numpy as np

from skipstream.core.labels import LABELS
from skipstream.core.model import bundled_version
from skipstream.streams.kafka.watchlist import set_watch_list
from skipstream.streams.models.feedback import answer_to, writing
from skipstream.streams.schemas import Question
from tests.benchmarks.dashboard import WATCH_LIST, fill, real_tweets
from tests.dashboard.running import Dashboard
from tests.streams.cluster import new_connection, running_broker, send

SECONDS_AN_ANSWER, REFRESH_SECONDS = 0.25, 3  # four times a quick person's pace, and the page's own


def review(dashboard, reviewer, answers, milliseconds):
    """As the page does: it answers from its hand, and asks for the hand and the model in the background."""
    hand, ended = [], threading.Event()

    def timed(path, body=None):
        began = time.perf_counter()
        status, text = dashboard.request(path if path == "healthz" else f"api/{path}", body)
        milliseconds[path].append(1000 * (time.perf_counter() - began))
        assert status == 200, text
        return text

    def refresh():
        while not ended.wait(REFRESH_SECONDS):
            timed("questions", {"reviewer": reviewer})
            timed("model")

    threading.Thread(target=refresh, daemon=True).start()
    for _ in range(answers):
        hand = hand or json.loads(timed("questions", {"reviewer": reviewer}))
        timed("review", {"question": hand.pop(0), "label": "neutral", "reviewer": reviewer})
        time.sleep(SECONDS_AN_ANSWER)
        timed("healthz")
    ended.set()


@click.command()
@click.option("--labels", default=20_000)
@click.option("--stored", default=500_000, help="Posts in the store.")
@click.option("--answers", default=150, help="By each of the two people.")
def main(labels, stored, answers):
    texts, brands, given = real_tweets()
    same = {"lang": "en", "confidence": 0.5, "priority": 0.5, "model": bundled_version()}
    queue = [
        Question(id=f"q{at}", text=text, label=LABELS[given[at]], random=at % 2 == 0, **same)
        for at, text in enumerate(texts[: 2 * labels])
    ]
    with running_broker() as address, tempfile.TemporaryDirectory() as name:
        connection, folder = new_connection(address), Path(name)
        set_watch_list(connection, WATCH_LIST)
        send(
            connection, "review", list(map(msgspec.json.encode, queue)), [each.id.encode() for each in queue]
        )
        with writing(connection) as write:
            write([answer_to(question, question.label, "earlier") for question in queue[:labels]])
        (folder / "dashboard").mkdir()
        source = connection.topic("labelled")
        fill(folder / "dashboard" / f"{source}.duckdb", source, stored, texts, brands, given)
        with Dashboard(connection, folder) as dashboard, ThreadPoolExecutor() as pool:
            began = time.perf_counter()
            dashboard.request("api/questions", {"reviewer": "ann"})
            dashboard.get("model")
            seconds = time.perf_counter() - began
            print(f"{labels:,} labels and {stored:,} posts. Review first opens in {seconds:.1f} s\n")
            milliseconds = defaultdict(list)
            list(
                pool.map(lambda reviewer: review(dashboard, reviewer, answers, milliseconds), ("ann", "bob"))
            )
    print("| Milliseconds | Count | Median | 95% | Longest |\n| --- | ---: | ---: | ---: | ---: |")
    for path, job in (
        ("review", "Save an answer"),
        ("questions", "Deal questions"),
        ("model", "Check the model"),
        ("healthz", "A request that does nothing"),
    ):
        figures = " | ".join(f"{each:.0f}" for each in np.quantile(milliseconds[path], [0.5, 0.95, 1]))
        print(f"| {job} | {len(milliseconds[path])} | {figures} |")


if __name__ == "__main__":
    main()
