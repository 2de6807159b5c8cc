"""Turning on compaction for a topic that was made without it, and losing nothing by that."""

import hashlib
import logging

import msgspec
from kafka.admin import ConfigResource

from ..schemas import Feedback
from .connection import Connection, send_all
from .reader import read_topic
from .topics import ERASABLE

log = logging.getLogger(__package__)


def feedback_key(feedback: Feedback) -> bytes:
    """Compaction keeps one record for each key, so it names all that a replacement must have in common.

    >>> feedback_key(Feedback(id="1", text="love it", label="positive"))[:2]
    b'1#'
    """
    return _long_key(
        str(feedback.id).encode(), feedback.text, feedback.topic, feedback.random, feedback.reviewer
    )


class _Post(msgspec.Struct):
    id: str | int = ""
    text: str = ""
    topic: str | None = None
    random: bool = False
    reviewer: str = ""


def ensure_compacted(connection: Connection, name: str) -> None:
    """Logs a warning where Kafka's ACLs or policy forbid it."""
    topic = connection.topic(name)
    change = [ConfigResource("TOPIC", topic, {key: str(value) for key, value in ERASABLE.items()})]
    with connection.admin() as admin:
        found = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")["topic"][topic]
        if not found:
            log.warning(
                "deleted text leaves %s only if it is compacted: that takes DescribeConfigs to check", topic
            )
            return
        if "compact" in found["cleanup.policy"]["value"]:
            return
        outcome = admin.alter_configs(change, validate_only=True, raise_on_unknown=False)["topic"][topic]
        if outcome == "OK":
            _give_keys(connection, name)
            outcome = admin.alter_configs(change, raise_on_unknown=False)["topic"][topic]
    if outcome == "OK":
        _give_keys(connection, name)  # to what came in the meantime
    else:
        log.warning("deleted text stays in %s, which this client cannot compact: %s", topic, outcome)


def _give_keys(connection: Connection, name: str) -> None:
    """Copy the records that compaction would drop: those with no key, and those under another text's key.

    The last record on a text wins, so the ones that follow them are copied too, in their order.
    """
    records = list(read_topic(connection, name))
    last = {record.key: record for record in records if record.key is not None}
    copies: list[tuple[bytes, bytes]] = []
    for record in records:
        post, final = _post(record.value), last.get(record.key)
        if record.value is None or (final and final.value is None):
            continue
        if final and final.offset == record.offset:
            copies += [(record.key, record.value)] if copies else []
        elif not final or _post(final.value) != post:
            subject = post.text or repr(record.value), post.topic, post.random, post.reviewer
            key = _long_key(record.key or str(post.id).encode(), *subject)
            if copies or key not in last or last[key].offset < record.offset:
                copies.append((key, record.value))
    with connection.producer() as producer:
        send_all(producer, connection.topic(name), copies)


def _post(value: bytes | None) -> _Post:
    try:
        return msgspec.json.decode(value or b"", type=_Post)
    except (ValueError, RecursionError):
        return _Post()


def _long_key(key: bytes, *subject: object) -> bytes:
    return key + b"#" + hashlib.sha256(msgspec.json.encode(subject)).hexdigest()[:16].encode()
