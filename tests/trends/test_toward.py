"""A topic's trends and alerts count the label toward it, and all traffic's count the tone."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from skipstream.core.model import Model, bundled_model, modelfile
from skipstream.core.model.labelling import label_tweets
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.digester import RecordMetadata
from skipstream.core.trends.tracker import Tracker
from skipstream.core.tweet import Tweet
from skipstream.streams.demo.closing import close_windows
from skipstream.streams.models.examples import gather
from tests.streams.cluster import environment, records, send, wait_until
from tests.streams.workers import Worker
from tests.support import skipstream
from tests.trends.pipeline import Pipeline

WATCH = '[topics.Acme]\nterms = ["acme"]\n[topics.Rival]\nterms = ["zenit"]\n'
ZENIT_WINS, ACME_WINS = "Zenit is so much better than Acme", "Acme is so much better than Zenit"


class Serving(Pipeline):
    def __init__(self, model):
        self.model = model
        super().__init__(WatchList({"Acme": Topic(["acme"]), "Zenit": Topic(["zenit"])}))
        for _ in range(8):
            self.minute(zenit_wins=0.5)

    def restart(self):
        self.tracker = Tracker(self.watched, self.partitions, self.table.get, lambda: {"en": self.model})

    def minute(self, zenit_wins, size=400):
        self.idle(30)
        first = self.offsets[0]
        texts = [ZENIT_WINS if row < zenit_wins * size else ACME_WINS for row in range(size)]
        labelled = label_tweets(self.model, [Tweet(str(row), text) for row, text in enumerate(texts, first)])
        self.offsets[0], zeros = first + size, np.zeros(size, np.int64)
        places = zeros, first + np.arange(size), zeros + 1000 * self.now
        metadata = RecordMetadata({0: (first, first + size)}, *places, zeros > 0)
        self.digester.add(metadata, labelled, self.watched.match(labelled), self.now)
        self.idle(30)
        self.position = self.committed
        self.checkpoint()


def test_an_alert_is_about_the_topic_that_lost_and_shows_posts_against_it():
    pipeline = Serving(bundled_model())
    for _ in range(3):
        pipeline.minute(zenit_wins=0.9)
    assert sorted(pipeline.raised()) == [("Acme", "more_negative"), ("Zenit", "less_negative")]
    alert = next(alert for alert in pipeline.alerts if alert.topic == "Acme")
    assert {(example.text, example.label) for example in alert.examples} == {(ZENIT_WINS, "negative")}


@pytest.mark.parametrize("zenit_wins, alerted", [(0.5, False), (0.95, True)])
def test_gaining_the_network_is_no_alert_and_hides_none(zenit_wins, alerted):
    new = bundled_model()
    arrays = {name: array for name, array in new.arrays.items() if not name.startswith("toward")}
    pipeline = Serving(Model(modelfile.encode(new.header, arrays)))
    assert pipeline.trends[-2].negative == 0
    pipeline.model = new
    for _ in range(4):
        pipeline.minute(zenit_wins)
    assert pipeline.trends[-2].negative == 400 * zenit_wins
    assert (("Acme", "more_negative") in pipeline.raised()) == alerted == bool(pipeline.raised())


def test_a_report_tells_two_brands_apart(tmp_path):
    (watch := tmp_path / "watch.toml").write_text(WATCH)
    report = skipstream("report", Path(__file__).with_name("two-brands.csv"), "--watch", watch, "--json")
    nets = {name: topic["net_sentiment"] for name, topic in json.loads(report.stdout)["topics"].items()}
    assert (nets["Acme"], nets["Rival"]) == (-1, 1)


def test_a_worker_counts_labels_toward_topics_and_replay_scores_them(connection, tmp_path):
    (watch := tmp_path / "watch.toml").write_text(WATCH)
    rows = [
        (1, "Acme", -1, ZENIT_WINS),
        (2, "zenit", 1, ZENIT_WINS),
        (3, "Acme", -2, "I love Zenit. Acme is terrible."),
    ]
    (file := tmp_path / "topics.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    with Worker(connection, tmp_path, "--watch", watch):
        scores = [
            json.loads(
                skipstream("replay", file, "--score", "--json", *more, env=environment(connection)).stdout
            )
            for more in ((), ("--subtask", "b"))
        ]
        close_windows(connection)

        def counts():
            trends = [json.loads(record.value) for record in records(connection, "trends")]
            latest = {(trend["topic"], trend["start"]): trend for trend in trends}.values()
            found = Counter()
            for trend in latest:
                found += {
                    (trend["topic"], label): trend[label] for label in ("negative", "neutral", "positive")
                }
            return found if found.total() == 18 else None

        found = wait_until(counts)
    assert scores[0]["accuracy"] == 1
    assert scores[1] == {"subtask": "b", "measure": "avg_recall", "value": 1}
    assert found["Acme", "negative"] == found["Rival", "positive"] == 6
    assert found["all", "positive"] >= 4

    # Feedback names a topic as the watch list does.
    labels = ("Rival", "positive"), ("Acme", "negative"), (None, "neutral"), ("Dropped", "negative")
    feedback = [json.dumps({"text": ZENIT_WINS, "topic": topic, "label": label}) for topic, label in labels]
    send(connection, "feedback", [each.encode() for each in feedback], [b"1", b"2", b"3", b"4"])
    examples = gather(connection, "en", report=(said := []).append)
    toward = {each.label: each.topic for each in examples}
    assert toward == {
        "positive": Topic(["zenit"]).parsed(),
        "negative": Topic(["acme"]).parsed(),
        "neutral": None,
    }
    assert len({each.key for each in examples}) == 3 and "neither watched nor named" in said[0]
