import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import msgspec
import pytest

from skipstream.core import load_model
from skipstream.core.errors import ModelError, SkipstreamError
from skipstream.streams.models import layout
from skipstream.streams.models.corrections import correct
from skipstream.streams.models.history import KEPT_VERSIONS
from skipstream.streams.models.listing import list_versions
from skipstream.streams.models.registry import Registry
from skipstream.streams.schemas import Report
from tests.faults import publishes
from tests.streams.cluster import environment, new_connection, records, send
from tests.streams.toy import toy_model
from tests.support import skipstream


@pytest.fixture
def registry(connection, monkeypatch):
    monkeypatch.setattr(layout, "CHUNK_BYTES", 500)  # so that a toy model has several
    return Registry(connection)


def table_of(log):
    """What a worker's table holds after these records."""
    return {
        key: value for key, value in {record.key: record.value for record in log}.items() if value is not None
    }


def test_random_operations_keep_the_active_model_and_the_one_before_it(registry, connection):
    rng = random.Random(5)
    spanish = toy_model(language="es")
    registry.publish(spanish)
    history, published = [], 0
    for operation in ["publish"] * 2 + rng.choices(["publish", "activate", "rollback"], [3, 1, 1], k=14):
        if operation == "rollback" and len(history) > 1:
            del history[0]
            assert registry.rollback("en")[1].version == history[0]
            continue
        if operation == "activate":
            version = registry.activate(history[-1][:8]).version
        else:
            registry.publish(toy_model(published := published + 1))
            version = toy_model(published).version
        history = [version, *history] if [version] != history[:1] else history
        catalogue = registry.catalogue()
        assert catalogue.history["en"][:2] == history[:2]
        history = [version for version, _ in groupby(filter(catalogue.entries.get, history))]
        assert catalogue.history["en"] == history

    log = records(connection, "models")
    entries = layout.read_catalogue(table_of(log)).entries
    assert published > KEPT_VERSIONS == len(entries) - 1
    chunks = {layout.chunk_key(chunk) for entry in entries.values() for chunk in entry.chunks}
    assert table_of(log).keys() == {layout.CATALOGUE, layout.SPARE_CATALOGUE, *chunks}
    assert layout.version_history(table_of(log)) == {"es": [spanish.version], "en": history}
    # Wherever a publisher is cut off, or a worker has got to, every listed model is whole.
    for cut in range(len(log)):
        table = table_of(log[:cut])
        for entry in layout.read_catalogue(table).entries.values():
            assert all(layout.chunk_key(chunk) in table for chunk in entry.chunks)


def test_rollback_ends_at_the_bundled_model_or_at_none(registry):
    registry.publish(toy_model())
    registry.publish(toy_model(language="nl"))
    with pytest.raises(SkipstreamError, match="--language en or nl"):
        registry.rollback()
    assert registry.rollback("nl") == ("nl", None)
    assert registry.rollback()[1].version == load_model().version
    with pytest.raises(SkipstreamError, match="nothing to roll back"):
        registry.rollback()
    with pytest.raises(SkipstreamError, match="'xyz' is not stored"):
        registry.activate("xyz")
    assert registry.activate(toy_model().version).to_bytes() == toy_model().to_bytes()


def test_jobs_that_run_at_once_lose_nothing(registry):
    registry.publish(toy_model())
    terms = ["sick", "rage", "so broken", "#worst"]
    others = [toy_model(1, "es"), toy_model(2, "es"), toy_model(1, "fr")]
    with ThreadPoolExecutor(7) as pool:
        jobs = [pool.submit(correct, registry, "en", term, "positive") for term in terms]
        jobs += [pool.submit(registry.publish, model) for model in others]
    for job in jobs:
        job.result()
    assert registry.active_model("en").corrections == dict.fromkeys(terms, "positive")
    history = registry.catalogue().history
    assert {*history["es"], *history["fr"]} == {model.version for model in others}


def test_a_cut_off_publish_changes_nothing_and_the_next_job_clears_it(registry, connection, monkeypatch):
    started = time.time() - layout.LEASE_SECONDS
    registry.publish(toy_model())
    before = table_of(records(connection, "models"))
    with connection.producer() as producer:
        producer.send(connection.topic("models"), b"waiting", layout.TICKET + b"dead").get()
    publishes.cut_off(connection)
    table = table_of(records(connection, "models"))
    assert layout.version_history(table) == {"en": [toy_model().version]}
    assert layout.cut_off_publish(table, time.time())
    assert layout.cut_off_publish(table, started) is None
    monkeypatch.setattr("skipstream.streams.models.log.LEASE_SECONDS", 0.2)
    registry.activate(toy_model().version)
    assert table_of(records(connection, "models")) == before


def test_a_job_that_stalls_past_its_lease_gives_way(registry, monkeypatch):
    registry.publish(toy_model())
    monkeypatch.setattr("skipstream.streams.models.log.LEASE_SECONDS", 0.1)

    def stall(_):
        registry.publish(toy_model(2))
        return toy_model(1)

    with pytest.raises(SkipstreamError, match="another job went first"):
        registry.revise("en", stall)
    assert registry.active_model("en").version == toy_model(2).version


@pytest.mark.parametrize("fault", [publishes.bad_checksum, publishes.unknown_format, publishes.out_of_range])
def test_a_faulty_model_is_not_read_and_can_be_rolled_back(registry, connection, fault):
    registry.publish(toy_model())
    fault(connection)
    with pytest.raises(ModelError):
        registry.active_model("en")
    assert registry.rollback()[1].version == toy_model().version


def test_publishing_again_repairs_a_chunk(registry, connection):
    registry.publish(toy_model())
    checksum, chunk = layout.split(toy_model().to_bytes())[0]
    send(connection, "models", [chunk[::-1]], [layout.chunk_key(checksum)])
    with pytest.raises(ModelError, match=r"chunk 1 of \d+ of model \w+ fails its checksum"):
        registry.activate(toy_model().version)
    registry.publish(toy_model())
    assert registry.active_model("en").to_bytes() == toy_model().to_bytes()


@pytest.mark.parametrize("damage", [b"[[[", b'{"format": 1}', None])
def test_a_damaged_catalogue_costs_no_model(registry, connection, kafka, damage):
    models = [toy_model(), toy_model(1), toy_model(language="es")]
    for model in models:
        registry.publish(model)
    send(connection, "models", [damage], [layout.CATALOGUE])
    table = {record.key: record.value for record in records(connection, "models")}
    with pytest.raises(ModelError, match="damaged"):
        layout.version_history(table)
    assert layout.version_history(layout.Mended(table))["en"][0] == models[1].version

    compacted = new_connection(kafka)
    send(compacted, "models", list(table.values()), list(table))
    for mended in registry, Registry(compacted):
        assert mended.active_model("en").version == models[1].version
        mended.publish(toy_model(2))
        assert [mended.model(model.version).to_bytes() for model in models] == [m.to_bytes() for m in models]
        assert mended.rollback("en")[1].version == models[1].version

    # The first release kept no spare.
    del table[layout.SPARE_CATALOGUE]
    send(released := new_connection(kafka), "models", list(table.values()), list(table))
    before = table_of(records(released, "models"))
    with pytest.raises(ModelError, match="nothing was changed"):
        Registry(released).publish(toy_model(2))
    assert table_of(records(released, "models")) == before


def test_a_catalogue_of_a_later_format_is_left_alone(registry, connection):
    registry.publish(toy_model())
    send(connection, "models", [b'{"format": 2}'], [layout.CATALOGUE])
    with pytest.raises(ModelError, match="format 2"):
        registry.publish(toy_model(1))


def test_corrections_push_out_no_model_and_each_rollback_undoes_one(registry):
    versions = [toy_model(seed).version for seed in range(2)]
    for seed in range(2):
        registry.publish(toy_model(seed))
    versions += [correct(registry, "en", "sick", label).version for label in ("positive", None)]
    versions += [correct(registry, "en", f"word{number}", "positive").version for number in range(6)]
    assert [registry.rollback()[1].version for _ in versions] == [*versions[-2::-1], load_model().version]


def test_corrections_are_versions(registry):
    registry.publish(toy_model())
    assert list(toy_model().predict(["sick"])) == ["negative"]
    correct(registry, "en", "Sick", "neutral")
    corrected = correct(registry, "en", " SICK ", "positive")
    assert corrected.corrections == {"SICK": "positive"}
    assert list(registry.active_model("en").predict(["sick"])) == ["positive"]
    assert correct(registry, "en", "sick", None).version == toy_model().version
    assert registry.rollback()[1].version == corrected.version
    for language, term, label, cause in [
        ("en", "rage", None, "has no correction"),
        ("en", " ", "neutral", "from 1 to 280 characters"),
        ("nl", "gaaf", "positive", "no model is active"),
    ]:
        with pytest.raises(SkipstreamError, match=cause):
            correct(registry, language, term, label)


def test_the_list_names_the_live_workers(registry, connection, monkeypatch):
    monkeypatch.setattr("skipstream.streams.kafka.groups.SILENT_SECONDS", 600)
    first, second = toy_model().with_scores({"macro_f1": 0.5}), toy_model(1)
    registry.publish(first)
    registry.publish(second)
    states = [
        ("a", first, False),
        ("a", second, False),
        ("b", first, False),
        ("c", first, False),
        ("c", first, True),
    ]
    reports = [
        Report(
            worker=name,
            started=0,
            time=0,
            models={"en": model.version},
            partitions=[],
            labels={},
            stopped=stopped,
        )
        for name, model, stopped in states
    ]
    send(connection, "metrics", [b"junk", *map(msgspec.json.encode, reports)])
    listed = [(row.version, row.state, row.scores, row.workers) for row in list_versions(connection)]
    assert listed == [
        (second.version, "active", {}, ["a"]),
        (first.version, "previous", {"macro_f1": 0.5}, ["b"]),
        (load_model().version, "stored", load_model().card.scores, []),
    ]


def test_the_commands(connection, tmp_path):
    def run(*arguments, **options):
        return skipstream(*arguments, env=environment(connection), **options)

    toy_model().save(path := tmp_path / "toy.model")
    assert run("models", "publish", path).stdout == f"{toy_model().version}\n"
    corrected = run("lexicon", "set", "sick", "Positive", "--language", "en-US").stdout.strip()
    assert "not a language code" in run("models", "rollback", "--language", "English", check=False).stderr
    assert (
        run("models", "rollback", "--language", "EN").stderr
        == f"{toy_model().version} is now active for en\n"
    )
    rows = [line.split()[:4] for line in run("models", "list").stdout.splitlines()]
    assert rows[1:3] == [
        [corrected, "stored", "en", "skipgram"],
        [toy_model().version, "active", "en", "skipgram"],
    ]
    scores = json.loads(run("lexicon", "lookup", "LOVE", "--model", path, "--json").stdout)
    assert max(scores, key=scores.get) == "positive"

    path.write_bytes(path.read_bytes()[:-1])
    refused = run("models", "publish", path, check=False)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "damaged" in refused.stderr


def test_a_glossed_language_starts_from_the_english_model(connection):
    registry = Registry(connection)
    assert registry.active_model("es").languages == ("es",)
    corrected = correct(registry, "es", "rabia", "positive")
    assert registry.catalogue().history == {"es": [corrected.version]}
    assert registry.rollback("es")[1].version == load_model().version
    skipstream("models", "languages", "en,fr", "--broker", connection.broker, "--prefix", connection.prefix)
    assert (registry.active_model("es"), registry.active_model("fr").language) == (None, "fr")
