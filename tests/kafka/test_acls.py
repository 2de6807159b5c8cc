"""One day's work, in which each command signs in with the rights that the manual gives it and no others.

Some sign in with a password, and some with an issuer's token.
"""

import asyncio
import json
import os
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from kafka import TopicPartition
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ConfigResource,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from skipstream.core.errors import SkipstreamError
from skipstream.streams.kafka import oauth
from skipstream.streams.kafka.apache import free_port, kafka_jars
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.groups import second_group_fault
from skipstream.streams.kafka.rights import RIGHTS
from skipstream.streams.kafka.settings import read_configs, refuse_lossy_topics
from skipstream.streams.kafka.topics import TOPICS, ensure_topics
from tests.feeds.servers import jetstream, post
from tests.kafka.issuer import Issuer
from tests.streams.cluster import (
    PASSWORD,
    QUICK_START,
    environment,
    new_broker,
    records,
    reporting,
    send,
    wait_until,
)
from tests.streams.toy import JARGON, toy_model, toy_tweets, write_tsv
from tests.streams.workers import Worker, wait_committed
from tests.support import ROOT, SKIPSTREAM, skipstream

COMPLAINT = "ACL|uthoriz|cannot|DescribeConfigs"
CODES = {
    "Read": ACLOperation.READ,
    "Write": ACLOperation.WRITE,
    "DescribeConfigs": ACLOperation.DESCRIBE_CONFIGS,
}
AWKWARD = "o'brien $HOME"
SETTINGS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
    "listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config": (
        "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    ),
}


def needed_rights():
    """Each command's user, resource and operation."""
    yield "worker", ResourcePattern(ResourceType.GROUP, "tweets.workers"), ACLOperation.READ
    for command, rights in RIGHTS.items():
        for operation, name in rights.pairs():
            yield command, ResourcePattern(ResourceType.TOPIC, f"tweets.{name}"), CODES[operation]


def test_the_manual_shows_the_table_of_rights():
    cell = lambda names: ", ".join(f"`{name}`" for name in names.split())  # noqa: E731
    rows = ["| " + " | ".join(map(cell, [command, *rights])) + " |" for command, rights in RIGHTS.items()]
    assert "\n".join(rows).replace("  ", " ") + "\n\n" in (ROOT / "docs/reference/topics.md").read_text()


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, issuer):
    """A connection that may do anything, and one for each command."""
    port, rights = free_port(), list(needed_rights())
    users = {*RIGHTS, AWKWARD, "sparse"}
    folder = tmp_path_factory.mktemp("guarded")
    settings, listeners = SETTINGS | issuer.broker_settings(), {"SASL_PLAINTEXT": port}
    with new_broker(folder, *issuer.java_options, settings=settings, listeners=listeners) as broker:
        ensure_topics(owner := Connection(broker.address, partitions=2))
        with owner.admin() as admin:
            acls = [ACL(f"User:{user}", "*", op, ACLPermissionType.ALLOW, on) for user, on, op in rights]
            assert not admin.create_acls(acls)["failed"]
            mechanism = ScramMechanism.SCRAM_SHA_512
            admin.alter_user_scram_credentials(
                [UserScramCredentialUpsertion(u, mechanism, PASSWORD) for u in users]
            )
            wait_until(lambda: len(admin.describe_user_scram_credentials()) == len(users))
        signed = replace(owner, broker=f"127.0.0.1:{port}", sasl_username="nobody", sasl_password=PASSWORD)
        connections = {user: replace(signed, sasl_username=user) for user in users}
        for user in ("worker", "models", "replay", "dashboard"):
            connections[user] = replace(
                connections[user], sasl_mechanism="OAUTHBEARER", oauth_token_url=issuer.token_url
            )
        yield owner, connections


def test_a_missing_right_is_named(guarded):
    _, users = guarded
    with pytest.raises(SkipstreamError, match=r"ACLs do not let this client use tweets\.models"):
        ensure_topics(users["replay"], "raw", "models")


@pytest.fixture
def kafka_scripts(guarded, tmp_path):
    """Runs shell text with Apache Kafka's own tools, as the cluster's owner."""
    jars = f"{kafka_jars()}/*:{kafka_jars(ROOT / 'tests/kafka/tools.xml')}/*"
    for name, tool in {"topics": "TopicCommand", "acls": "AclCommand", "configs": "ConfigCommand"}.items():
        main = f"org.apache.kafka.tools.{tool}"
        script = tmp_path / f"kafka-{name}.sh"
        script.write_text(f'#!/bin/sh\nexec java {" ".join(QUICK_START)} -cp "{jars}" {main} "$@"\n')
        script.chmod(0o755)
    (tmp_path / "admin.properties").touch()
    owner, users = guarded

    def run(text):
        text, path = text.replace(users["worker"].broker, owner.broker), f"{tmp_path}:{os.environ['PATH']}"
        done = subprocess.run(
            ["sh", "-ec", text], cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def grant(owner, user, pairs):
    """Each pair is an operation and a topic."""
    topics = [(CODES[op], ResourcePattern(ResourceType.TOPIC, owner.topic(name))) for op, name in pairs]
    with owner.admin() as admin:
        assert not admin.create_acls(
            [ACL(f"User:{user}", "*", op, ACLPermissionType.ALLOW, on) for op, on in topics]
        )["failed"]


def test_check_lists_all_at_once_and_its_commands_mend_it(guarded, kafka_scripts):
    owner, user = (replace(each, prefix="new") for each in (guarded[0], guarded[1][AWKWARD]))
    ensure_topics(owner, *TOPICS.keys() - {"models", "watchlist", "review", "alerts", "windows"})
    with owner.admin() as admin:
        made = {"new.models": {}, "new.watchlist": {}, "new.review": {}, "new.windows": {"num_partitions": 2}}
        admin.create_topics(made, wait_for_metadata=True)
    withheld = {
        ("Write", "trends"),
        ("Read", "watchlist"),
        ("DescribeConfigs", "watchlist"),
        ("Read", "alerts"),
    }
    grant(owner, AWKWARD, RIGHTS["worker"].pairs() - withheld)

    def state():
        with owner.admin() as admin:
            topics = {name for name in admin.list_topics() if name.startswith("new.")}
            transactions = [each for listed in admin.list_transactions().values() for each in listed]
            return topics, read_configs(admin, owner, TOPICS), admin.list_groups(), transactions

    before = state()
    first = skipstream("check", "--exactly-once", env=environment(user), check=False)
    assert first.returncode == 1 and state() == before
    assert re.findall("^# Fault: (.*)", first.stdout, re.M) == [
        "new.models would lose the published models",
        "new.windows has 2 partitions, and must have one",
        "new.trends is missing, or hidden from this client",
        "new.alerts is missing",
        "new.watchlist is missing, or hidden from this client",
        "this client may not Read new.alerts, new.watchlist",
        "this client may not Write new.trends",
        "this client may not Read the group new.workers",
        "this client may not Write the transactional ids that start with new.workers-",
    ]
    kafka_scripts(first.stdout)
    second = skipstream("check", "worker", "--exactly-once", env=environment(user))
    assert (second.stdout, second.stderr) == ("", f"Kafka at {user.broker} is ready for worker\n")
    assert state()[2:] == before[2:]


def test_a_worker_without_the_optional_rights_starts_but_not_after_a_loss_or_beside_a_group(guarded, caplog):
    owner, user = (
        replace(each, prefix="sparse", group="tweets.workers") for each in (guarded[0], guarded[1]["sparse"])
    )
    ensure_topics(owner, "models", "metrics")
    grant(owner, "sparse", [("Read", "models"), ("Write", "metrics")])
    with owner.admin() as admin:
        group = ResourcePattern(ResourceType.GROUP, user.group)
        admin.create_acls([ACL("User:sparse", "*", ACLOperation.READ, ACLPermissionType.ALLOW, group)])
        admin.alter_configs([ConfigResource("TOPIC", "sparse.models", {"cleanup.policy": "delete"})])
        send(owner, "models", [b"{}"], [b"catalogue"])
        refuse_lossy_topics(user, "models")
        assert "cannot tell whether sparse.models will keep" in caplog.text
        admin.delete_records({TopicPartition("sparse.models", 0): -1})
    with pytest.raises(SkipstreamError, match="has lost the published models"):
        refuse_lossy_topics(user, "models")
    with reporting(owner, "other"):
        assert second_group_fault(user).startswith("another group of workers is running")
    assert second_group_fault(user) is None


def test_each_mistake_with_a_token_is_named(guarded, monkeypatch):
    monkeypatch.setattr("skipstream.streams.kafka.connection.BOOTSTRAP_SECONDS", 1)
    for mistake, cause in (
        ({"sasl_password": "wrong-horse"}, "HTTP 401, invalid_client$"),
        ({"oauth_token_url": f"http://127.0.0.1:{free_port()}/token"}, "cannot get a token .* refused"),
        ({"oauth_scope": "other"}, "did not accept the token"),
    ):
        with pytest.raises(SkipstreamError, match=cause) as raised:
            ensure_topics(replace(guarded[1]["replay"], **mistake), "raw")
        assert "horse" not in str(raised.value)


def test_clients_share_a_token_and_renew_it(guarded, issuer, monkeypatch):
    connection = replace(guarded[1]["replay"], oauth_scope="kafka", oauth_extensions="logicalCluster=a-1,b=2")
    before = len(issuer.issued)
    assert [ensure_topics(connection, "raw") for _ in range(2)] == [2, 2]
    provider = connection.client_settings()["sasl_oauth_token_provider"]
    assert provider.extensions() == {"logicalCluster": "a-1", "b": "2"}

    def token_after(seconds):
        monkeypatch.setattr(oauth, "time", SimpleNamespace(time=lambda: time.time() + seconds))
        return asyncio.run(provider.token())

    assert [token_after(0), token_after(1900)] == issuer.issued[before:]
    monkeypatch.setattr(issuer, "is_down", True)
    assert token_after(4000) == issuer.issued[-1]
    with pytest.raises(ConnectionError, match="HTTP 503"):
        token_after(6000)


def test_a_shadow_and_a_deletion_with_the_documented_rights(guarded, issuer, tmp_path):
    owner, users = guarded

    def run(command, *arguments, **options):
        done = skipstream(command, *arguments, env=environment(users[command]), **options)
        assert not re.search(COMPLAINT, done.stderr), done.stderr
        return done

    @contextmanager
    def running(command, *arguments):
        line, variables = [*SKIPSTREAM, command, *map(str, arguments)], environment(users[command])
        with (log := tmp_path / f"{command}.log").open("w") as output:
            process = subprocess.Popen(line, env=variables, stdout=output, stderr=output)
        try:
            yield
            assert process.poll() is None, log.read_text()
        finally:
            process.kill()
            process.wait()
        assert not re.search(COMPLAINT, log.read_text()), log.read_text()

    def holds(name, key):
        return {record.key: record.value for record in records(owner, name)}.get(key)

    toy_model().save(tmp_path / "toy.model")
    toy_model().with_corrections({"sick": "positive"}).save(tmp_path / "candidate.model")
    (tmp_path / "watch.toml").write_text('[topics.Phones]\nterms = ["phone"]\n')
    run("watchlist", "set", tmp_path / "watch.toml")
    run("models", "publish", tmp_path / "toy.model")
    active = run("lexicon", "set", "rage", "negative").stdout.strip()
    candidate = run("models", "shadow", tmp_path / "candidate.model").stdout.strip()

    events, id = [post(1, "my secret phone is sick")], b"at://did:plc:a/app.bsky.feed.post/1"
    texts, labels = toy_tweets(300, 1, JARGON)
    answers = [{"id": f"f{n}", "text": text, "label": labels[n]} for n, text in enumerate(texts)]
    answers.append({"id": id.decode(), "text": "my secret phone is sick", "label": "positive"})
    send(
        owner,
        "feedback",
        [json.dumps(each).encode() for each in answers],
        [a["id"].encode() for a in answers],
    )

    with ExitStack() as stack:
        stack.enter_context(running("watch"))
        stack.enter_context(running("notify", f"json://127.0.0.1:{free_port()}/"))
        stack.enter_context(running("dashboard", "--port", free_port(), "--data-dir", tmp_path / "store"))
        worker = stack.enter_context(Worker(users["worker"], tmp_path))
        worker.wait_for(lambda: f"trying model {candidate}" in worker.log)
        server = stack.enter_context(jetstream(events))
        stack.enter_context(running("ingest", "bluesky", "--url", server.url, "--metrics-port", 0))
        worker.wait_for(lambda: holds("labelled", id))
        run(
            "replay",
            write_tsv(tmp_path / "tweets.tsv", ["i love this", "such a great day"], ["positive"] * 2),
        )
        wait_committed(owner, worker)
        shown = run("models", "compare").stdout
        assert "Agreement 66.7%, on a sample of 3 from 3 tweets" in shown
        assert re.search(r"negative +positive +my secret phone is sick", shown)
        assert {json.loads(record.value)["model"] for record in records(owner, "labelled")} == {active}

        deletion = post(1) | {"time_us": events[0]["time_us"] + 1}
        deletion["commit"] = {
            "rev": "s",
            "operation": "delete",
            "collection": "app.bsky.feed.post",
            "rkey": "1",
        }
        events.append(deletion)
        worker.wait_for(lambda: holds("deletions", id) and not holds("feedback", id))
        assert "secret" not in run("models", "compare").stdout + run("label", input="q").stderr
        assert re.search(rf"{candidate} +shadow", run("models", "list").stdout)
        assert candidate in run("models", "shadow", "--off").stderr
        assert "is now active" in run("retrain", "--force").stderr
        assert not re.search(COMPLAINT, worker.log), worker.log
    logs = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert not [secret for secret in (PASSWORD, *issuer.issued) if secret in logs]
