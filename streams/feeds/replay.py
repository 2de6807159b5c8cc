"""Files of tweets as a stream."""

import dataclasses
import itertools
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core.errors import SkipstreamError
from ...core.files import FileOptions, read_batches, read_tweets
from ...core.tweet import Deletion, Tweet
from ..kafka.connection import Connection
from ..kafka.deletions import publishing_deletions
from ..transport.writer import BulkWriter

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
            batches = tweet_batches(paths, reading, loop, publish)
            may_wait = rate is None and all(path.is_file() for path in paths)  # a pipe could fall silent
            send(writer, _joined(batches) if may_wait else batches, rate)
        except KeyboardInterrupt:
            was_interrupted = True
            writer.write([])  # Ctrl-C can come between starting a write and noting it; this one ends after it
        except SkipstreamError as error:  # a fault further down a file: say how far the stream got
            writer.flush()
            sent = f" ({writer.acknowledged:,} tweets were sent before this)" if writer.acknowledged else ""
            raise SkipstreamError(f"{error}{sent}") from error
    return Sent(writer.acknowledged, time.monotonic() - started, was_interrupted)


def tweet_batches(
    paths: Sequence[Path],
    reading: FileOptions,
    loop: bool = False,
    on_deletions: Callable[[list[Deletion]], object] = lambda _: None,
) -> Iterator[list[Tweet]]:
    """With `loop`, ids end in -2, -3... after the first pass, so that nothing takes them for duplicates.

    Those passes are retweets with no author, so that nothing takes them for a flood.
    """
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
            yield [
                msgspec.structs.replace(tweet, id=tweet.id + suffix, retweet=True, author=None)
                for tweet in tweets
            ]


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


def _joined(batches: Batches) -> Iterator[list[Tweet]]:
    joined: list[Tweet] = []
    try:
        for tweets in batches:
            joined += tweets
            if len(joined) >= _BATCH_TWEETS // 2:
                yield joined
                joined = []
    except SkipstreamError:  # what comes before a fault in a file is still sent
        yield joined
        raise
    yield joined


def send(writer: BulkWriter, batches: Batches, rate: float | None = None) -> None:
    for tweets in paced(batches, rate):
        writer.write_tweets(tweets)
    writer.flush()
