import pytest

from skipstream.streams.kafka.reader import Follower
from skipstream.streams.transport.reader import Record, bulk_consumer
from tests.streams.cluster import records


@pytest.mark.parametrize("compression", [None, "gzip", "lz4", "snappy", "zstd"])
def test_a_bulk_consumer_reads_what_a_plain_one_does(connection, compression):
    topic, settings = connection.topic("rejected"), {"compression_type": compression, "linger_ms": 50}
    with connection.producer(transactional_id=topic, **settings) as producer:
        producer.init_transactions()
        for number, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
            producer.begin_transaction()
            for place in range(30):
                value, key = (b"%d " % number * 50, b"key") if place % 7 else (None, b"tombstone")
                producer.send(topic, value, key, [("place", b"%d" % place)] * (place % 3))
            producer.flush()
            end()
    expected = [
        Record(*(getattr(record, name) for name in Record.__struct_fields__))
        for record in records(connection, "rejected")
    ]
    assert len(expected) == 60
    with bulk_consumer(connection) as consumer:
        follower = Follower(consumer, [topic])
        assert list(follower.news()) == expected
        (partition,) = follower.partitions
        consumer.seek(partition, expected[10].offset)  # inside a batch
        first = consumer.poll(timeout_ms=60_000, max_records=5)[partition]
        assert len(first) <= 20
        consumer.seek(partition, expected[12].offset)  # while the rest of that fetch is unread
        assert (first, list(follower.news())) == (expected[10 : 10 + len(first)], expected[12:])
