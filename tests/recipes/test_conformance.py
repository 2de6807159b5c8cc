"""What every recipe must do."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import logit

from skipstream.core import Model, SkipstreamError, TrainOptions, load_model, train
from skipstream.core.errors import ModelError
from skipstream.core.model import modelfile
from skipstream.core.recipes.known import RECIPES
from skipstream.core.report.words import moving_words
from tests.core import plain
from tests.core.examples import labelled_tweets

SETTINGS = [(recipe, None) for recipe in RECIPES] + [("skipgram", "mnb"), ("default", "mnb")]
_rng = random.Random(0)
TEXTS = labelled_tweets(60, seed=1)[0] + [plain.generated_text(_rng) for _ in range(150)]


@pytest.fixture(scope="module", params=SETTINGS, ids=str)
def model(request):
    recipe, classifier = request.param
    return train(*labelled_tweets(), TrainOptions(recipe=recipe, classifier=classifier))


def test_learns(model):
    texts, labels = labelled_tweets(90, seed=2)
    assert (model.predict(texts) == labels).mean() > 0.75


def test_save_and_load(model, tmp_path):
    model.save(tmp_path / "saved")
    for loaded in (load_model(tmp_path / "saved"), pickle.loads(pickle.dumps(model))):
        assert (loaded.version, loaded.options) == (model.version, model.options)
        assert np.array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_a_batch_equals_one_by_one(model):
    alone = np.vstack([model.predict_proba([text]) for text in TEXTS])
    assert np.array_equal(model.predict_proba(TEXTS * 12), np.tile(alone, (12, 1)))
    assert np.array_equal(model.predict_proba(TEXTS * 12, threads=2), np.tile(alone, (12, 1)))
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(result, alone) for result in pool.map(model.predict_proba, [TEXTS] * 8))


def test_labels_are_the_likeliest(model):
    probabilities = model.predict_proba(TEXTS)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert model.predict(iter(TEXTS)).tolist() == model.classes_[probabilities.argmax(axis=1)].tolist()


def test_the_same_seed_gives_the_same_model(model):
    assert train(*labelled_tweets(), model.options).version == model.version


def test_empty_and_very_long_texts(model):
    assert model.predict([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 3)
    texts = ["", " ", "so good " * 12_000, "😀😡" * 10_000, "x." * 4000, "#" + "ab" * 12_000, "@a" * 9000]
    assert model.predict_proba(texts).sum(axis=1) == pytest.approx(1)
    assert model.explain("").contributions == []


def test_explains_and_looks_up(model):
    label, _, contributions = model.explain("the train was wonderful")
    assert label == "positive"
    assert "wonderful" in max(contributions, key=lambda part: part.push).term
    assert model.lookup("WONDERFUL")
    assert model.lookup("zzqqxxjj") == model.lookup("") == {}


def test_a_push_is_what_the_label_loses_without_the_word_and_the_page_marks_the_same(model):
    texts = [*labelled_tweets(20, seed=5)[0], "", "awful awful\ttrain, awful"]
    for text, marks in zip(texts, moving_words(model, texts, [None] * len(texts)), strict=True):
        label, probabilities, contributions = model.explain(text)
        assert list(marks.items()) == [(term, round(push, 2)) for term, push in contributions[: len(marks)]]
        assert marks or not contributions or abs(contributions[0].push) < 0.1
        for term, push in contributions:
            rest = model.explain(" ".join(word for word in text.split() if word != term)).probabilities
            assert push == pytest.approx(logit(probabilities[label]) - logit(rest[label]), abs=1e-3)
    assert moving_words(model, [], []) == []
    with pytest.raises(SkipstreamError, match="10,000 tokens"):
        model.explain("so good " * 5001)


def test_a_correction_reads_like_a_known_word(model):
    corrected = model.with_corrections({"awful": "positive", "awful train": "neutral"})
    assert corrected.version != model.version
    assert corrected.predict(["my phone is AWFUL"]).tolist() == ["positive"]
    assert np.array_equal(corrected.predict_proba(["the awful train"]), model.predict_proba(["the @x"]))
    assert np.array_equal(corrected.predict_proba(["lawful"]), model.predict_proba(["lawful"]))
    assert corrected.with_corrections({}).version == model.version


def test_a_bad_array_never_reaches_compiled_code(model):
    """Under a right checksum. Each is refused or harmless: the bounds check would raise IndexError."""
    header, arrays = modelfile.decode(model.to_bytes())
    refused = 0
    for name, array in arrays.items():
        extreme = np.full_like(array, np.nan if array.dtype.kind == "f" else np.iinfo(array.dtype).max)
        for changed in ({name: array[:0]}, {name: extreme}, {name: array.astype(np.float64)[None]}):
            try:
                Model(modelfile.encode(header, {**arrays, **changed})).predict(TEXTS)
            except ModelError:
                refused += 1
    assert refused > len(arrays)
