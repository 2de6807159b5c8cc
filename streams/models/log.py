"""A job's own copy of the model topic, and the turns that jobs take to change it."""

import logging
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from ...core.errors import ModelError, SkipstreamError
from ..kafka.connection import send_all
from ..kafka.reader import Follower
from ..schemas import Catalogue
from . import layout
from .layout import LEASE_SECONDS, TICKET

log = logging.getLogger(__package__)


class ModelLog:
    """`table` holds what a worker's table would, as of the last `catch_up`."""

    def __init__(self, consumer: KafkaConsumer, topic: str) -> None:
        self.table: dict[bytes, bytes] = {}
        self._follower, self._topic = Follower(consumer, [topic]), topic
        self._last_good_catalogue: bytes | None = None
        self._tickets: dict[bytes, float] = {}  # when each was drawn, in the topic's order
        self._last_activity = 0.0
        self._ticket = b""
        self.catch_up()

    def catch_up(self) -> None:
        for record in self._follower.news():
            key, written = record.key or b"", record.timestamp / 1000
            if record.value is None:
                self.table.pop(key, None)
                self._tickets.pop(key, None)
                self._last_activity = written
            elif key.startswith(TICKET):
                self._tickets[key] = written
            else:
                self.table[key] = record.value
                self._last_activity = written
                if key in (layout.CATALOGUE, layout.SPARE_CATALOGUE):
                    with suppress(ModelError):
                        layout.decode_catalogue(record.value)
                        self._last_good_catalogue = record.value

    def catalogue(self) -> Catalogue:
        """The last good one. Raises if a job that went by it would take stored models for leftovers."""
        try:
            if layout.CATALOGUE in self.table:
                return layout.read_catalogue(self.table)
            fault = "the model topic's catalogue is missing"
        except layout.UnknownFormatError:
            raise
        except ModelError as error:
            fault = str(error)
        good = self._last_good_catalogue
        catalogue = layout.decode_catalogue(good) if good else Catalogue()
        is_first_upload = layout.UPLOAD in self.table and layout.CATALOGUE not in self.table
        if self.leftovers(catalogue) and not (is_first_upload or (good and layout.UPLOAD in self.table)):
            raise ModelError(
                f"{fault}, and no copy lists all that is stored, so nothing was changed: write the catalogue "
                f"back, or delete the topic {self._topic} and publish your models again"
            )
        if good:
            log.warning("%s; going by the last good one, which the next change will write back", fault)
            self.table[layout.CATALOGUE] = good
        return catalogue

    def leftovers(self, catalogue: Catalogue) -> list[bytes]:
        """The keys of the chunks that no listed version needs."""
        needed = {layout.chunk_key(chunk) for entry in catalogue.entries.values() for chunk in entry.chunks}
        return [key for key in self.table if key.startswith(layout.CHUNK) and key not in needed]

    def write(self, records: Mapping[bytes, bytes | None]) -> None:
        """Only inside `turn`."""
        send_all(self._producer, self._topic, records.items())

    @contextmanager
    def turn(self, producer: KafkaProducer) -> Iterator[None]:
        """A lock made of the topic's own order: the job with the earliest ticket holds it."""
        self._producer, self._ticket = producer, TICKET + uuid.uuid4().hex.encode()
        try:
            self.write({self._ticket: b"waiting"})
            while (holder := self.holder()) != self._ticket:
                if time.time() - max(self._tickets[holder], self._last_activity) > LEASE_SECONDS:
                    self.write({holder: None})
                time.sleep(0.05)
            yield
        finally:
            with suppress(KafkaError):  # the next job takes the ticket away once the lease is over
                self.write({self._ticket: None})

    def holder(self) -> bytes:
        """The ticket whose turn it is. Raises if this job stalled for so long that it lost its own."""
        self.catch_up()
        if self._ticket not in self._tickets:
            raise SkipstreamError(
                f"stalled for over {LEASE_SECONDS} s, and another job went first: try again"
            )
        return next(iter(self._tickets))
