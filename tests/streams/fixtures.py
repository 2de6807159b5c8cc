import fcntl
import os
from pathlib import Path

import pytest

from tests.streams.cluster import SecureKafka, new_connection


@pytest.fixture(scope="session")
def session_broker(tmp_path_factory):
    broker = SecureKafka(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture(scope="session")
def kafka(request):
    """The address of Apache Kafka: $SKIPSTREAM_TEST_BROKER, or else a broker that all tests share."""
    return os.environ.get("SKIPSTREAM_TEST_BROKER") or request.getfixturevalue("session_broker").address


@pytest.fixture
def connection(kafka):
    """New, empty topics. The raw and labelled ones have two partitions."""
    return new_connection(kafka)


@pytest.fixture
def secure_connection(session_broker):
    """The same, through TLS and SASL/SCRAM."""
    return session_broker.secure_connection()


@pytest.fixture(scope="module")
def demo_port():
    """One test file at a time starts demos: two that start together both find the usual port free."""
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
