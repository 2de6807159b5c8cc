import json
import random
from pathlib import Path

import numpy as np
import pytest

from skipstream.core import Model, SkipstreamError, TrainOptions, load_model, train
from skipstream.core.errors import ModelError
from tests.core.examples import labelled_tweets

SAMPLES = Path(__file__).parents[1] / "samples"
FILE = (SAMPLES / "format-1-skipgram.model").read_bytes()


@pytest.mark.parametrize("name", json.loads((SAMPLES / "expected.json").read_text()))
def test_stored_models_keep_their_answers(name):
    """These files are never rewritten: a later release must open them as they are."""
    expected, model = json.loads((SAMPLES / "expected.json").read_text())[name], load_model(SAMPLES / name)
    assert model.version == expected["version"]
    probabilities = model.predict_proba(list(expected["probabilities"]))
    assert probabilities == pytest.approx(np.array(list(expected["probabilities"].values())), abs=1e-4)


def test_any_changed_or_missing_byte_is_noticed():
    for place in [*range(60), *random.Random(0).sample(range(len(FILE)), 100)]:
        for damaged in (FILE[:place], FILE[:place] + bytes([FILE[place] ^ 1]) + FILE[place + 1 :]):
            with pytest.raises(ModelError):
                Model(damaged)


def test_a_later_format_is_named():
    with pytest.raises(ModelError, match="has format 4"):
        Model(FILE[:16] + b"\4" + FILE[17:])


@pytest.mark.parametrize("corrections", [{"sick": "great"}, {"": "positive"}])
def test_a_bad_correction_is_refused(corrections):
    with pytest.raises(ModelError):
        Model(FILE).with_corrections(corrections)


def test_a_model_knows_its_training_texts():
    texts, labels = labelled_tweets()
    model = train(texts, labels, TrainOptions(recipe="skipgram"))
    assert model.was_trained_on([texts[0].upper(), "something else"]).tolist() == [True, False]


def test_one_text_is_not_a_list_of_letters():
    with pytest.raises(TypeError, match="list of texts"):
        Model(FILE).predict("love it")


def test_a_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(SkipstreamError, match="cannot write"):
        Model(FILE).save(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
