"""The answers that a real broker seldom gives, from one that is scripted."""

import asyncio
import random
from types import SimpleNamespace

import numpy as np
import pytest
from aiokafka import errors
from aiokafka.record.default_records import DefaultRecordBatch
from faust.types import TP

from skipstream.streams.transport import leaders
from skipstream.streams.transport.epochs import History, Leader, Position
from skipstream.streams.transport.records import Spans, add_headers, encode_batches
from skipstream.streams.transport.sender import Sender
from skipstream.streams.transport.wire import Answer, BatchProduce, Fetched, Written

RAW = TP("raw", 0)
# Those whose exception is a RetriableException in Kafka 4.4's Errors, less the one of share groups, 133.
RETRIED_BY_JAVA = {2, 3, 5, 6, 7, 9, 13, 14, 15, 16, 19, 20, 41, 51, 56, 70, 71, 72, 74, 75, 78, 80, 83, 84}
RETRIED_BY_JAVA |= {88, 89, 100, 103, 106, 122, 123}


class Scripted:
    """A client whose broker answers each write or fetch with the next of some codes, and then with 0."""

    def __init__(self, *codes, most_records=10**6):
        self.codes, self.most_records, self.producers, self.taken = list(codes), most_records, 0, []
        self.leaders = {RAW: Leader(1, 4, "id")}

    def leader_of(self, *_):
        return 1

    get_random_node = leader_of

    async def count_partitions(self, _):
        return 1

    def force_metadata_update(self):
        return asyncio.ensure_future(asyncio.sleep(0))

    async def send(self, _, request, group=None):
        name = type(request).__name__
        if name == "InitProducerIdRequest":
            self.producers += 1
            return SimpleNamespace(error_code=0, producer_id=self.producers, producer_epoch=0)
        if name == "OffsetRequest":
            return SimpleNamespace(topics=[(RAW.topic, [(0, 0, -1, 7)])])
        code = self.codes.pop(0) if self.codes else 0
        if not isinstance(request, BatchProduce):
            return Fetched(b"", [Answer(*RAW, code, 50, [], 0, 0)], 0)
        batch = DefaultRecordBatch(b"".join(request._batches[RAW]))
        found = [(each.key, each.value, each.timestamp, each.headers) for each in batch]
        code = errors.MessageSizeTooLargeError.errno if len(found) > self.most_records else code
        self.taken += [(batch.producer_id, batch.base_sequence, found)] * (not code)
        return Written({RAW: (code, 0)}, 0)


def write(client, batches, **settings):
    async def scenario():
        await (await Sender(client, **settings).send(RAW.topic, batches))

    asyncio.run(scenario())


def two_batches():
    return [next(encode_batches(None, Spans.of([b"a", b"b"]), np.zeros(2, np.int64)))] * 2


def fetch(client, history, offset=50):
    async def scenario():
        result = leaders.LeaderFetch(client, 1, {RAW: offset}, {RAW: history})
        await result.run(0, lambda *_: True)
        return result.moves, result.ends

    return asyncio.run(scenario())


def test_the_codes_that_are_retried_are_those_that_java_retries():
    assert {code for code in range(-1, 133) if errors.for_code(code).retriable} == RETRIED_BY_JAVA


@pytest.mark.parametrize(
    ("code", "second"), [(2, (1, 2)), (9, (1, 2)), (13, (1, 2)), (74, (1, 2)), (45, (2, 0)), (59, (2, 0))]
)
def test_a_write_is_sent_again_and_as_a_new_producer_if_its_sequence_is_lost(code, second):
    write(client := Scripted(0, code), two_batches())
    assert [each[:2] for each in client.taken] == [(1, 0), second]


@pytest.mark.parametrize(("code", "transactional_id"), [(29, None), (87, None), (45, "id"), (59, "id")])
def test_a_refusal_or_a_sequence_lost_in_a_transaction_fails_the_write(code, transactional_id):
    with pytest.raises(errors.for_code(code)):
        write(Scripted(0, code), two_batches(), producer=(1, 0), transactional_id=transactional_id)


@pytest.mark.parametrize("compression", ["none", "lz4", "zstd"])
def test_a_batch_that_is_too_large_is_halved_until_it_fits(compression):
    rng = random.Random(compression)
    rows = [
        (rng.choice([None, b"k"]), rng.randbytes(9), rng.randrange(99), [("h", b"%d" % n)]) for n in range(21)
    ]
    keys, values, times, headers = zip(*rows, strict=True)
    encoded = Spans.of([add_headers(b"\0", dict(each)) for each in headers])
    batches = encode_batches(Spans.with_nulls(keys), Spans.of(values), np.array(times), compression, encoded)
    write(client := Scripted(most_records=6), batches)
    assert [sequence for _, sequence, _ in client.taken] == [0, 5, 10, 15]
    assert [row for *_, found in client.taken for row in found] == rows


def test_a_fetch_waits_out_passing_faults_and_raises_the_rest():
    for code in -1, 3, 6, 9, 56, 74, 75, 78:
        assert fetch(Scripted(code), History(Position(50, 4))) == ({}, {})
    for code in 29, 76:
        with pytest.raises(errors.for_code(code)):
            fetch(Scripted(code), History(Position(50, 4)))


def test_an_offset_out_of_range_with_no_epoch_goes_to_the_start():
    assert fetch(Scripted(1), History(Position(50))) == ({RAW: Position(7)}, {})


def test_a_leader_older_than_the_records_is_waited_out_and_a_new_topic_is_read_from_its_start(monkeypatch):
    history = History(Position(50, 5))
    assert fetch(Scripted(), history) == ({}, {})
    monkeypatch.setattr(leaders, "DOUBT_SECONDS", 0)
    assert fetch(Scripted(), history) == ({RAW: Position(7)}, {})
    client, history = Scripted(), History(Position(50, 4))
    assert fetch(client, history) == ({}, {RAW: 50})
    client.leaders[RAW] = Leader(1, 4, "another id")
    assert fetch(client, history) == ({RAW: Position(7)}, {})


@pytest.mark.parametrize("seed", range(20))
def test_the_shared_end_is_the_first_offset_at_which_two_logs_differ(seed):
    """A log is each record's epoch. One replica may have more of the last shared epoch than the other."""
    rng = random.Random(seed)
    shared = [*sorted(rng.choices(range(3), k=rng.randrange(20))), 3]
    ours = shared + [3] * rng.randrange(5) + [4] * rng.randrange(5)
    theirs = shared + [3] * rng.randrange(5) + [5] * rng.randrange(9)
    history = History(Position(0))
    for start in range(0, len(ours), 4):
        history.note(start, {epoch: ours.index(epoch, start) for epoch in ours[start : start + 4]})
    assert history.position(len(ours)) == (len(ours), ours[-1])
    same = sum(one == other for one, other in zip(ours, theirs, strict=False))
    assert min(history.shared_end(Position(len(theirs) - theirs.count(5), 3)).offset, len(ours)) == same
