import json
import random
import uuid

import pytest

from skipstream.core import TrainOptions, train
from skipstream.core.errors import SkipstreamError
from skipstream.core.files import Examples
from skipstream.core.tweet import Deletion
from skipstream.lexicons.window import BUNDLED_WINDOW_LEXICON
from skipstream.streams.kafka.deletions import publishing_deletions
from skipstream.streams.models.corrections import correct
from skipstream.streams.models.examples import gather
from skipstream.streams.models.listing import list_versions
from skipstream.streams.models.registry import Registry
from skipstream.streams.models.retrain import Request, retrain
from tests.streams.cluster import environment, records, send
from tests.streams.toy import JARGON, WORDS, toy_model, toy_tweets, write_tsv
from tests.support import skipstream


@pytest.fixture
def registry(connection):
    registry = Registry(connection)
    registry.publish(toy_model())
    return registry


def files(texts, labels):
    return Examples([f"row {row}" for row in range(len(texts))], texts, labels, [])


def write(connection, name, texts, labels, **more):
    tweets = [
        {"id": "1", "text": text, "label": label, **more} for text, label in zip(texts, labels, strict=True)
    ]
    keys = [uuid.uuid4().hex.encode() for _ in tweets]
    send(connection, name, [json.dumps(tweet).encode() for tweet in tweets], keys)


def run(connection, report=print, **request):
    comparisons = []
    return retrain(connection, Request(**request), report, comparisons.append), *comparisons


def accuracy(model, words):
    texts, labels = toy_tweets(90, 99, words)
    return (model.predict(texts) == labels).mean()


def test_feedback_teaches_a_model_that_keeps_its_options_and_corrections(connection, registry):
    write(connection, "feedback", *toy_tweets(300, 1, JARGON))
    corpus = files(*toy_tweets(600, 2))
    # The correction arrives while the job is training.
    model, comparison = run(
        connection, lambda _: correct(registry, "en", "lunch hour", "neutral"), files=corpus
    )
    assert registry.active_model("en").version == model.version
    assert (model.options, model.corrections) == (toy_model().options, {"lunch hour": "neutral"})
    assert comparison.active.macro_f1 < comparison.new.macro_f1 == model.card.scores["macro_f1"]
    assert model.card.tweets == comparison.new.tweets == 900
    assert accuracy(toy_model(), JARGON) < 0.5 < 0.95 < accuracy(model, JARGON)

    assert run(connection, files=corpus) == (None,)
    before = registry.rollback()[1]
    assert run(connection, files=corpus) == (None,)
    assert registry.active_model("en").version == before.version


def test_without_files_the_stream_keeps_what_the_model_knew(connection, registry):
    write(connection, "labelled", *toy_tweets(600, 3), lang="en")
    write(connection, "feedback", *toy_tweets(300, 1, JARGON))
    model, _ = run(connection)
    assert min(accuracy(model, WORDS), accuracy(model, JARGON)) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_are_refused(connection, registry, seed):
    texts, labels = toy_tweets(900, 10 + seed)
    random.Random(seed).shuffle(labels)
    with pytest.raises(SkipstreamError, match=r"not published: .* no better than guessing"):
        run(connection, files=files(texts, labels))
    assert list(registry.catalogue().entries) == [toy_model().version]


def test_swapped_labels_are_refused_unless_forced(connection, registry):
    texts, labels = toy_tweets(300, 20)
    other = {"negative": "positive", "neutral": "neutral", "positive": "negative"}
    write(connection, "feedback", texts, [other[label] for label in labels], random=True)
    with pytest.raises(SkipstreamError, match="seem swapped: tweets labelled negative look positive, and"):
        run(connection)
    assert list(registry.catalogue().entries) == [toy_model().version]
    assert run(connection, force=True)[0].version == registry.active_model("en").version


def test_the_comparison_leaves_out_what_either_model_was_trained_on(connection, registry):
    own, fresh, test = toy_tweets(150, 0), toy_tweets(300, 4, JARGON), toy_tweets(60, 5, JARGON)
    assert run(connection, files=files(*own)) == (None,)
    with pytest.raises(SkipstreamError, match="neither model was trained on, and there are 9"):
        run(connection, files=files(own[0] + fresh[0][:9], own[1] + fresh[1][:9]))
    shouted = [text.upper() for text in own[0]]
    leaky = files(fresh[0] + test[0], fresh[1] + test[1])
    model, comparison = run(connection, files=leaky, test=files(shouted + test[0], own[1] + test[1]))
    assert comparison.active.tweets == comparison.new.tweets == 60
    assert not model.was_trained_on(test[0]).any()


def test_the_latest_label_wins_over_earlier_ones_and_over_files(connection):
    write(connection, "feedback", ["a b", "c d", "A b", "c d"], ["negative", "neutral", "positive", None])
    write(connection, "feedback", ["e f"], ["negative"], lang="es-MX")
    write(connection, "feedback", ["g h"], ["happy"])
    messages = []
    examples = gather(connection, "en", files(["a b", "i j"], ["neutral"] * 2), messages.append)
    assert [(example.text, example.label) for example in examples] == [
        ("i j", "neutral"),
        ("A b", "positive"),
    ]
    assert [example.text for example in gather(connection, "es", None, print)] == ["e f"]
    assert messages == [f"1 records in {connection.topic('feedback')} are not feedback, and are left out"]


def test_a_worse_model_is_refused_with_both_scores_unless_forced(connection, registry, tmp_path):
    narrow = {label: words[:3] for label, words in WORDS.items()}
    training, test = toy_tweets(300, 6, narrow), toy_tweets(300, 7)
    arguments = (
        write_tsv(tmp_path / "narrow.tsv", *training),
        "--test",
        write_tsv(tmp_path / "test.tsv", *test),
    )
    process = skipstream("retrain", *arguments, env=environment(connection), check=False)
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith("skipstream: not published: the new model is worse")
    assert [line.split()[:2] for line in process.stdout.splitlines()[1:]] == [
        ["active", "300"],
        ["new", "300"],
    ]
    assert registry.active_model("en").version == toy_model().version

    forced, _ = run(connection, files=files(*training), test=files(*test), force=True)
    assert registry.active_model("en").version == forced.version != toy_model().version


def test_spanish_files_make_a_spanish_model_and_leave_the_english_one(connection, registry):
    words = {
        "negative": ["odio", "horrible"],
        "neutral": ["martes", "reunión"],
        "positive": ["feliz", "genial"],
    }
    texts, labels = toy_tweets(
        300, 8, words, "que los una para pero muy hoy nuestra ciudad también del estoy"
    )
    model, comparison = run(connection, files=files(texts, labels))
    assert (model.language, comparison.active) == ("es", None)
    assert registry.active_model("en").version == toy_model().version


@pytest.mark.parametrize("language", ["en-US", "EN"])
def test_any_spelling_of_the_language_meets_the_gate(connection, registry, language):
    corrected = correct(registry, "en", "lunch hour", "neutral")
    with pytest.raises(SkipstreamError, match="not published"):
        run(connection, files=files(*toy_tweets(300, 4)), language=language)
    assert registry.active_model("en").version == corrected.version


def test_new_labels_add_to_the_active_model_which_holds_its_window_lexicon(connection, tmp_path):
    lexicon, registry = tmp_path / "mine.window", Registry(connection)
    lexicon.write_bytes(BUNDLED_WINDOW_LEXICON.read_bytes())
    registry.publish(train(*toy_tweets(300, 1, JARGON), TrainOptions(window_lexicon=str(lexicon))))
    lexicon.unlink()
    more = {"negative": ["grulk"], "neutral": ["snerb"], "positive": ["wibbet"]}
    write(connection, "feedback", *toy_tweets(60, 2, more))
    texts, labels = toy_tweets(60, 4, more)
    write(connection, "feedback", [f"Kia {text}" for text in texts], labels, random=True, topic="Kia")
    assert not list_versions(connection)[0].on_stream
    write(connection, "feedback", *toy_tweets(90, 3, more), random=True)
    checked = list_versions(connection)[0].on_stream
    assert (checked["tweets"], checked["accuracy"] < 0.6) == (90, True)

    model, _ = run(connection)
    assert min(accuracy(model, JARGON), accuracy(model, more)) > 0.9
    assert model.was_trained_on(toy_tweets(300, 1, JARGON)[0]).all()
    assert not list_versions(connection)[0].on_stream


def test_only_a_file_makes_the_bundled_model_one_of_two_labels(connection):
    polar = {label: JARGON[label] for label in ("negative", "positive")}
    texts, labels = toy_tweets(120, 1, polar)
    write(connection, "feedback", texts[:60], labels[:60], random=True)
    with pytest.raises(SkipstreamError, match="these tweets have no neutral"):
        run(connection)
    model, _ = run(connection, files=files(texts[60:], labels[60:]))
    assert model.classes_.tolist() == list(polar)

    write(connection, "feedback", *toy_tweets(60, 2, WORDS))
    messages = []
    assert run(connection, messages.append, force=True)[0].classes_.tolist() == list(polar)
    assert "20 neutral tweets are left out" in messages[0]


def test_a_deleted_post_is_not_trained_on_and_gets_a_tombstone(connection, registry):
    write(connection, "feedback", *toy_tweets(150, 1, JARGON))
    gone = ["answered and then withdrawn", "streamed and then withdrawn", "filed and then withdrawn"]
    send(
        connection,
        "feedback",
        [json.dumps({"id": "77", "text": gone[0], "label": "neutral"}).encode()],
        [b"77"],
    )
    write(connection, "labelled", *toy_tweets(300, 3), lang="en")
    write(connection, "labelled", [gone[1]], ["neutral"], lang="en", id="78")
    with publishing_deletions(connection) as publish:
        publish([Deletion(id, "post", None) for id in ("77", "78", "row 0")])
    model, _ = run(connection, files=files([gone[2], "kept in the file"], ["neutral"] * 2))
    assert model.was_trained_on([*gone, "kept in the file"]).tolist() == [False, False, False, True]
    assert [record.value for record in records(connection, "feedback") if record.key == b"77"][-1] is None


def test_a_nightly_job_with_no_labels_yet_is_no_failure(connection):
    assert "Nothing new" in skipstream("retrain", env=environment(connection)).stderr
    assert not records(connection, "models")
