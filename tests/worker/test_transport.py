"""Guards for the batch path, which overrides private parts of Faust and aiokafka."""

import asyncio
import inspect
import itertools
from importlib.metadata import version
from types import SimpleNamespace

import pytest
import uvloop
from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.cluster import ClusterMetadata
from aiokafka.consumer import consumer as consumer_module
from aiokafka.consumer import fetcher
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.producer import producer as producer_module
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.metadata import MetadataRequest
from faust.types import TP

from skipstream.streams.batching import app as application
from skipstream.streams.batching import client, consumer, group, producer, tables, thread
from skipstream.streams.batching.fetch import Fetch, WholeFetch
from skipstream.streams.batching.ledger import LONG_FETCH, Ledger
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.unpacking import BATCH_RECORDS, split_batches
from skipstream.streams.worker.app import WorkerApp
from tests.streams.cluster import records
from tests.worker.test_unpacking import stored

RAW = TP("tweets.raw", 0)
OVERRIDES = {
    WholeFetch: "_unpack_records",
    client.WatchfulClient: "bootstrap send coordinator_lookup _get_conn _metadata_update",
    group.PersistentCoordinator: "_on_join_complete _send_req",
    thread.ConsumerThread: "_create_worker_consumer call_thread highwaters earliest_offsets seek_wait",
    consumer.BatchConsumer: (
        "_new_consumer_thread _drain_messages _to_message ack track_message verify_event_path perform_seek "
        "on_partitions_assigned wait_empty commit"
    ),
    producer.CheckedProducer: "__post_init__ _new_producer _settings_extra flush",
    producer.Sequences: "increment_sequence_number maybe_add_partition_to_txn",
    application._KeepingFlowControl: "clear",
    tables._PatientRecovery: "_wait",
    tables.PromptTables: "on_start",
    application.BatchApp: "_new_transport _new_producer_transport",
    tables.TopicTable: "_changelog_topic_name on_rebalance",
    tables.FollowedTable: "apply_changelog_batch",
}
# The classes that ours stand in for, by the modules that make them.
REPLACED = {
    fetcher: "PartitionRecords MemoryRecords",
    consumer_module: "AIOKafkaClient GroupCoordinator",
    producer_module: "AIOKafkaClient TransactionManager",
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
    assert {name for name in vars(producer.Sealed) if not name.startswith("__")} <= set(vars(BatchBuilder))


@pytest.mark.parametrize("module", REPLACED)
def test_each_replaced_class_is_still_made_by_that_name(module):
    assert all(f"= {name}(" in inspect.getsource(module) for name in REPLACED[module].split())


def test_sequence_numbers_wrap_as_kafka_expects(connection, monkeypatch):
    async def scenario():
        monkeypatch.setattr(producer_module, "TransactionManager", producer.Sequences)
        async with AIOKafkaProducer(bootstrap_servers=connection.broker, enable_idempotence=True) as writer:
            target = TopicPartition(connection.topic("raw"), 0)
            writer._txn_manager.increment_sequence_number(target, 2**31 - 3)
            for _ in range(3):
                await asyncio.gather(*[await writer.send(target.topic, b"x", partition=0) for _ in range(2)])

    asyncio.run(scenario())
    assert len(records(connection, "raw")) == 6


def test_a_socket_that_is_closing_is_replaced_before_it_is_written_to(kafka):
    async def scenario():
        watchful = client.WatchfulClient(bootstrap_servers=kafka)
        await watchful.bootstrap()
        node = watchful.get_random_node()
        (await watchful._get_conn(node))._writer.transport.abort()
        answer = await watchful.send(node, MetadataRequest([]))
        await watchful.close()
        return answer

    assert uvloop.run(scenario()).brokers


def test_a_coordinator_that_is_loading_does_not_mean_no_offsets_and_an_error_means_join_again():
    async def scenario():
        async def send(*_, **__):
            return SimpleNamespace(topics=[], error_code=errors.GroupLoadInProgressError.errno)

        kafka, refusals = SimpleNamespace(send=send, cluster=ClusterMetadata()), []
        coordinator = group.PersistentCoordinator(kafka, SubscriptionState(), refused=refusals.append)
        coordinator.coordinator_id = 1
        with pytest.raises(errors.GroupLoadInProgressError):
            await coordinator._do_fetch_commit_offsets([TopicPartition(*RAW)])
        await coordinator._push_error_to_user(errors.KafkaError("cut off"))
        assert coordinator._rejoin_needed_fut.done()
        assert not refusals
        await coordinator._push_error_to_user(errors.GroupAuthorizationFailedError())
        assert "GroupAuthorizationFailedError" in refusals[0]

    assert "await self._push_error_to_user(exc)" in inspect.getsource(group.GroupCoordinator)
    asyncio.run(scenario())


def fetch(start, end, offsets=None, source=RAW):
    rows = [(offset, 0, None, b"", []) for offset in (range(start, end) if offsets is None else offsets)]
    return Fetch(source, start, end, split_batches(stored(rows) if rows else b""))


@pytest.mark.parametrize("count", [0, 1, BATCH_RECORDS, 7000])
def test_a_fetch_becomes_batches_that_cover_it(count):
    whole, batches = fetch(count // 2, 2 * count + 1, range(0, 2 * count, 2)), []
    while whole.start < whole.end:
        batches.append(whole.take())
    assert [n for batch in batches for n in batch.offsets] == [
        n for n in range(0, 2 * count, 2) if n >= count // 2
    ]
    assert batches[-1].end == 2 * count + 1
    for batch, later in itertools.pairwise(batches):
        assert batch.offsets[-1] < batch.end <= later.offsets[0]


def test_a_long_fetch_takes_turns_with_other_partitions_and_holds_up_only_its_own():
    ledger, long, other = Ledger(), fetch(0, 1), fetch(0, 1, source=TP(RAW.topic, 1))
    for each in long, other, fetch(0, 1, source=TP("tweets.digests", 0)):
        ledger.open(each.source, 0)
        ledger.waiting[each.source].append(each)
    assert (ledger.turn(long), ledger.wants(RAW), ledger.backlog()) == ([long], True, 3)
    long.taken = LONG_FETCH
    assert (ledger.turn(long), ledger.wants(RAW), ledger.backlog()) == ([long, other], False, 2)


def test_the_ledger_never_steps_over_a_dropped_fetch():
    ledger, fetches = Ledger(), [fetch(5, 8), fetch(8, 9), fetch(9, 12)]
    ledger.open(RAW, 5)
    ledger.waiting[RAW].extend(fetches)
    ledger.finish(fetches[0], fetches[0].take())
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
