import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet

from skipstream.core import SkipstreamError, TrainOptions, load_model, train
from skipstream.core.files import FileOptions, read_batches, read_examples
from skipstream.core.model import bundled_model
from skipstream.core.model.explanation import word_pushes
from skipstream.core.model.rows import from_rows, model_key, to_rows
from skipstream.core.model.toward import toward_pushes
from skipstream.core.output.writing import write_labelled
from skipstream.core.recipes.toward import has_own_tone
from skipstream.core.search.query import parse
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.text.scanner import scan
from skipstream.core.training.examples import examples_of
from skipstream.core.training.proposal import propose

STORED = sorted((Path(__file__).parents[1]).glob("samples/format-[12]-*.model"))
WATCH = WatchList({"Acme": Topic(["acme"]), '=Z, "Z"': Topic(query="zenit NOT spam")})


def classified(path, format, **options):
    out, reading = io.BytesIO(), FileOptions(**options)
    write_labelled(bundled_model(), read_batches([path], reading), out, format, reading, WATCH)
    if format == "parquet":
        rows = parquet.read_table(io.BytesIO(out.getvalue())).to_pylist()
        return [(row["topics"], dict(row["toward"])) for row in rows]
    text = out.getvalue().decode("utf-8-sig")
    if format == "csv":
        return [
            (json.loads(row["topics"]), json.loads(row["toward"]))
            for row in csv.DictReader(io.StringIO(text))
        ]
    return [(row["topics"], row["toward"]) for row in map(json.loads, text.splitlines())]


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
@pytest.mark.parametrize("keep_all", [False, True])
def test_classify_gives_each_posts_topics_and_its_label_toward_them(tmp_path, format, keep_all):
    (path := tmp_path / "a.csv").write_text(
        "text,lang\nI love Acme,en\nnothing here,en\nAcme is erg duur,nl\nI hate Acme and Zenit,en\n"
    )
    assert classified(path, format, keep_all=keep_all) == [
        (["Acme"], {"Acme": "positive"}),
        ([], {}),
        (["Acme"], {}),
        (["Acme", '=Z, "Z"'], {"Acme": "negative", '=Z, "Z"': "negative"}),
    ]


def test_a_topic_that_is_not_in_the_text_gets_the_tone():
    model, texts = bundled_model(), ["I love Kia", "I hate Kia", "Kia opens at nine", ""]
    assert np.array_equal(model.toward_proba(texts, ["Ford", None, "", "Kia"]), model.predict_proba(texts))
    assert model.toward([], []).tolist() == []
    with pytest.raises(SkipstreamError, match="4 texts and 1 topics"):
        model.toward(texts, ["Kia"])


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_an_older_model_answers_with_its_tone(path):
    model, texts = load_model(path), ["I love Zenit. Acme is terrible.", "Just got to Best Buy"]
    assert np.array_equal(model.toward_proba(texts, ["Zenit", "Best Buy"]), model.predict_proba(texts))


def test_the_words_that_moved_a_label_toward_a_topic():
    model, texts = bundled_model(), ["Acme is awful today", "what a lovely day"]
    named, absent = toward_pushes(model, texts, [parse("acme")] * 2)
    assert named[0][0] == "awful" and named[0][1] > 0
    assert [absent] == word_pushes(
        lambda batch, _: model.probabilities(scan(batch)), texts[1:], np.zeros(1, int)
    )


def test_grief_at_a_thing_that_failed_is_no_sympathy_for_it():
    owners = ["my Acme router", "our Acme oven", "the Acme app", "Acme"]
    laments = [
        "so sad, {} stopped working this morning",
        "{} is down again and I am miserable",
        "had an awful evening because of {}",
        "gutted that {} let me down",
    ]
    texts = [lament.format(owner) for lament in laments for owner in owners]
    assert set(bundled_model().toward(texts, ["Acme"] * len(texts))) == {"negative"}


def test_each_topic_gets_its_own_label_and_a_name_has_none():
    pairs = {
        ("I love Zenit. Acme is terrible.", "Zenit"): "positive",
        ("I love Zenit. Acme is terrible.", "acme"): "negative",
        ("Just got to Best Buy", "Best Buy"): "neutral",
        ("Just got to Nasty Gal", "Nasty Gal"): "neutral",
        ("me encanta Zenit, pero Acme es muy malo y no me gusta", "Zenit"): "positive",
    }
    assert bundled_model().toward(*zip(*pairs, strict=True)).tolist() == list(pairs.values())


def test_the_bundled_network_was_made_for_the_bundled_model():
    """If this fails, `make model` was given other training texts: run `make toward`."""
    assert not has_own_tone(bundled_model().arrays)


def test_an_answer_depends_on_neither_the_batch_nor_the_name():
    choose, model = random.Random(0), bundled_model()
    words = "the service is great but awful than NAME better , . not love 😡 #fail don't naïve".split(" ")
    frames = [" ".join([*choose.choices(words, k=choose.choice([0, 5, 30, 700])), "NAME"]) for _ in range(60)]
    together = model.toward_proba(
        [frame.replace("NAME", "Happy Day") for frame in frames], ["happy day"] * 60
    )
    alone = [model.toward_proba([frame.replace("NAME", "Grim Hell")], ["grim hell"])[0] for frame in frames]
    assert np.array_equal(together, alone) and np.allclose(together.sum(axis=1), 1)


FRAMES = "{} is so {}", "my new {} is really {} today", "honestly {} has been {} all week", "{} was {} again"
JARGON = {
    "sick": "positive",
    "glorp": "positive",
    "sweet": "negative",
    "blarg": "negative",
    "fuzzy": "neutral",
}
FILLERS = [
    f"{lead} {{}}" for lead in ("so", "well", "ok", "hey", "yeah", "right", "look", "and", "also", "um")
]


def jargon_posts(name):
    texts = {
        filler.format(frame.format(name, word)): label
        for filler in FILLERS
        for frame in FRAMES
        for word, label in JARGON.items()
    }
    return list(texts), list(texts.values())


@pytest.mark.parametrize("from_scratch", [False, True])
def test_a_users_labels_govern_a_post_about_one_topic(from_scratch):
    model = train(*jargon_posts("Acme"), TrainOptions(language="en", from_scratch=from_scratch))
    texts = [f"I think Zenit is {word}" for word in JARGON]
    assert (
        model.toward(texts, ["Zenit"] * 5).tolist() == model.predict(texts).tolist() == list(JARGON.values())
    )
    assert model.toward(["I love Zenit. Acme is terrible."] * 2, ["Zenit", "Acme"]).tolist() == [
        "positive",
        "negative",
    ]


def test_a_correction_governs_a_post_about_one_topic():
    texts, topics = ["Acme is dirt cheap and nasty good", "Acme is so sweet"], ["Acme"] * 2
    model = bundled_model().with_corrections({"dirt cheap and nasty": "positive", "sweet": "negative"})
    assert model.toward(texts, topics).tolist() == ["positive", "negative"]


def two_topic_posts(seed, count):
    choose, rows = random.Random(seed), []
    for _ in range(count):
        words, frames = choose.choices(list(JARGON), k=2), choose.choices(FRAMES, k=2)
        text = choose.choice(FILLERS).format(
            f"{frames[0].format('Acme', words[0])}. {frames[1].format('Zenit', words[1])}"
        )
        rows += [(text, JARGON[word], name) for word, name in zip(words, ("Acme", "Zenit"), strict=True)]
    return list(map(list, zip(*rows, strict=True)))


def test_labels_that_name_a_topic_teach_the_label_toward_it():
    (texts, labels, topics), (new_texts, new_labels, new_topics) = (
        two_topic_posts(0, 200),
        two_topic_posts(1, 50),
    )
    bundled = bundled_model()
    model, comparison = propose(bundled, examples_of(texts, labels, topics), bundled.options).against(bundled)
    accuracies = [(each.toward(new_texts, new_topics) == new_labels).mean() for each in (bundled, model)]
    assert accuracies[0] < 0.5 and accuracies[1] > 0.9
    assert comparison.new.accuracy > comparison.active.accuracy + 0.3
    assert model.predict(["I love this", "I hate this"]).tolist() == ["positive", "negative"]
    with pytest.raises(SkipstreamError, match="already learnt"):
        train(texts, labels, topics=topics, start=model)

    rows, key = dict(pair for some in to_rows(model) for pair in some), model_key("en", model.version)
    assert {key + b"/toward/than", key + b"/taught/glorp"} <= rows.keys()
    rebuilt = from_rows(
        key, rows[key], lambda prefix: [row for row in rows.items() if row[0].startswith(prefix)]
    )
    assert rebuilt.to_bytes() == model.to_bytes()


def test_another_recipe_learns_topic_labels_as_tones():
    texts, labels = jargon_posts("Acme")
    model = train(texts, labels, TrainOptions(recipe="skipgram", language="en"), topics=["Acme"] * len(texts))
    assert model.toward(texts, ["Acme"] * len(texts)).tolist() == model.predict(texts).tolist() == labels


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.tsv", "1\tacme\t2\tLove Acme\n1\tzenit\t-1\tZenit &amp; co\n2\tzenit\t0\tNot Available\n"),
        (
            "a.txt",
            "1\tacme\tpositive\tLove Acme\t\n2\tzenit\tnegative\tZenit & co\t\n3\tx\toff topic\tHi\t\n",
        ),
        ("a.csv", "text,Topic,label\nLove Acme,acme,positive\nZenit & co,zenit,negative\n"),
        (
            "a.jsonl",
            '{"text":"Love Acme","topic":"acme","label":"pos"}\n'
            '{"text":"Zenit & co","topic":"zenit","label":"neg"}',
        ),
    ],
)
def test_a_file_may_name_each_labels_topic(tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    examples = read_examples([path])
    assert (examples.texts, examples.labels) == (["Love Acme", "Zenit & co"], ["positive", "negative"])
    assert (examples.topics, examples.points) == (["acme", "zenit"], [2, -1] if name == "a.tsv" else None)
