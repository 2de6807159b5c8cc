"""Guards for the batch path, which overrides private parts of Faust and aiokafka."""

import asyncio
import inspect
import io
import random
import time
from importlib.metadata import version
from types import SimpleNamespace

import numpy as np
import pytest
import uvloop
from aiokafka import TopicPartition, errors
from aiokafka.cluster import ClusterMetadata
from aiokafka.consumer import consumer as consumer_module
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.protocol import fetch as fetch_protocol
from aiokafka.protocol.metadata import MetadataRequest
from faust.types import TP

from skipstream.streams.kafka.connection import Connection
from skipstream.streams.transport import app as application
from skipstream.streams.transport import client, consumer, group, link, producer, tables, thread, wire
from skipstream.streams.transport.epochs import Position
from skipstream.streams.transport.fetch import Fetch
from skipstream.streams.transport.ledger import LONG_FETCH, Ledger
from skipstream.streams.transport.records import Spans, encode_batches
from skipstream.streams.transport.sender import Sender
from skipstream.streams.transport.unpacking import BATCH_RECORDS, Stretch
from skipstream.streams.worker.app import WorkerApp
from tests.streams.cluster import records
from tests.worker.test_unpacking import stored

RAW = TP("tweets.raw", 0)
OVERRIDES = {
    thread.ChangelogFetcher: "_get_actions_per_node",
    client.WatchfulClient: "bootstrap send coordinator_lookup _get_conn _metadata_update _wait_on_metadata",
    link.Link: "connect _do_sasl_handshake",
    group.PersistentCoordinator: "_on_join_complete _send_req",
    thread.ConsumerThread: "_create_worker_consumer call_thread highwaters earliest_offsets seek_wait",
    consumer.BatchConsumer: (
        "_new_consumer_thread _drain_messages resume_flow ack track_message verify_event_path perform_seek "
        "on_partitions_assigned wait_empty commit"
    ),
    producer.CheckedProducer: "on_start flush",
    application._KeepingFlowControl: "clear",
    tables._PatientRecovery: "_wait",
    tables.PromptTables: "on_start",
    application.BatchApp: "_new_transport _new_producer_transport",
    tables.TopicTable: "_changelog_topic_name on_rebalance apply_changelog_batch",
    tables.FollowedTable: "apply_changelog_batch",
}
# The classes that ours stand in for, by the modules that make them.
REPLACED = {consumer_module: "AIOKafkaClient Fetcher GroupCoordinator"}


def test_the_libraries_are_those_whose_source_the_overrides_were_checked_against():
    checked = {"faust-streaming": "0.15.3", "mode-streaming": "0.7.1", "aiokafka": "0.14.0"}
    assert {name: version(name) for name in checked} == checked


@pytest.mark.parametrize("kind", OVERRIDES)
def test_each_override_still_overrides_something_of_its_shape(kind):
    def shape(method):
        return len(inspect.signature(method).parameters), inspect.iscoroutinefunction(inspect.unwrap(method))

    for name in OVERRIDES[kind].split():
        assert shape(vars(kind)[name]) == shape(getattr(kind.__base__, name)), name


@pytest.mark.parametrize("module", REPLACED)
def test_each_replaced_class_is_still_made_by_that_name(module):
    assert all(f"= {name}(" in inspect.getsource(module) for name in REPLACED[module].split())


def test_batches_are_written_once_and_in_order_though_connections_break_and_numbers_wrap(connection):
    topic = connection.topic("raw")

    async def scenario():
        watchful = client.WatchfulClient(connection)
        await watchful.bootstrap()
        sender = Sender(watchful)
        sender._sequences[topic, 0] = 2**31 - 7
        deliveries = []
        for turn in range(20):
            values, partitions = Spans.of([b"%d" % (3 * turn + n) for n in range(3)]), np.array([0, 1, 0])
            batches = encode_batches(None, values, np.full(3, int(time.time() * 1000)), partitions=partitions)
            deliveries.append(await sender.send(topic, batches))
            await asyncio.sleep(0.003)
            for busy in [each for each in watchful._conns.values() if each._requests and turn % 4 == 0]:
                busy.close()  # with a request that Kafka may or may not have taken
        await asyncio.gather(*deliveries)
        await watchful.close()

    uvloop.run(scenario())
    found = sorted(records(connection, "raw"), key=lambda record: (record.partition, record.offset))
    assert [int(record.value) for record in found] == sorted(range(60), key=lambda number: number % 3 == 1)


def test_a_topic_that_was_known_by_chance_when_first_written_to_stays_known(connection):
    raw, labelled = connection.topic("raw"), connection.topic("labelled")

    async def scenario():
        watchful = client.WatchfulClient(connection)
        await watchful.bootstrap()
        while watchful.leader_of(labelled, 0) is None:
            await watchful.force_metadata_update()  # with no topic in use, this brings them all
        await watchful._wait_on_metadata(labelled)
        await watchful.add_topic(raw)
        await watchful.force_metadata_update()
        await watchful.close()
        return watchful.leader_of(labelled, 0)

    assert uvloop.run(scenario()) is not None


def test_a_socket_that_is_closing_is_replaced_before_it_is_written_to(kafka):
    async def scenario():
        watchful = client.WatchfulClient(Connection(kafka))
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


def fetch(offsets, starts=None, codec="none", topic=RAW.topic):
    """`offsets` has those of each partition's one batch. An answer's last batch may be cut short."""
    fetched, stretches = b"", []
    for partition, own in offsets.items():
        batch = stored([(offset, 0, None, b"%d" % partition, []) for offset in own], codec)
        start, fetched = len(fetched), fetched + batch + batch[:70][:-1]
        stretches.append(Stretch(partition, (starts or {}).get(partition, own[0]), start, len(fetched)))
    return Fetch(topic, fetched, stretches, {})


def ledger_with(*fetches):
    ledger = Ledger()
    for each in fetches:
        for partition, (start, _) in each.spans.items():
            if TP(each.topic, partition) not in ledger.handled:
                ledger.open(TP(each.topic, partition), Position(start))
        ledger.add(each)
    return ledger


def handle_next(ledger):
    each = ledger.next_of(RAW.topic)
    ledger.finish(each, batch := each.take())
    return batch


@pytest.mark.parametrize("seed", range(10))
def test_a_fetch_becomes_batches_that_cover_each_partition_without_a_hole(seed):
    rng = random.Random(seed)
    counts = {partition: rng.choice([1, 40, BATCH_RECORDS, 4000]) for partition in rng.sample(range(9), 4)}
    offsets = {partition: range(0, 2 * count, 2) for partition, count in counts.items()}
    starts = {partition: rng.choice([0, rng.choice(own)]) for partition, own in offsets.items()}
    whole, reached, found = fetch(offsets, starts, rng.choice(["none", "lz4"])), dict(starts), []
    while whole.spans:
        batch = whole.take()
        for partition, (start, end) in batch.spans.items():
            assert start == reached[partition]
            reached[partition] = end
        rows = list(zip(map(int, batch.values), batch.partitions, batch.offsets, strict=True))
        assert all(offset in range(*batch.spans[partition]) for _, partition, offset in rows)
        found += rows
    assert found == [(p, p, offset) for p, own in offsets.items() for offset in own if offset >= starts[p]]
    assert reached == {partition: own[-1] + 1 for partition, own in offsets.items()}


def test_a_fetch_says_where_each_leader_epoch_begins():
    batches = [bytearray(stored([(offset, 0, None, b"x", [])], "none")) for offset in range(5)]
    for batch, epoch in zip(batches, [3, 3, 7, 7, 7], strict=True):
        batch[12:16] = epoch.to_bytes(4)
    size = len(batches[0])
    stretches = [Stretch(0, 0, 0, 4 * size), Stretch(1, 4, 4 * size, 5 * size)]
    assert Fetch(RAW.topic, b"".join(batches), stretches, {}).epoch_starts == {0: {3: 0, 7: 2}, 1: {7: 4}}


def test_a_long_fetch_takes_turns_with_other_partitions_and_holds_up_only_its_own():
    other, size = TP(RAW.topic, 1), (LONG_FETCH + 3) * BATCH_RECORDS
    ledger = ledger_with(fetch({0: range(size), 1: range(5)}), fetch({0: [size], 1: range(5, 9)}))
    seen = [handle_next(ledger) for _ in range(LONG_FETCH)]
    assert asyncio.run(ledger.wanted()) == {other: 0}
    assert not ledger.is_current(RAW, size)
    ledger.add(fetch({1: range(9)}))
    while ledger.next_of(RAW.topic):
        seen.append(handle_next(ledger))
    assert [list(batch.spans) for batch in seen[LONG_FETCH:]] == [[0], [1], [0], [0]]
    assert [n for batch in seen if 0 in batch.spans for n in batch.offsets] == list(range(size))
    assert asyncio.run(ledger.wanted()) == ledger.handled == {RAW: size, other: 9}


def run_agent(tmp_path, fetches, events, handle):
    async def scenario():
        app = WorkerApp(Connection(), 1, tmp_path, 10)
        app.consumer.ledger = ledger_with(*fetches)

        async def stream():
            for each in events:
                yield each

        try:
            async for each in app.batches(stream()):
                handle(each)
        except ZeroDivisionError:
            await asyncio.wait_for(app.ending.wait(), 60)
        return app.consumer.ledger.handled, app.failure

    return asyncio.run(scenario())


def test_an_event_that_faust_drops_loses_no_record(tmp_path):
    fetches, seen = [fetch({0: range(start, start + 3)}) for start in (0, 3, 6)], []
    assert run_agent(tmp_path, fetches, fetches[2:], lambda batch: seen.extend(batch.offsets)) == (
        {RAW: 9},
        None,
    )
    assert seen == list(range(9))


def test_a_batch_whose_agent_raised_is_not_handled_and_fails_the_worker(tmp_path):
    fetches = [fetch({0: range(start, start + 3)}) for start in (0, 3, 6)]
    outcome = run_agent(tmp_path, fetches, fetches, lambda batch: 1 / (batch.spans[0][1] - 6))
    assert outcome == ({RAW: 3}, "an agent failed on tweets.raw")


@pytest.mark.parametrize("version", range(4, 11))
def test_every_version_of_a_fetch_is_read_as_aiokafka_would(version):
    kind = getattr(fetch_protocol, f"FetchResponse_v{version}")
    rows = [(3, 0, 90, 80, [(7, 20), (8, 30)], b"records"), (4, 6, -1, -1, None, None)]
    topics = [("é", [(*row[:4], *[5] * (version >= 5), *row[4:]) for row in rows]), ("none", [])]
    answer = kind(9, *[0, 0] * (version >= 7), topics)
    request = wire.batch_fetch({RAW: (1, 0)}, 5).prepare({1: (4, version)})
    response, answers, throttle_ms = request.RESPONSE_TYPE.decode(io.BytesIO(answer.encode()))
    assert throttle_ms == 9
    assert [(*each[:5], response[each.start : each.end]) for each in answers] == [
        ("é", 3, 0, 80, [(20, 7), (30, 8)], b"records"),
        ("é", 4, 6, -1, [], b""),
    ]
