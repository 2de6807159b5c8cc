import asyncio
import base64
import logging
import os
from dataclasses import replace

import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.streams.kafka import connection as connection_module
from skipstream.streams.kafka.apache import free_port
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.reader import read_topic
from skipstream.streams.kafka.topics import ensure_topics
from skipstream.streams.models.registry import Registry
from tests.streams.cluster import PASSWORD, environment, records, send, wait_until
from tests.streams.toy import toy_model, toy_tweets, write_tsv
from tests.support import skipstream

OAUTH = {"sasl_mechanism": "OAUTHBEARER", "oauth_token_url": "https://issuer.invalid/token"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"broker": "localhost"}, "HOST:PORT"),
        ({"broker": "localhost:99999"}, "HOST:PORT"),
        ({"broker": "localhost:9092,"}, "HOST:PORT"),
        ({"broker": f"kafka://me:{PASSWORD}@localhost:9092"}, "HOST:PORT"),
        ({"prefix": "my tweets"}, "only letters"),
        ({"sasl_username": "me"}, "SKIPSTREAM_SASL_PASSWORD"),
        ({"sasl_username": "me", "sasl_password": PASSWORD, "sasl_mechanism": "PLAIN"}, "unencrypted"),
        ({"sasl_mechanism": "OAUTHBEARER"}, "either --oauth-token-url or --msk-region"),
        ({"msk_region": "eu-west-1"}, "need --sasl-mechanism OAUTHBEARER"),
        (OAUTH | {"broker": "kafka.invalid:9092"}, "unencrypted"),
        (OAUTH | {"oauth_token_url": "http://issuer.invalid/token"}, "must be https"),
        (OAUTH | {"oauth_token_url": f"https://me:{PASSWORD}@issuer.invalid/"}, "no user or password"),
        (OAUTH | {"oauth_extensions": "a=1,b"}, "KEY=VALUE"),
        (OAUTH, "client's id"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(SkipstreamError, match=cause) as raised:
        Connection(**settings)
    assert PASSWORD not in str(raised.value)


def test_msk_gets_a_request_that_is_signed_with_the_environments_credentials(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    settings = Connection(tls=True, sasl_mechanism="OAUTHBEARER", msk_region="eu-west-1").client_settings()
    assert (settings["security_protocol"], settings["sasl_mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
    request = base64.urlsafe_b64decode(
        asyncio.run(settings["sasl_oauth_token_provider"].token()) + "=="
    ).decode()
    assert request.startswith("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect")
    assert "X-Amz-Credential=MADEUP" in request and PASSWORD not in request


def test_addresses():
    assert Connection("127.0.0.1:1, [::1]:2,localhost:3").addresses() == [
        ("127.0.0.1", 1),
        ("::1", 2),
        ("localhost", 3),
    ]


def test_an_unreachable_broker_is_one_line():
    address = f"127.0.0.1:{free_port()}"
    process = skipstream("label", "--broker", address, check=False)
    assert process.returncode == 1
    assert process.stderr == f"skipstream: cannot reach Kafka at {address}: Connection refused\n"


def test_labelled_is_kept_as_wide_as_raw(connection):
    with connection.admin() as admin:
        admin.create_partitions({connection.topic("raw"): 3})
        wait_until(lambda: ensure_topics(connection) == 3)
        wait_until(lambda: len(admin.describe_topics([connection.topic("labelled")])[0]["partitions"]) == 3)


def test_reading_ends_on_a_topic_whose_last_record_was_aborted(connection):
    send(connection, "rejected", [b"1", b"2", b"3"])
    assert [record.value for record in read_topic(connection, "rejected", last=2)] == [b"2", b"3"]
    with connection.producer(transactional_id=connection.prefix) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(connection.topic("rejected"), b"aborted").get()
        producer.abort_transaction()
    assert [record.value for record in records(connection, "rejected")] == [b"1", b"2", b"3"]


def test_the_jobs_work_through_tls_and_scram_and_log_no_secret(secure_connection, tmp_path, caplog):
    library_log = logging.getLogger("kafka")
    library_log.addHandler(caplog.handler)
    with caplog.at_level(logging.DEBUG, "kafka"):
        Registry(secure_connection).publish(toy_model())
    library_log.removeHandler(caplog.handler)
    assert "sasl_plain_password" in caplog.text
    file = write_tsv(tmp_path / "tweets.tsv", *toy_tweets(30))
    replayed = skipstream("replay", file, env=environment(secure_connection))
    assert len(records(secure_connection, "raw")) == 30
    assert Registry(secure_connection).active_model("en").version == toy_model().version
    assert PASSWORD not in caplog.text + replayed.stderr + repr(secure_connection)


def test_each_security_mistake_is_named(secure_connection, monkeypatch, tmp_path):
    monkeypatch.setattr(connection_module, "BOOTSTRAP_SECONDS", 1)
    with pytest.raises(SkipstreamError, match=r"did not let tester sign in .* check the password") as raised:
        ensure_topics(replace(secure_connection, sasl_password="wrong-horse"))
    assert "horse" not in str(raised.value)
    with pytest.raises(SkipstreamError, match="certificate verify failed"):
        ensure_topics(replace(secure_connection, tls=True, tls_ca=None))
    with pytest.raises(SkipstreamError, match="not valid for 'localhost'"):
        ensure_topics(
            replace(secure_connection, broker=secure_connection.broker.replace("127.0.0.1", "localhost"))
        )
    with pytest.raises(SkipstreamError, match=r"cannot load .* as PEM"):
        ensure_topics(replace(secure_connection, tls_ca=write_tsv(tmp_path / "ca.pem", ["x"], ["y"])))
    with pytest.raises(SkipstreamError, match="does not answer as a PLAINTEXT Kafka broker"):
        ensure_topics(Connection(secure_connection.broker))
