import itertools
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.files import FileOptions, read_examples
from skipstream.streams.feeds import replay, scoring
from skipstream.streams.transport.background import Background
from tests.streams.cluster import environment, records, wait_until
from tests.streams.toy import toy_tweets, write_tsv
from tests.support import SKIPSTREAM, skipstream


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize("rate", [0.5, 7, 6000, 1e6])
def test_each_batch_leaves_when_it_is_due(rate, monkeypatch):
    monkeypatch.setattr(replay, "time", clock := Clock())
    sent = []
    for batch in replay.paced([list(range(5000)), list(range(5000, 5003))], rate):
        assert clock.now == pytest.approx(len(sent) / rate)
        assert len(batch) <= max(1, rate / 100)
        sent += batch
    assert sent == list(range(5003))


def test_a_stall_is_not_followed_by_a_flood(monkeypatch):
    monkeypatch.setattr(replay, "time", clock := Clock())
    batches = replay.paced([list(range(1000))], 10)
    next(batches)
    clock.now = 60
    assert sum(1 for _ in itertools.takewhile(lambda _: clock.now < 60.05, batches)) == 11


def test_a_loop_gives_new_ids_and_ends_cleanly_on_ctrl_c(connection, tmp_path):
    file = write_tsv(tmp_path / "two.tsv", ["naïve 😀", 'a "quote"'], ["positive", "neutral"])
    command = [*SKIPSTREAM, "replay", file, "--loop", "--rate", "200", "--json"]
    with subprocess.Popen(command, env=environment(connection), stdout=subprocess.PIPE) as process:
        try:
            wait_until(lambda: process.poll() is not None or len(records(connection, "raw")) > 6)
        finally:
            process.send_signal(signal.SIGINT)
        summary = json.load(process.stdout)
    tweets = [json.loads(record.value) for record in records(connection, "raw")]
    texts = {tweet["id"]: tweet["text"] for tweet in tweets}
    assert process.returncode == 0
    assert [record.key.decode() for record in records(connection, "raw")] == [tweet["id"] for tweet in tweets]
    assert summary["sent"] == len(tweets) == len(texts)
    assert [texts[id] for id in ("100", "101", "100-2", "101-2")] == ["naïve 😀", 'a "quote"'] * 2


def test_a_capture_gives_its_deletions_too(connection, tmp_path):
    lines = [{"id_str": "1", "text": "soon gone"}, {"delete": {"status": {"id_str": "1", "id": 1}}}]
    (file := tmp_path / "capture.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    skipstream("replay", file, env=environment(connection))
    assert [[record.key for record in records(connection, name)] for name in ("raw", "deletions")] == [
        [b"1"]
    ] * 2


def test_nothing_is_sent_when_a_later_file_is_missing(connection, tmp_path):
    file = write_tsv(tmp_path / "there.tsv", *toy_tweets(3))
    process = skipstream("replay", file, tmp_path / "gone.tsv", env=environment(connection), check=False)
    assert process.stderr == f"skipstream: {tmp_path}/gone.tsv: No such file or directory\n"
    assert not records(connection, "raw")


def test_scoring_tells_apart_repeated_ids_earlier_runs_and_duplicates(connection, tmp_path):
    files = [write_tsv(tmp_path / f"{text}.tsv", [text], ["neutral"]) for text in ("one", "two", "tres")]
    examples = read_examples([*files, files[0]], FileOptions())
    assert examples.ids == ["100"] * 4
    with ThreadPoolExecutor() as pool, connection.producer() as producer:
        labels = pool.submit(scoring.label_by_stream, connection, examples, None, print)
        now = wait_until(lambda: records(connection, "raw"))[0].timestamp
        answers = [
            ("one", "negative", now - 60_000),  # from the backlog of an earlier run
            ("someone else's", "negative", now),
            ("two", "neutral", now),
            ("two", "neutral", now),
            ("tres", None, now),
            ("one", "positive", now),
        ]
        producer.send(connection.topic("labelled"), b"junk", partition=0)
        for text, label, timestamp in answers:
            value = json.dumps({"id": "100", "text": text, "label": label}).encode()
            producer.send(connection.topic("labelled"), value, partition=0, timestamp_ms=timestamp)
        assert [record.label for record in labels.result()] == ["positive", "neutral", None, "positive"]


def test_scoring_without_a_worker_says_so(connection, tmp_path):
    examples = read_examples([write_tsv(tmp_path / "a.tsv", *toy_tweets(3))])
    with pytest.raises(SkipstreamError, match=r"3 tweets did not reach .* is `skipstream worker` running"):
        scoring.label_by_stream(connection, examples, None, print, patience=0.1)


def test_a_write_that_ctrl_c_cuts_in_on_is_counted(connection, tmp_path, monkeypatch):
    start = Background.start

    def interrupted(background, work):
        monkeypatch.setattr(Background, "start", start)
        start(background, work)
        raise KeyboardInterrupt

    monkeypatch.setattr(Background, "start", interrupted)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    file = write_tsv(tmp_path / "two.tsv", ["one", "two"], ["positive", "neutral"])
    sent = replay.replay(connection, [file], FileOptions(), None, False)
    assert sent.was_interrupted and sent.tweets == len(records(connection, "raw")) == 2
