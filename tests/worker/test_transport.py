"""Guards for the batch path, which overrides private parts of Faust and aiokafka."""

import asyncio
import inspect
import itertools
import random
from collections import deque
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from aiokafka.producer.message_accumulator import BatchBuilder
from faust.types import TP

from skipstream.streams.batching import app as application
from skipstream.streams.batching import consumer, producer, tables
from skipstream.streams.batching.fetch import BATCH_BYTES, BATCH_RECORDS, Fetch
from skipstream.streams.batching.ledger import Ledger
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.worker.app import WorkerApp

RAW = TP("tweets.raw", 0)
OVERRIDES = {
    consumer._WholeFetch: "_unpack_records",
    consumer._ConsumerThread: "_create_worker_consumer",
    consumer.BatchConsumer: (
        "_new_consumer_thread _drain_messages _to_message ack track_message verify_event_path perform_seek "
        "on_partitions_assigned wait_empty commit"
    ),
    producer.CheckedProducer: "__post_init__ _settings_extra flush",
    application._KeepingFlowControl: "clear",
    tables.PromptTables: "on_start",
    application.BatchApp: "_new_transport _new_producer_transport",
    tables.TopicTable: "_changelog_topic_name",
    tables.FollowedTable: "apply_changelog_batch",
}


def test_the_libraries_are_those_whose_source_the_overrides_were_checked_against():
    checked = {"faust-streaming": "0.15.3", "mode-streaming": "0.7.1", "aiokafka": "0.14.0"}
    assert {name: version(name) for name in checked} == checked


@pytest.mark.parametrize("kind", OVERRIDES)
def test_each_override_still_overrides_something_of_its_shape(kind):
    def shape(method):
        return len(inspect.signature(method).parameters), inspect.iscoroutinefunction(inspect.unwrap(method))

    for name in OVERRIDES[kind].split():
        assert shape(vars(kind)[name]) == shape(getattr(kind.__base__, name)), name


def test_a_sealed_batch_has_the_methods_of_aiokafkas_builder():
    assert {name for name in vars(producer._Sealed) if not name.startswith("__")} <= set(vars(BatchBuilder))


def fetch(start, end, offsets=None, size=2):
    offsets = range(start, end) if offsets is None else offsets
    records = [SimpleNamespace(offset=n, timestamp=-n, value=bytes(size) if n % 7 else None) for n in offsets]
    return Fetch(RAW, start, end, deque(records[n : n + 400] for n in range(0, len(records), 400)))


@pytest.mark.parametrize("seed", range(20))
def test_a_fetch_becomes_bounded_batches_that_cover_it(seed):
    rng = random.Random(seed)
    kept, count = rng.choice([1, 0.9]), rng.choice([0, 1, 250, BATCH_RECORDS, 7000])
    offsets = [offset for offset in range(count) if rng.random() < kept]
    start, end = rng.choice([0, count // 3]), count + rng.randrange(2)
    batches = list(fetch(start, end, offsets, size=rng.choice([2, 3000])).batches())
    assert [n for batch in batches for n in batch.offsets] == [n for n in offsets if n >= start]
    assert batches[-1].end == end
    for batch, later in itertools.pairwise(batches):
        assert batch.offsets[-1] < batch.end <= min(later.offsets, default=end)
    for batch in batches:
        assert (batch.timestamps == -batch.offsets).all()
        assert [value is None for value in batch.values] == list(batch.offsets % 7 == 0)
        assert len(batch.values) <= BATCH_RECORDS
        assert sum(map(len, filter(None, batch.values))) < 2 * BATCH_BYTES


def test_the_ledger_never_steps_over_a_dropped_fetch():
    ledger, fetches = Ledger(), [fetch(5, 8), fetch(8, 9), fetch(9, 12)]
    ledger.open(RAW, 5)
    ledger.waiting[RAW].extend(fetches)
    ledger.finish(fetches[0], next(fetches[0].batches()))
    assert [ledger.is_next(each) for each in fetches] == [False, True, False]
    assert ledger.handled == {RAW: 8}
    ledger.open(RAW, 5)
    assert not any(map(ledger.is_next, fetches))


def test_a_batch_whose_agent_raised_is_not_handled_and_fails_the_worker(tmp_path):
    async def scenario():
        app, fetches = WorkerApp(Connection(), 1, tmp_path, 10), [fetch(0, 3), fetch(3, 6), fetch(6, 9)]
        app.consumer.ledger.open(RAW, 0)
        app.consumer.ledger.waiting[RAW].extend(fetches)

        async def stream():
            for each in fetches:
                yield each

        with pytest.raises(ZeroDivisionError):
            async for each in app.batches(stream()):
                _ = 1 / (each.end - 6)
        await asyncio.wait_for(app.ending.wait(), 60)
        return app.consumer.ledger.handled, app.failure

    assert asyncio.run(scenario()) == ({RAW: 3}, "an agent failed on tweets.raw, partition 0")
