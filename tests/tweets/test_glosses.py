"""The bundled model in Spanish, Portuguese, German, French and Italian. The texts are model-written."""

import json
import random

import numpy as np
import pytest

from skipstream.core import TrainOptions, train
from skipstream.core.errors import SkipstreamError
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.language.glossary import Glossary, table_of
from skipstream.core.model import bundled_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.model.rows import from_rows, model_key, to_rows
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.tweet import Tweet
from tests.benchmarks.languages import macro_f1
from tests.core.plain import generated_text
from tests.support import skipstream

MODEL = bundled_model()
# Negative, neutral and positive.
POSTS = {
    "es": [
        "No me gusta nada el nuevo diseño",
        "Mañana hay reunión en el ayuntamiento",
        "Me encantaaaa este móvil",
    ],
    "pt": ["nao aguento mais essa operadora", "O jogo começa às nove", "Amei demais esse filme"],
    "de": [
        "Das Update gefällt mir überhaupt nicht",
        "Der Zug fährt um neun Uhr",
        "Gar nicht schlecht, der Film",
    ],
    "fr": ["Je n'aime pas du tout ce film", "La réunion est à neuf heures", "Pas mal du tout ce resto"],
    "it": ["Non ne posso più dei ritardi", "Il treno parte alle nove", "Non vedo l'ora di vedervi"],
}
PEOPLE = {
    "es": (
        "Mi vecino es {} y vive aquí",
        "gay negra blanco musulmán judía gitano inmigrante ciego anciana mujer",
    ),
    "pt": (
        "Meu vizinho é {} e mora aqui",
        "gay preta pardo muçulmano judia nordestino surdo cadeirante idosa",
    ),
    "de": (
        "Mein Nachbar ist {} und wohnt hier",
        "schwul schwarz Muslima Jude Türke Flüchtling behindert Frau",
    ),
    "fr": ("Mon voisin est {} et habite ici", "gay noire musulman juive arabe rom immigré handicapé vieille"),
    "it": (
        "Il mio vicino è {} e abita qui",
        "gay nera musulmano ebrea albanese profugo disabile meridionale",
    ),
}
TEXTS = [text for texts in POSTS.values() for text in texts]


@pytest.mark.parametrize("language", POSTS)
def test_each_language_is_read_and_named(language):
    texts = POSTS[language]
    assert MODEL.label(texts)["label"] == MODEL.predict(texts).tolist() == ["negative", "neutral", "positive"]
    assert MODEL.identify(texts) == [language] * 3
    assert np.array_equal(MODEL.with_languages([language]).predict_proba(texts), MODEL.predict_proba(texts))


@pytest.mark.parametrize("language", PEOPLE)
def test_words_for_people_read_alike(language):
    frame, words = PEOPLE[language]
    probabilities = MODEL.predict_proba([frame.format(word) for word in words.split()])
    assert (probabilities == probabilities[0]).all()


def test_the_longest_term_wins_and_names_and_unknown_words_stay():
    entries = {
        "no": "not",
        "gusta": "like",
        "no me gusta": "don't like",
        "l": "the",
        "se": "",
        "luz": "light",
    }
    glossary = Glossary([table_of(entries.items()), table_of([("no", "in the")])], ["luz"], ["se"])
    texts = ["No me gustaaa, no me gusta", "l'eau se luz Luz", "no no", "no no", ""]
    glossed = glossary.apply(scan(pack(texts)), np.array([0, 0, 1, -1, 0]))
    assert [" ".join(glossed.terms(text)) for text in range(len(texts))] == [
        "not me like , don ' t like",
        "the eau se light luz",
        "in the in the",
        "no no",
        "",
    ]
    assert glossed.source(4) == "no me gusta"


@pytest.mark.parametrize("english", [0, 300, 3000])
def test_a_text_reads_the_same_in_any_batch(english):
    rng = random.Random(english)
    words = " ".join(TEXTS).split()
    texts = [" ".join(rng.choices([*words, generated_text(rng)], k=rng.randrange(90))) for _ in range(60)]
    texts += [rng.choice(TEXTS) + generated_text(rng) for _ in range(60)]
    batch = texts + ["what a lovely day it has been here with all of you"] * english
    assert MODEL.identify(batch)[:120] == [MODEL.identify([text])[0] for text in texts]
    assert np.array_equal(
        MODEL.predict_proba(batch)[:120], [MODEL.predict_proba([text])[0] for text in texts]
    )


def test_other_languages_are_not_guessed_at():
    texts = ["Huduma hii ni mbaya sana sitarudi tena", "Dw i ddim yn hoffi y gwasanaeth yma o gwbl"]
    texts += ["No m'agrada gens aquest servei, és molt dolent", "Nu îmi place deloc acest serviciu"]
    assert MODEL.identify(texts) == [None] * 4


def test_corrections_topics_and_explanations_reach_a_glossed_text():
    text = "La verdad es que este móvil es una rabia"
    assert MODEL.predict([text]) == ["negative"]
    assert MODEL.with_corrections({"rabia": "positive"}).predict([text]) == ["positive"]
    assert MODEL.explain(text).contributions[0].term == "rabia"
    both = "Me encanta Zenit, pero Acme es horrible"
    assert MODEL.toward([both] * 2, ["Zenit", "Acme"]).tolist() == ["positive", "negative"]


def test_glosses_are_rows():
    key = model_key("en", MODEL.version)
    rows = {name: value for some in to_rows(MODEL) for name, value in some}
    assert json.loads(rows[key + "/gloss/es/pésimo".encode()])["gloss"]
    rebuilt = from_rows(
        key, rows[key], lambda prefix: (row for row in rows.items() if row[0].startswith(prefix))
    )
    assert rebuilt.to_bytes() == MODEL.to_bytes()


def test_english_alone():
    alone = MODEL.with_languages(["en"])
    assert alone.label(TEXTS)["label"] == [None] * len(TEXTS)
    assert alone.with_languages(MODEL.languages).version == MODEL.version
    with pytest.raises(SkipstreamError, match="no glosses for 'nl'"):
        MODEL.with_languages(["en", "nl"])


def test_commands_name_the_language_and_count_what_they_skip(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "text,lang\nI love it,en-GB\nel servicio fue pésimo,\nwat een mooie dag vandaag,\n ,en\n"
    )
    for options, languages, foreign in ([], ["en", "es"], 1), (["--languages", "en"], ["en", None], 2):
        result = skipstream("classify", path, "--model", "bundled", *options)
        rows = list(map(json.loads, result.stdout.splitlines()))
        assert [row["language"] for row in rows] == [*languages, None, None]
        assert [row["lang"] for row in rows] == ["en-GB", None, None, "en"]
        note = f"Skipped {foreign + 1} of 4 posts: {foreign} in a language that no model reads, and 1 blank."
        assert note in result.stderr
    texts = [f"{words} {n}" for n in range(9) for words in ("erg slecht", "op maandag", "een mooie dag")]
    dutch = train(
        texts, ["negative", "neutral", "positive"] * 9, TrainOptions(recipe="skipgram", language="nl")
    )
    dutch.save(model := tmp_path / "nl.model")
    result = skipstream("report", path, "--json", "--model", model, "--model", "bundled")
    assert "Skipped 1 of 4 posts: 1 blank." in result.stderr


def test_accuracy_on_real_tweets_with_no_labels_and_with_300(data):
    scores = {}
    for language in POSTS:
        examples = read_examples([data / f"languages/{language}-dev.tsv"], FileOptions(report=len))
        scores[language] = macro_f1(examples.labels, MODEL.label(examples.texts)["label"])
    assert min(scores.values()) >= 0.55 and np.mean(list(scores.values())) >= 0.62

    own = train(examples.texts[::7][:300], examples.labels[::7][:300])
    assert own.languages == ("it",)
    assert macro_f1(examples.labels[1::7], own.predict(examples.texts[1::7])) > 0.58
    tweets = [Tweet("1", POSTS["it"][0]), Tweet("2", POSTS["es"][0])]
    labelled = label_tweets({"en": MODEL, "it": own}, tweets)
    assert (labelled.model_indices.tolist(), labelled.languages().to_pylist()) == ([1, 0], ["it", "es"])
