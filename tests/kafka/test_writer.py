import random
import threading
import time
import uuid

import pytest
from kafka.partitioner import murmur2

from skipstream.core.errors import SkipstreamError
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.embedded import embedded_broker
from skipstream.streams.transport.partitioning import partitions_of
from skipstream.streams.transport.records import Spans
from skipstream.streams.transport.writer import BulkWriter
from tests.streams.cluster import new_broker, new_connection, records, wait_until


def test_every_record_arrives_once_with_its_key_and_the_present_time(connection):
    rng = random.Random(1)
    values = [rng.randbytes(rng.choice([0, 1, 100, 100, 300_000])) for _ in range(100)]
    keys = [b"%d" % number for number in range(len(values))]
    started = time.time()
    with BulkWriter(connection) as writer:
        writer.write([])
        writer.write(values, keys)
        writer.flush()
        assert writer.acknowledged == len(values)
    found = records(connection, "raw")
    assert sorted((record.key, record.value) for record in found) == sorted(zip(keys, values, strict=True))
    assert all(record.partition == (murmur2(record.key) & 0x7FFFFFFF) % 2 for record in found)
    assert all(started - 1 < record.timestamp / 1000 <= time.time() for record in found)


@pytest.mark.parametrize("width", [1, 6, 7, 1024])
def test_keys_go_where_javas_producer_sends_them(width):
    rng = random.Random(width)
    keys = [rng.randbytes(rng.randrange(70)) for _ in range(2000)]
    expected = [(murmur2(key) & 0x7FFFFFFF) % width for key in keys]
    assert partitions_of(Spans.of(keys), width, 0).tolist() == expected


def test_a_refused_batch_is_never_counted_as_acknowledged(kafka):
    connection = Connection(kafka, f"test-{uuid.uuid4().hex}")
    with connection.admin() as admin:
        settings = {"num_partitions": 1, "configs": {"max.message.bytes": "2000"}}
        admin.create_topics({connection.topic("raw"): settings}, wait_for_metadata=True)
    rng = random.Random(2)
    refused = pytest.raises(SkipstreamError, match=r"acknowledged 2 records .*MessageSizeTooLarge")
    with refused, BulkWriter(connection) as writer:
        writer.write([b"small"])
        writer.write([b"small", rng.randbytes(5000)])
    assert writer.acknowledged == len(records(connection, "raw")) == 2


def test_the_writer_waits_for_a_broker_that_dies_and_gives_up_on_one_that_stays_away(tmp_path):
    with new_broker(tmp_path) as broker:
        connection = new_connection(broker.address)
        written = []

        def write_all():
            for number in range(100):
                writer.write([b"%d" % number])
                written.append(b"%d" % number)

        with BulkWriter(connection) as writer:
            writer.write([b"first"])
            writer.flush()
            broker.freeze()
            thread = threading.Thread(target=write_all)
            thread.start()
            wait_until(lambda: len(written) >= 8)
            thread.join(0.3)
            assert (len(written), writer.acknowledged) == (8, 1)
            broker.kill()
            broker.start()
            thread.join()
        assert sorted(record.value for record in records(connection, "raw")) == sorted([b"first", *written])

        with (
            pytest.raises(SkipstreamError, match="acknowledged 0"),
            BulkWriter(connection, patience=2) as writer,
        ):
            broker.kill()
            writer.write([b"too late"])


def test_the_embedded_broker_takes_the_same_writes():
    with embedded_broker(partitions=2) as connection:
        with BulkWriter(connection) as writer:
            writer.write([b"a", b"b"])
            writer.write([b"c"])
        assert connection.broker.startswith("127.0.0.1:")
        assert sorted(record.value for record in records(connection, "raw")) == [b"a", b"b", b"c"]
