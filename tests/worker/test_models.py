import asyncio
import json
import shutil

import msgspec
from faust.types import TP
from kafka import TopicPartition
from rocksdict import AccessType, Options, Rdict

from skipstream.core import load_model
from skipstream.core.files import read_tweets
from skipstream.core.recipes.options import TrainOptions
from skipstream.core.training.train import train
from skipstream.streams.demo.story import POSTS
from skipstream.streams.kafka.connection import Connection
from skipstream.streams.kafka.topics import ensure_topics
from skipstream.streams.models import layout
from skipstream.streams.models.history import KEPT_VERSIONS
from skipstream.streams.models.registry import Registry
from skipstream.streams.worker.app import WorkerApp
from skipstream.streams.worker.table import ModelTable
from tests.core.examples import labelled_tweets
from tests.faults.chaos import configure_topic
from tests.faults.feed import Feed, read_fast
from tests.faults.publishes import BAD_PUBLISHES
from tests.streams.cluster import new_connection, records, send, wait_until
from tests.streams.toy import toy_model
from tests.streams.workers import Worker, wait_committed, wait_shared
from tests.support import skipstream


def wait_serving(workers, **versions):
    for worker in workers:
        worker.wait_for(lambda worker=worker: worker.versions() == versions)


def test_models_take_over_under_load_and_label_as_classify_does(kafka, tmp_path):
    connection = new_connection(kafka, partitions=2)
    workers, registry = [Worker(connection, tmp_path) for _ in range(2)], Registry(connection)
    with workers[0], workers[1]:
        svm = train(*labelled_tweets(), TrainOptions(recipe="skipgram", classifier="svm"))
        mnb = train(*labelled_tweets(), TrainOptions(recipe="stem", classifier="mnb"))
        spanish, texts = (
            toy_model(language="es"),
            [tweet.text for tweets in read_tweets([POSTS]) for tweet in tweets],
        )
        wait_shared(workers, 2)
        with Feed(connection, texts=texts) as feed:
            for model in (svm, mnb, svm):
                registry.publish(model)
                wait_serving(workers, en=model.version)
                wait_until(lambda enough=feed.sent + 1000: feed.sent > enough)
                wait_until(lambda model=model: model.version in feed_versions(connection))
        wait_committed(connection)
        assert feed.audit()[1:3] == (0, 0)
        assert [worker.metric("skipstream_model_swaps_total") for worker in workers] == [3, 3]
        streamed = [json.loads(record.value) for record in records(connection, "labelled")]
        for model in (svm, mnb):
            model.save(tmp_path / "model")
            own = [tweet for tweet in streamed if tweet["model"] == model.version]
            lines = "".join(json.dumps({"id": tweet["id"], "text": tweet["text"]}) + "\n" for tweet in own)
            output = skipstream("classify", "-", "--model", tmp_path / "model", input=lines).stdout
            assert list(map(json.loads, output.rstrip("\n").split("\n"))) == own

        def label_both(round_name):
            tweets = {
                "en": "What a wonderful morning with my friends",
                "es": "Qué día tan bonito con mis amigos",
            }
            values = [json.dumps({"id": round_name, "text": text}).encode() for text in tweets.values()]
            send(connection, "raw", values, partition=0)
            wait_committed(connection)
            output = [
                m.value()
                for batch in read_fast(connection, "labelled")
                for m in batch
                if m.key() == round_name.encode()
            ]
            return [tweet["model"] or tweet["skipped"] for tweet in map(json.loads, output)]

        assert label_both("before") == [svm.version, "language"]
        registry.publish(spanish)
        wait_serving(workers, en=svm.version, es=spanish.version)
        assert label_both("after") == [svm.version, spanish.version]
        registry.rollback("es")
        wait_serving(workers, en=svm.version)


def feed_versions(connection):
    return {
        json.loads(m.value())["model"] for batch in read_fast(connection, "labelled") for m in batch[::50]
    }


def test_bad_publishes_leave_the_model_serving_even_after_a_restart(connection, tmp_path):
    small = toy_model(1)
    Registry(connection).publish(small)
    feed = Feed(connection)
    with Worker(connection, tmp_path, session_timeout=2) as worker:
        with feed:
            for count, publish in enumerate(BAD_PUBLISHES, 1):
                cause = publish(connection)
                worker.wait_for(lambda n=count: worker.metric("skipstream_model_load_failures_total") == n)
                assert cause in [line for line in worker.log.splitlines() if " ERROR " in line][-1]
            good = Registry(connection).catalogue()
            send(connection, "models", [b'{"format": 2}'], [layout.CATALOGUE])
            worker.wait_for(lambda: "the model topic has format 2" in worker.log)
            send(connection, "models", [msgspec.json.encode(good)], [layout.CATALOGUE])
        wait_committed(connection, worker)
        worker.kill()
        feed.write(500)
        wait_committed(connection, worker.start())
    outcome = feed.audit()
    assert (outcome.lost, set(outcome.versions)) == (0, {small.version})


def test_a_recovery_that_was_cut_short_puts_no_model_in_service(tmp_path):
    async def models_at(offset):
        app, changelog = WorkerApp(Connection(), 1, tmp_path / str(offset), 10), TP("tweets.models", 0)
        app.tables.recovery.active_highwaters[changelog] = 40
        app.tables.recovery.active_offsets[changelog] = offset
        await ModelTable(app).call_recover_callbacks()
        return list(app.models)

    assert asyncio.run(models_at(39)) == []
    assert asyncio.run(models_at(40)) == ["en"]


def stored_keys(worker):
    (path,) = worker.data_dir.glob("*/tables/models*.db")
    with Rdict(str(path), Options(raw_mode=True), access_type=AccessType.read_only()) as table:
        return set(table.keys())


def test_the_table_is_pruned_kept_recovered_and_never_mistaken_for_another(session_broker, tmp_path):
    connection = new_connection(session_broker.address)  # this broker's log cleaner is quick
    configure_topic(connection, "models", {"segment.ms": 1, "min.cleanable.dirty.ratio": 0.0})
    registry, models = (
        Registry(connection),
        [toy_model(n) for n in range(KEPT_VERSIONS + 2)],
    )
    with Worker(connection, tmp_path, session_timeout=2) as worker:
        for model in models:
            registry.publish(model)
        wait_serving([worker], en=models[-1].version)
        kept = {
            layout.chunk_key(chunk)
            for entry in registry.catalogue().entries.values()
            for chunk in entry.chunks
        }
        assert len(kept) == KEPT_VERSIONS
        wait_until(lambda: {key for key in stored_keys(worker) if key.startswith(layout.CHUNK)} == kept)

        # An empty folder recovers from a topic that compaction has left full of gaps.
        wait_until(
            lambda: sum(record.key == layout.CATALOGUE for record in records(connection, "models")) <= 2
        )
        worker.kill()
        shutil.rmtree(worker.data_dir)
        assert worker.start().wait_ready().versions() == {"en": models[-1].version}

        # With the topic emptied, RocksDB alone can hold the model.
        worker.kill()
        configure_topic(connection, "models", {"cleanup.policy": "delete", "retention.ms": -1})
        with connection.admin() as admin:
            admin.delete_records({TopicPartition(connection.topic("models"), 0): -1})
        assert not records(connection, "models")
        assert worker.start().wait_ready().versions() == {"en": models[-1].version}

        # A new topic of the same name has nothing to do with that table.
        worker.kill()
        with connection.admin() as admin:
            admin.delete_topics([connection.topic("models")])
            wait_until(lambda: connection.topic("models") not in admin.list_topics())
        ensure_topics(connection)
        assert worker.start().wait_ready().versions() == {"en": load_model().version}
