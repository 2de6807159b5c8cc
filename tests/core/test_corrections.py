import json
import random

import numpy as np
import pytest

from skipstream.core import Model, TrainOptions, load_model, train
from skipstream.core.labels import LABELS
from skipstream.core.model import modelfile
from skipstream.core.recipes.known import RECIPES
from tests.core.examples import labelled_tweets
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"
WORDS = (
    "that was amazing so not great awful the train at noon sick is lovely broken wonderful terrible".split()
)


@pytest.fixture(scope="module", params=[*RECIPES, "bundled"])
def model(request):
    if request.param == "bundled":
        return load_model()
    return train(*labelled_tweets(), TrainOptions(recipe=request.param))


def test_a_correction_never_moves_a_text_away_from_its_label(model):
    """Whatever corrections came before it, overlapping ones included."""
    rng, moved = random.Random(0), 0
    texts = [" ".join(rng.choices(WORDS, k=rng.randint(1, 7))) for _ in range(400)]
    terms = [*rng.sample(WORDS, 7), "not great", "that was", "so sick"]
    rng.shuffle(terms)
    for term in terms:
        label = rng.choice(LABELS)
        corrected = Model(model.with_corrections(model.corrections | {term: label}).to_bytes())
        before, after = model.predict_proba(texts), corrected.predict_proba(texts)
        place, leaned = LABELS.index(label), model.with_corrections({}).predict([term])[0] != "neutral"
        if label != "neutral" or not leaned:
            assert (after[:, place] >= before[:, place]).all(), (term, label)
            assert (abs(after.argmax(axis=1) - place) <= abs(before.argmax(axis=1) - place)).all()
        assert corrected.predict(texts).tolist() == corrected.classes_[after.argmax(axis=1)].tolist()
        moved += (after[:, place] > before[:, place]).sum()
        model = corrected
    assert moved > 200


def test_a_name_loses_its_lean():
    bundled = load_model()
    corrected = bundled.with_corrections({"disaster": "neutral"})
    assert np.array_equal(
        corrected.predict_proba(["I love Disaster"]), bundled.predict_proba(["I love @name"])
    )
    assert corrected.lineage == bundled.lineage != train(*labelled_tweets(30)).lineage


def test_corrections_stored_in_format_1_keep_their_answers():
    stored = load_model(SAMPLES / "format-1-corrected.model")
    expected = json.loads((SAMPLES / "format-1-corrected.json").read_text())
    for model in (stored, Model(modelfile.encode(stored.header, stored.arrays))):
        assert model.predict_proba(list(expected)) == pytest.approx(
            np.array(list(expected.values())), abs=1e-4
        )
    checked = stored.with_corrections(stored.corrections | {"zzz": "neutral"})
    assert np.abs(checked.predict_proba(list(expected)) - stored.predict_proba(list(expected))).max() > 0.01
