"""Feeds the embedded broker, which silently drops old records, no faster than the worker takes them."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec
import numpy as np

from ...core.tweet import Tweet
from ..kafka.connection import Connection
from ..kafka.embedded import PARTITION_BYTES
from ..kafka.reader import assign, end_offsets
from ..transport.records import Spans
from ..transport.writer import BulkWriter

_AHEAD_BYTES = PARTITION_BYTES // 3
_CHUNK_BYTES = PARTITION_BYTES // 10


class Sender(threading.Thread):
    """It gets ready while the other parts do, and sends once it is `released`."""

    def __init__(self, connection: Connection, batches: Iterable[list[Tweet]]) -> None:
        super().__init__(daemon=True)  # it may be waiting for standard input when the demo ends
        self.connection, self._batches = connection, batches
        self.sent = 0
        self.last_sent = 0.0  # Unix time, no later than the last record's
        self.failure: Exception | None = None
        self.released, self._stopping = threading.Event(), threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self.released.set()

    def run(self) -> None:
        try:
            self._send()
        except Exception as error:
            self.failure = error

    def _send(self) -> None:
        connection = self.connection
        with BulkWriter(connection) as writer, connection.consumer() as consumer:
            outputs = assign(consumer, connection.topic("labelled"), connection.topic("rejected"))
            writer.write_tweets([])  # loads the compiled code
            self.released.wait()
            # For each chunk: the tweets sent up to its end, and its bytes.
            ahead: deque[tuple[int, int]] = deque()
            size = 0
            for chunk in (chunk for tweets in self._batches for chunk in _chunks(tweets)):
                while size > _AHEAD_BYTES and not self._stopping.wait(0.005):
                    handled = sum(end_offsets(consumer, outputs).values())
                    while ahead and ahead[0][0] <= handled:
                        size -= ahead.popleft()[1]
                if self._stopping.is_set():
                    return
                self.last_sent = time.time() - 0.001
                written = writer.write_tweets(chunk)
                self.sent += len(chunk)
                ahead.append((self.sent, written))
                size += written


def _chunks(tweets: list[Tweet]) -> Iterator[list[Tweet]]:
    ends = Spans.of_lines(msgspec.json.Encoder().encode_lines(tweets)).ends
    cuts = [0, *(np.flatnonzero(np.diff(ends // _CHUNK_BYTES)) + 1).tolist(), len(tweets)]
    return (tweets[start:end] for start, end in pairwise(cuts))
