"""Feeds the embedded broker, which silently drops old records, no faster than the worker takes them."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

import msgspec

from ...core.tweet import Tweet
from ..kafka.connection import Connection
from ..kafka.embedded import PARTITION_BYTES
from ..kafka.reader import assign
from ..kafka.records import Spans
from ..kafka.writer import BulkWriter

_AHEAD_BYTES = PARTITION_BYTES // 3
_CHUNK_BYTES = PARTITION_BYTES // 10


class Sender(threading.Thread):
    def __init__(self, connection: Connection, batches: Iterable[list[Tweet]]) -> None:
        super().__init__(daemon=True)  # it may be waiting for standard input when the demo ends
        self._connection, self._batches = connection, batches
        self.sent = 0
        self.last_sent = 0.0  # Unix time, no later than the last record's
        self.failure: Exception | None = None
        self.stopping = threading.Event()

    def run(self) -> None:
        try:
            self._send()
        except Exception as error:
            self.failure = error

    def _send(self) -> None:
        connection = self._connection
        with BulkWriter(connection) as writer, connection.consumer() as consumer:
            outputs = [
                *assign(consumer, connection.topic("labelled")),
                *assign(consumer, connection.topic("rejected")),
            ]
            ahead: deque[tuple[int, int]] = (
                deque()
            )  # for each chunk: tweets sent up to its end, and its bytes
            size = 0
            for lines in (chunk for tweets in self._batches for chunk in _chunks(tweets)):
                while size > _AHEAD_BYTES and not self.stopping.wait(0.005):
                    # One at a time: this broker garbles its answer about several.
                    handled = sum(consumer.end_offsets([output])[output] for output in outputs)
                    while ahead and ahead[0][0] <= handled:
                        size -= ahead.popleft()[1]
                if self.stopping.is_set():
                    return
                records = Spans.of_lines(lines)
                self.last_sent = time.time() - 0.001
                writer.write(records)
                self.sent += len(records.starts)
                ahead.append((self.sent, len(lines)))
                size += len(lines)


def _chunks(tweets: list[Tweet]) -> Iterator[bytes]:
    lines, start = msgspec.json.Encoder().encode_lines(tweets), 0
    while start < len(lines):
        end = lines.find(b"\n", start + _CHUNK_BYTES) + 1 or len(lines)
        yield lines[start:end]
        start = end
