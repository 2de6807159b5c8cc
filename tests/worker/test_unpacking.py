import itertools
import random
import tracemalloc

import numpy as np
import pytest
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder

from skipstream.core.errors import SkipstreamError
from skipstream.core.payloads import MAX_PAYLOAD_BYTES
from skipstream.streams.transport.records import MAX_BATCH_BYTES, Spans, encode_batches
from skipstream.streams.transport.unpacking import BATCH_BYTES, BATCH_RECORDS, Stretch, read_headers, unpack

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}


def stored(records, codec="none"):
    """Another client's batch of (offset, timestamp, key, value, headers)."""
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], False, -1, -1, -1, 2**31)
    for offset, *rest in records:
        builder.append(offset - records[0][0], *rest)
    return records[0][0].to_bytes(8) + bytes(builder.build()[8:])


def whole(fetched, start=0):
    return fetched, read_headers(fetched, [Stretch(0, start, 0, len(fetched))])


@pytest.mark.parametrize("seed", range(12))
def test_what_another_client_wrote_comes_back_in_bounded_batches(seed):
    rng = random.Random(seed)
    sizes, count = rng.choice([([0, 1, 70], 7000), ([5, 3000], 2500), ([9, 700_000, 3 << 20], 8)])
    records = [
        (
            offset,
            rng.randrange(2**41),
            rng.choice([None, b"key"]),
            rng.choice([None, rng.randbytes(1) * rng.choice(sizes)]),
            rng.choice([[], [("a", b"1"), ("a", None)]]),
        )
        for offset in sorted(rng.sample(range(2 * count), count))
    ]
    cuts = [0, *sorted(rng.sample(range(1, count), 5)), count]
    fetched = b"".join(
        stored(records[a:b], rng.choice([*CODECS][: 1 if seed < 3 else None]))
        for a, b in itertools.pairwise(cuts)
    )
    start, found = rng.choice([0, count]), []
    parts = list(unpack(*whole(fetched + fetched[:65], start)))
    assert [last for _, last in parts] == [False] * (len(parts) - 1) + [True]
    for part, _ in parts:
        assert len(part.values) <= BATCH_RECORDS
        assert part.values.sizes[:-1].sum() <= BATCH_BYTES
        empty = Spans.of([b""] * len(part.values))
        again = encode_batches(None, empty, part.timestamps, headers=part.headers)
        headers = [record.headers for each in again for record in MemoryRecords(each.to_bytes()).next_batch()]
        found += zip(part.offsets, part.timestamps, part.values, headers, strict=True)
    assert found == [(offset, time, *rest) for offset, time, _, *rest in records if offset >= start]


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_memory_is_bounded_however_far_a_batch_decompresses(codec):
    values = [b"first", *[bytes(2 << 20)] * 30, bytes(100 << 20), b"last"]
    batches = whole(stored([(n, n, None, value, []) for n, value in enumerate(values)], codec))
    list(unpack(*whole(b"")))
    tracemalloc.start()
    try:
        seen = [
            (len(value), size, header_size)
            for part, _ in unpack(*batches)
            for value, size, header_size in zip(
                part.values, part.values.sizes, part.headers.ends - part.headers.starts, strict=True
            )
        ]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * MAX_PAYLOAD_BYTES
    assert [size for _, size, _ in seen] == list(map(len, values))
    kept, _, header_size = seen.pop(-2)
    assert kept > MAX_PAYLOAD_BYTES
    assert header_size > MAX_BATCH_BYTES
    assert all(kept == size for kept, size, _ in seen)


def test_the_brokers_time_stands_for_every_record_where_the_topic_says_so():
    batch = next(encode_batches(None, Spans.of([b"a", b"b"]), np.array([5, 9])))
    ((part, _),) = unpack(*whole(batch._replace(attributes=8, max_timestamp=77).to_bytes()))
    assert np.array_equal(part.timestamps, [77, 77])


def test_damage_is_an_error():
    fetched = stored([(3, 5, None, b"value", [])])
    with pytest.raises(SkipstreamError, match="offset 3 are damaged"):
        whole(fetched.replace(b"value", b"valve"))
    with pytest.raises(SkipstreamError, match="fewer records"):
        list(unpack(fetched, whole(fetched)[1]._replace(sizes=np.array([2]))))
