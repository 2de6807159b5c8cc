import random

import numpy as np
import pytest
from kafka.record import MemoryRecords

from skipstream.streams.transport.records import (
    MAX_RECORD_BYTES,
    TIMESTAMP_HEADER,
    Spans,
    add_headers,
    encode_batches,
    raw_timestamp,
    rows_with_header,
    with_numbers,
)


def read(batches):
    """Key, value and timestamp of each record, as kafka-python's parser sees them."""
    rows = []
    for encoded in batches:
        batch = MemoryRecords(encoded.to_bytes(7, 1, len(rows))).next_batch()
        assert batch.validate_crc()
        records = list(batch)
        assert [record.offset for record in records] == list(range(encoded.size))
        assert batch.max_timestamp == max(record.timestamp for record in records)
        assert (batch.producer_id, batch.base_sequence) == (7, len(rows))
        rows += [(record.key, record.value, record.timestamp) for record in records]
    return rows


@pytest.mark.parametrize("compression", ["none", "lz4", "zstd"])
def test_another_client_reads_what_was_encoded(compression):
    rng = random.Random(compression)
    sizes = [0, 1, 63, 64, 200, 8191, 8192, 70_000]
    keys = [rng.randbytes(rng.choice(sizes[:5])) for _ in range(400)]
    values = [rng.randbytes(rng.choice(sizes)) for _ in keys]
    times = [rng.choice([0, 1_800_000_000_000, 2**62]) + rng.randrange(200) for _ in keys]
    batches = list(encode_batches(Spans.of(keys), Spans.of(values), np.array(times), compression))
    assert len(batches) > 1
    assert all(len(batch.to_bytes()) < 2**20 for batch in batches)
    assert read(batches) == list(zip(keys, values, times, strict=True))


def test_lines_become_records_without_keys():
    batches = encode_batches(None, Spans.of_lines(b"one\n\nthree\n"), np.array([5, 4, 6]))
    assert read(batches) == [(None, b"one", 5), (None, b"", 4), (None, b"three", 6)]
    assert not list(encode_batches(None, Spans.of_lines(b""), np.array([], np.int64)))


def test_the_largest_record_fits_and_a_larger_one_is_refused():
    assert read(encode_batches(None, Spans.of([bytes(MAX_RECORD_BYTES)]), np.array([1])))
    with pytest.raises(ValueError, match="larger than"):
        list(encode_batches(None, Spans.of([bytes(MAX_RECORD_BYTES + 1)]), np.array([1])))


def test_headers_and_the_raw_timestamp_reach_another_client():
    sections = [add_headers(b"\0", {f"h{n}": bytes(n) for n in range(count)}) for count in (0, 1, 63, 70)]
    headers = with_numbers(Spans.of(sections), TIMESTAMP_HEADER, np.array([0, 1_700_000_000_123, 9, -1]))
    (batch,) = encode_batches(None, Spans.of([b"v"] * 4), np.full(4, 77), headers=headers)
    records = list(MemoryRecords(batch.to_bytes()).next_batch())
    assert [raw_timestamp(record) for record in records] == [0, 1_700_000_000_123, 9, 77]
    assert rows_with_header(headers, "h1").tolist() == [False, False, True, True]
    assert rows_with_header(headers, TIMESTAMP_HEADER).tolist() == [True, True, True, False]
    assert [len(record.headers) for record in records] == [1, 2, 64, 70]
    assert records[3].headers == [(f"h{n}", bytes(n)) for n in range(70)]
