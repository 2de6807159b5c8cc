"""Files of tweets as a stream, and the score of what the workers made of them."""

import dataclasses
import itertools
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core.errors import SkipstreamError
from ...core.evaluation import Scores, measure
from ...core.files import Examples, FileOptions, read_batches, read_examples, read_tweets
from ...core.tweet import Deletion, Labelled, Tweet
from ..kafka.connection import Connection
from ..kafka.deletions import publishing_deletions
from ..kafka.reader import assign
from ..kafka.records import raw_timestamp
from ..kafka.topics import ensure_topics
from ..kafka.writer import BulkWriter

_BATCH_TWEETS = 20_000  # each partition gets a share, and small shares cost more
_KEPT_TWEETS = 200_000  # a loop reads longer files again, where shorter ones stay in memory
_TICK_SECONDS = 0.01
_CATCH_UP_SECONDS = 1.0

Batches = Iterable[list[Tweet]]


class Sent(NamedTuple):
    tweets: int
    seconds: float
    was_interrupted: bool


def replay(
    connection: Connection, paths: Sequence[Path], reading: FileOptions, rate: float | None, loop: bool
) -> Sent:
    """Send the files to their end, or until Ctrl-C or SIGTERM."""
    for path in paths:  # before anything is sent: a second try would send the earlier files twice
        if str(path) != "-":
            path.stat()
        if loop and not path.is_file():
            raise SkipstreamError(f"--loop needs files that can be read again, and {path} is not one")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # lz4 would cost a tenth of the time.
    with BulkWriter(connection, compression="none") as writer, publishing_deletions(connection) as publish:
        started, was_interrupted = time.monotonic(), False
        try:
            _send(writer, tweet_batches(paths, reading, loop, publish), rate)
        except KeyboardInterrupt:
            was_interrupted = True
        except SkipstreamError as error:  # a fault further down a file: say how far the stream got
            writer.flush()
            sent = f" ({writer.acknowledged:,} tweets were sent before this)" if writer.acknowledged else ""
            raise SkipstreamError(f"{error}{sent}") from error
    return Sent(writer.acknowledged, time.monotonic() - started, was_interrupted)


def score(
    connection: Connection,
    paths: Sequence[Path],
    reading: FileOptions,
    rate: float | None,
    report: Callable[[str], object],
) -> Scores:
    """Send labelled files, and measure the workers' labels against theirs."""
    examples = read_examples(paths, reading)
    labels = label_by_stream(connection, examples, rate, report)
    if skipped := labels.count(None):
        report(f"{skipped:,} tweets were skipped for their language, and are not scored")
    true = [truth for truth, label in zip(examples.labels, labels, strict=True) if label]
    return measure(true, filter(None, labels))


def tweet_batches(
    paths: Sequence[Path],
    reading: FileOptions,
    loop: bool = False,
    on_deletions: Callable[[list[Deletion]], object] = lambda _: None,
) -> Iterator[list[Tweet]]:
    """With `loop`, ids end in -2, -3... after the first pass, so that nothing takes them for duplicates."""
    kept, count = [], 0
    for rows in read_batches(paths, reading):
        tweets = rows.tweets
        on_deletions(rows.deletions)
        count += len(tweets)
        if loop and count <= _KEPT_TWEETS:
            kept.append(tweets)
        yield tweets
    quietly = dataclasses.replace(reading, report=lambda _: None)
    for number in itertools.count(2) if loop and count else ():
        suffix = f"-{number}"
        for tweets in kept if count <= _KEPT_TWEETS else read_tweets(paths, quietly):
            yield [Tweet(t.id + suffix, t.text, t.lang, t.created_at, t.retweet) for t in tweets]


def paced(batches: Batches, rate: float | None) -> Iterator[list[Tweet]]:
    """The same tweets in small batches, each when it is due at `rate` a second, or at once for None."""
    size = _BATCH_TWEETS if rate is None else max(1, int(min(rate * _TICK_SECONDS, _BATCH_TWEETS)))
    due = None
    for tweets in batches:
        for start in range(0, len(tweets), size):
            batch = tweets[start : start + size]
            if rate is not None:
                now = time.monotonic()
                # After a stall the rate resumes; making all of it up would be a flood.
                due = now if due is None else max(due, now - _CATCH_UP_SECONDS)
                time.sleep(max(0, due - now))
                due += len(batch) / rate
            yield batch


def _send(writer: BulkWriter, batches: Batches, rate: float | None = None) -> None:
    for tweets in paced(batches, rate):
        writer.write_tweets(tweets)
    writer.flush()


def label_by_stream(
    connection: Connection,
    examples: Examples,
    rate: float | None,
    report: Callable[[str], object],
    patience: float = 60,
) -> list[str | None]:
    """Send the examples, and return the label that the workers gave each: None where they skipped it.

    Ids repeat across files, so a tweet is known by its id and text together. Earlier runs are told apart
    by the timestamp, which a labelled record takes from its raw one.
    """
    ensure_topics(connection, "raw", "labelled")
    keys = list(zip(examples.ids, examples.texts, strict=True))
    waiting, labels = set(keys), {}
    decoder = msgspec.json.Decoder(Labelled)
    with connection.consumer(max_poll_records=10_000) as consumer:
        partitions = assign(consumer, connection.topic("labelled"))
        for partition, end in consumer.end_offsets(partitions).items():
            consumer.seek(partition, end)
        started = int(time.time() * 1000)
        with BulkWriter(connection) as writer:
            _send(writer, [examples.tweets], rate)
        report(f"Sent {writer.acknowledged:,} tweets; waiting for the workers")
        deadline = time.monotonic() + patience
        while waiting:
            for record in itertools.chain.from_iterable(consumer.poll(timeout_ms=200).values()):
                with suppress(ValueError, TypeError, RecursionError):  # not a worker's record
                    tweet = decoder.decode(record.value)
                    if raw_timestamp(record) >= started and (key := (tweet.id, tweet.text)) in waiting:
                        waiting.remove(key)
                        labels[key] = tweet.label
                    if (
                        raw_timestamp(record) < started or key in labels
                    ):  # working through a backlog is progress
                        deadline = time.monotonic() + patience
            if waiting and time.monotonic() > deadline:
                raise SkipstreamError(
                    f"{len(waiting):,} tweets did not reach {connection.topic('labelled')} "
                    f"within {patience:g} s: is `skipstream worker` running?"
                )
    return [labels[key] for key in keys]
