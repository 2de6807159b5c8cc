"""Monitoring without Kafka: digests go through a log to a tracker, with a dict for its table."""

from collections import Counter
from types import SimpleNamespace

import msgspec
import numpy as np

from skipstream.core.batch import batch_of
from skipstream.core.model.labelling import LabelledBatch
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.trends.digest import Digest
from skipstream.core.trends.digester import Digester, RecordMetadata
from skipstream.core.trends.matching import Watched
from skipstream.core.trends.tracker import Stragglers, Tracker
from skipstream.core.tweet import Tweet

WATCH = WatchList({"tea": Topic(["tea"], ["tea party"]), "cake": Topic(["cake", "#bake"])})
NOW = 6 * 10**5
ENGLISH = SimpleNamespace(version="m", language="en", lineage="m", reads_topics=False)


class Pipeline:
    def __init__(self, watch_list=WATCH, partitions=1, now=NOW):
        self.watched, self.partitions, self.now = Watched(watch_list), partitions, now
        self.digester, self.models, self.authors = Digester(), [ENGLISH], {}  # the authors are by text
        self.log, self.table, self.trends, self.alerts, self.stragglers = [], {}, [], [], Stragglers()
        self.committed, self.offsets, self.counted = 0, [0] * partitions, Counter()
        self.restart()

    def restart(self):
        self.tracker = Tracker(self.watched, self.partitions, self.table.get)
        self.position = self.committed

    def watch(self, watch_list):
        """The workers change lists; the tracker does at its next checkpoint."""
        self.watched = Watched(watch_list)

    def digest(self, records, partition=0, span=None, model_index=0):
        """A record is (offset, second, text, label), and `span` the offsets of the batch."""
        span = span or (records[0][0], records[-1][0] + 1)
        self.digest_together({partition: records}, {partition: span}, model_index)

    def digest_together(self, records, spans, model_index=0, edited=()):
        """One batch of several partitions. Texts in `edited` are later versions of posts."""
        rows = [(partition, *record) for partition, own in records.items() for record in own]
        partitions, offsets, seconds, texts, labels = zip(*rows, strict=True) if rows else [()] * 5
        for partition, (_, end) in spans.items():
            self.offsets[partition] = end
        labelled = LabelledBatch(
            posts=batch_of(
                [
                    Tweet(str(offset), text, author=self.authors.get(text))
                    for offset, text in zip(offsets, texts, strict=True)
                ]
            ),
            labels=np.array(labels, np.int8),
            probabilities=np.eye(3)[list(labels)],
            model_indices=np.full(len(labels), model_index, np.int8),
            models=self.models,
            tokens=scan(pack(texts)),
            is_empty=np.zeros(len(labels), bool),
            language_indices=np.zeros(len(labels), np.int8),
        )
        times = (np.array(seconds) * 1000).astype(np.int64)
        edits = np.array([text in edited for text in texts], bool)
        metadata = RecordMetadata(spans, np.array(partitions), np.array(offsets), times, edits)
        self.digester.add(metadata, labelled, self.watched.match(labelled), self.now)

    def flush(self):
        self.log += self.digester.records(everything=True)

    def send(self, second, texts, label=1, partition=0, model_index=0):
        records = [
            (offset, second, text, label) for offset, text in enumerate(texts, self.offsets[partition])
        ]
        self.digest(records, partition, model_index=model_index)

    def idle(self, seconds=7, partitions=None):
        """Time passes with no tweets and no lag."""
        for _ in range(seconds):
            self.now += 1
            idle = {p: (self.now, self.offsets[p]) for p in partitions or range(self.partitions)}
            self.digester.heartbeat(idle, self.watched.watch_list.grace_seconds, self.now)

    def live(self, *groups):
        """A minute of the clock, with tweets in the middle. A group is the arguments of `send`."""
        self.idle(30)
        for texts, label, *model_index in groups:
            self.send(self.now, texts, label, 0, *model_index)
        self.idle(30)
        self.checkpoint()

    def checkpoint(self, crash=None):
        """With `crash`, a metadata of chance, only some of the changes are stored."""
        self.flush()
        if self.tracker.watched is not self.watched:
            self.tracker.follow(self.watched)
        for value in self.log[self.position :]:
            self.tracker.add(msgspec.msgpack.decode(value, type=list[Digest]))
        self.position = len(self.log)
        trends, alerts, changes, stragglers, counted = self.tracker.checkpoint()
        self.trends += trends
        self.counted += counted
        self.alerts += alerts
        self.stragglers = self.stragglers.plus(stragglers)
        for key, value in changes[: crash.randint(0, len(changes)) if crash else None]:
            self.table[key] = value
        if crash:
            self.restart()
        else:
            self.committed = self.position
        return trends

    def volumes(self, topic="all"):
        self.checkpoint()
        latest = {(trend.start, trend.end): trend.tweets for trend in self.trends if trend.topic == topic}
        return [(int(start.timestamp()), tweets) for (start, _), tweets in latest.items()]

    def partial(self):
        self.checkpoint()
        return [(int(trend.start.timestamp()), trend.topic) for trend in self.trends if trend.partial]

    def raised(self):
        return [(alert.topic, alert.kind) for alert in self.alerts]
