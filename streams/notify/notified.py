"""The notified topic, which has a key for each destination, and one for each alert that it was sent.

That is written after the send, so a crash between the two repeats a message and never loses one.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from kafka import KafkaProducer

from ..kafka.connection import Connection, send_all
from ..kafka.reader import read_topic
from .outbox import Outbox

_ITSELF = b""  # in place of an alert's key: the destination has been here before
_SENT = b"1"
_MIGRATED = b"migrated"  # the value of a former id's own key, once its alerts are under the present ids
_MIGRATION_SECONDS = 24 * 3600  # how long other `notify` processes that shared a former id may still use it


class Notified:
    def __init__(self, connection: Connection, producer: KafkaProducer) -> None:
        self._topic, self._producer = connection.topic("notified"), producer
        self._writes: dict[bytes, Counter[bytes]] = defaultdict(Counter)  # of each key, by destination
        self._migrated: dict[bytes, float] = {}  # when, by former id
        for record in read_topic(connection, "notified"):
            id, _, key = (record.key or b"").partition(b"/")
            if record.value == _MIGRATED:
                self._migrated.setdefault(id, record.timestamp / 1000)
            elif record.value:
                self._writes[id][key] += 1
            else:
                del self._writes[id][key]

    def restore(self, boxes: Sequence[Outbox], alerts: Collection[bytes]) -> None:
        """Make the outboxes and the topic agree. `alerts` are the keys that the alerts topic holds."""
        for box in boxes:
            stored = set(self._writes[box.destination.id])
            if _ITSELF not in stored | box.settled:
                former = box.destination.former_id
                urls = {other.destination.url for other in boxes if other.destination.former_id == former}
                box.settle({*self._settled_before(former, len(urls), alerts), _ITSELF})
            box.settle(stored)
            box.unsaved = box.settled - stored  # after Kafka was wiped, this is all of them
            self.save(box)
            box.settled -= self._expire(box.destination.id, alerts)
        for former in {box.destination.former_id for box in boxes}:
            if self._writes[former][_ITSELF] and former not in self._migrated:
                self._write(former, [_ITSELF], _MIGRATED)
            self._expire(former, alerts)

    def save(self, box: Outbox) -> None:
        # The destination's own key goes last, so that a crash cannot leave it with half of its past.
        self._write(box.destination.id, sorted(box.unsaved, reverse=True), _SENT)
        box.unsaved = set()

    def _settled_before(self, former: bytes, urls: int, alerts: Collection[bytes]) -> Collection[bytes]:
        """What a destination with no record is not owed: what its former id was sent, or else all so far."""
        writes, migrated = self._writes[former], self._migrated.get(former)
        is_known = time.time() - migrated < _MIGRATION_SECONDS if migrated else writes[_ITSELF]
        if not is_known:
            return alerts
        # Each URL that shared the id wrote each key once. Fewer writes mean that one of them missed the
        # alert, and nothing says which, so all get it. Compaction leaves one write of every key.
        expected = max(min(urls, writes[_ITSELF]), 1)
        return [key for key in alerts if writes[key] >= expected]

    def _expire(self, id: bytes, alerts: Collection[bytes]) -> set[bytes]:
        expired = {key for key in self._writes[id] if key != _ITSELF and key not in alerts}
        self._write(id, expired, None)
        return expired

    def _write(self, id: bytes, keys: Iterable[bytes], value: bytes | None) -> None:
        send_all(self._producer, self._topic, ((id + b"/" + key, value) for key in keys))
