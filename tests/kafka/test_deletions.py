import json
import random
import time
import uuid
from itertools import chain

import msgspec
from kafka.admin import ConfigResource

from skipstream.core.trends.digest import Digest
from skipstream.core.tweet import Deletion
from skipstream.streams.kafka import deletions as deletions_module
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.deletions import follow_deletions
from skipstream.streams.kafka.erasing import erase_deleted
from skipstream.streams.kafka.topics import ERASABLE
from skipstream.streams.models.feedback import answer_to, open_questions, writing
from tests.streams.cluster import new_connection, records, send, wait_until
from tests.streams.workers import Worker, wait_committed


def delete(connection, *ids, kind="post"):
    values = [json.dumps({"id": id, "kind": kind}).encode() for id in ids]
    send(connection, "deletions", values, [id.encode() for id in ids])


def bluesky_post(did, seconds):
    number = int(seconds * 1e6) << 10
    key = "".join("234567abcdefghijklmnopqrstuvwxyz"[number >> shift & 31] for shift in range(60, -1, -5))
    return f"at://{did}/app.bsky.feed.post/{key}"


def label(id, text, label="neutral"):
    return json.dumps({"id": id, "text": text, "label": label}).encode()


def configure(connection, name, settings):
    with connection.admin() as admin:
        admin.alter_configs([ConfigResource("TOPIC", connection.topic(name), settings)])


def released(address):
    """With the feedback topic as the first release made it."""
    connection = Connection(address, f"test-{uuid.uuid4().hex[:8]}")
    with connection.admin() as admin:
        admin.create_topics({connection.topic("feedback"): {"configs": {"retention.ms": "-1"}}})
        admin.wait_for_topics([connection.topic("feedback")], 60_000)
    return connection


def test_posts_and_accounts_are_followed(connection, monkeypatch):
    monkeypatch.setattr(deletions_module, "_PIECE", 7)
    ids = [str(number) for number in range(100)]
    with follow_deletions(connection) as deleted:
        delete(connection, *ids[::2])
        assert list(chain(*deleted.pieces())) == [Deletion(id, "post") for id in ids[::2]]
        assert deleted.among(ids) == set(ids[::2])
        delete(connection, "did:plc:a", "1", kind="account")
        assert [deletion.id for deletion in chain(*deleted.pieces())] == ["did:plc:a", "1"]
        assert list(deleted.pieces()) == []
        now = time.time()
        time.sleep(0.01)
        gone = [bluesky_post("did:plc:a", when) for when in (now - 600, now + 10**8)]
        gone += ["at://did:plc:a/app.bsky.feed.post/any"]
        reopened, others = bluesky_post("did:plc:a", now + 0.005), bluesky_post("did:plc:ab", now - 600)
        assert deleted.among([*gone, reopened, others, "1"]) == set(gone)


def test_a_retweet_goes_with_its_original_and_a_post_with_its_x_account(connection):
    def x_post(seconds):
        return str(int(seconds * 1000) - 1288834974657 << 22)

    delete(connection, "never seen")
    delete(connection, "77", "did:plc:a", kind="account")
    time.sleep(0.01)
    before, reopened = x_post(time.time() - 600), x_post(time.time())
    rows = [
        ("retweet", "never seen", None),
        ("repost", bluesky_post("did:plc:a", 1.7e9), "did:plc:b"),
        (before, None, "77"),
        (reopened, None, "77"),
        ("77", "78", "never seen"),
    ]
    with follow_deletions(connection) as deleted:
        assert deleted.among(*zip(*rows, strict=True)) == {"retweet", "repost", before}
        assert deleted.among(id for id, _, _ in rows) == set()


def test_deleted_text_leaves_the_topics_once_kafka_has_compacted_them(session_broker, monkeypatch):
    connection, names = new_connection(session_broker.address), ("review", "feedback", "alerts")
    post = bluesky_post("did:plc:a", 1.7e9)
    for name in names[:2]:
        send(
            connection,
            name,
            [label(1, "secret"), label("2", "stays"), label(post, "secret")],
            [b"1", b"2", b"k"],
        )
    examples = [{"id": "1", "text": "secret"}, {"id": "2", "text": "stays"}]
    send(connection, "alerts", [json.dumps({"topic": "Ford", "examples": examples}).encode()], [b"Ford/1"])
    delete(connection, "1")
    delete(connection, "did:plc:a", kind="account")
    with follow_deletions(connection) as deleted:
        for _ in range(2):
            erase_deleted(connection, deleted, *names)
        assert [len(records(connection, name)) for name in names] == [5, 5, 2]

        # Hours pass, in which nothing is written.
        monkeypatch.setitem(ERASABLE, "max.compaction.lag.ms", 500)
        for name in names:
            configure(connection, name, {"max.compaction.lag.ms": "500"})
        time.sleep(1)
        erase_deleted(connection, deleted, *names)
    for name in names:
        wait_until(
            lambda name=name: all(b"secret" not in (r.value or b"") for r in records(connection, name))
        )
        assert any(b"stays" in (record.value or b"") for record in records(connection, name))
    assert json.loads(records(connection, "alerts")[-1].value) == {"topic": "Ford", "examples": examples[1:]}


def test_a_worker_erases_the_retweets_and_a_closed_accounts_posts_that_it_asked_about(connection, tmp_path):
    def texts(name):
        latest = {record.key: record.value for record in records(connection, name)}
        return sorted(json.loads(value)["text"] for value in latest.values() if value)

    posts = [
        {"id": "1", "text": "a secret that was passed on", "retweet_of": "10"},
        {"id": "2", "text": "a secret of my own", "author_id": "20"},
        {"id": "3", "text": "this one stays", "retweet_of": "30", "author_id": "31"},
    ]
    notices = [b'{"delete": {"status": {"id": 10}}}', b'{"user_delete": {"id": 20}}']
    (tmp_path / "watch.toml").write_text('window_seconds = 60\n[topics.Secret]\nterms = ["secret"]\n')
    options = "--review-budget", 10**6, "--review-strategy", "random", "--watch", tmp_path / "watch.toml"
    with Worker(connection, tmp_path, *options) as worker:
        send(connection, "raw", [json.dumps(post).encode() for post in posts])
        worker.wait_for(lambda: len(texts("review")) == 3)
        wait_committed(connection, worker)
        with writing(connection) as write:
            write([answer_to(question, "neutral", "ann") for question in open_questions(connection)])
        digests = [
            msgspec.msgpack.decode(each.value, type=list[Digest]) for each in records(connection, "digests")
        ]
        sample = [post for digest in chain(*digests) for part in digest.parts for post in part.sample]
        examples = [msgspec.structs.asdict(post) for post in sorted(sample, key=lambda post: post.id)]
        send(connection, "alerts", [json.dumps({"examples": examples}).encode()], [b"Secret/1"])
        send(connection, "raw", notices)
        worker.wait_for(lambda: b"secret" not in records(connection, "alerts")[-1].value)
        worker.wait_for(lambda: texts("review") == texts("feedback") == ["this one stays"])
    assert len(examples) == 3
    assert json.loads(records(connection, "alerts")[-1].value) == {"examples": examples[2:]}


def test_a_released_feedback_topic_is_compacted_and_loses_no_other_label(session_broker):
    connection, rng = released(session_broker.address), random.Random(3)
    rows = [
        (rng.choice(["", "1", "2", "3"]), f"text {rng.randrange(12)}", str(number)) for number in range(60)
    ]
    rows.insert(30, ("77", "secret", "positive"))
    keys = [id.encode() if id not in ("", "77") and rng.random() < 0.7 else None for id, _, _ in rows]
    send(connection, "feedback", [label(*row) for row in rows], keys)
    with follow_deletions(connection) as deleted:
        delete(connection, "77")
        deleted.catch_up()
        erase_deleted(connection, deleted, "feedback")
    configure(connection, "feedback", {"max.compaction.lag.ms": "1"})

    def compacted():
        send(connection, "feedback", [None], [b"closes the segment"])
        found = [record for record in records(connection, "feedback") if record.value]
        return len({record.key for record in found} - {None}) == len(found) and found

    wait_until(lambda: compacted() and all(b"secret" not in record.value for record in compacted()))
    latest = {each["text"]: each["label"] for each in (json.loads(record.value) for record in compacted())}
    assert latest == {text: label for _, text, label in rows if text != "secret"}
