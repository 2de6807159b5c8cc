import subprocess
import sys

import numpy as np
import pytest

from skipstream.core import load_model
from skipstream.core.errors import ModelError, SkipstreamError
from skipstream.core.files import read_examples
from skipstream.core.model import modelfile
from skipstream.core.recipes.options import TrainOptions
from skipstream.core.stem.recipe import Stem
from skipstream.core.stem.reproduce import TABLE_5, weighted_f1
from skipstream.core.training.evaluation import calibration_error, measure
from skipstream.core.training.train import train
from skipstream.lexicons.errors import LexiconError
from tests.support import skipstream

TEXTS = ["I hate this awful day :(", "the bus leaves at noon", "I love this wonderful day :)"] * 10
LABELS = ["negative", "neutral", "positive"] * 10
STEM = TrainOptions(recipe="stem", seed_size=9, budget=6)


@pytest.fixture(scope="module")
def model():
    # The last two tweets have extra weight, as feedback has in a retrain.
    return train(TEXTS, LABELS, STEM, weights=[1] * 28 + [3] * 2)


@pytest.fixture(scope="module")
def arrays(model):
    return modelfile.decode(model.to_bytes())[1]


def test_900_chosen_tweets_beat_the_papers_result(data, tmp_path):
    skipstream("train", data / "semeval/twitter-2016train-A.tsv", "--recipe", "stem", "--out", tmp_path / "m")
    model, test = load_model(tmp_path / "m"), read_examples([data / "semeval/twitter-2016test-A.tsv"])
    assert len(modelfile.decode(model.to_bytes())[1]["chosen_tweets"]) == 900
    assert measure(test.labels, model.predict(test.texts)).f1_pn >= 0.478
    dev = read_examples([data / "semeval/twitter-2016devtest-A.tsv"])
    assert calibration_error(dev.labels, model.predict_proba(dev.texts)) < 0.04


def test_tweets_with_extra_weight_are_never_discarded(arrays):
    assert {28, 29} <= set(arrays["chosen_tweets"])
    assert 15 <= len(arrays["chosen_tweets"]) <= 17


def test_explain_names_the_words_and_signs_that_count(model):
    explanation = model.explain("an awsome day")
    strongest = explanation.contributions[0]
    assert (explanation.label, strongest.term, strongest.push > 0) == ("positive", "awsome", True)
    assert dict(model.explain("the bus :(").contributions)[":("] > 0


def test_lookup(model):
    found = model.lookup("Wonderful")  # SentiWordNet has one sense of it, and VADER rates it 2.7
    assert found == {"negative": 0, "neutral": 0.25, "positive": 0.75, "valence": 2.7, "unbiased": 0}
    assert model.lookup(":(") == {"negative": 1, "neutral": 0, "positive": 0}
    assert model.lookup("qzxqzx") == model.lookup("two words") == model.lookup("") == {}


def test_serving_imports_neither_enchant_nor_scikit_learn(model, tmp_path):
    model.save(tmp_path / "m")
    code = (
        "import sys; sys.modules.update(enchant=None, sklearn=None); from skipstream.core import load_model;"
        "print(load_model(sys.argv[1]).predict(['wonderfull day'])[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "m"], text=True) == "positive\n"


def test_every_array_that_serving_reads_is_checked(arrays):
    for name in arrays.keys() - {"trained_on", "inverse_temperatures", "chosen_tweets", "features"}:
        cut = [] if name.endswith("emoticons") else [arrays[name][: len(arrays[name]) // 20]]
        for damaged in (arrays[name].astype(np.float64), *cut):
            with pytest.raises((LexiconError, ModelError)):
                Stem({**arrays, name: damaged}, STEM)
    for name in ("terms", "formal_words", "formal_lengths", "correction_targets", "tagger_traits", "roles"):
        with pytest.raises((LexiconError, ModelError)):
            Stem({**arrays, name: np.full_like(arrays[name], np.iinfo(arrays[name].dtype).max)}, STEM)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"language": "es"}, "English"),
        ({"classifier": "svm"}, "Naive Bayes"),
        ({"strategy": "x"}, "random, all"),
    ],
)
def test_options_that_cannot_apply_are_refused(option, cause):
    with pytest.raises(SkipstreamError, match=cause):
        train(TEXTS, LABELS, TrainOptions(recipe="stem", **option))


@pytest.mark.parametrize(
    ("sabotage", "command"),
    [
        ("import sys; sys.modules['enchant'] = None", "libenchant-2-2"),
        ("d.LANGUAGE = 'xx_XX'", "hunspell-en-us"),
    ],
)
def test_a_missing_library_or_dictionary_names_its_install_command(sabotage, command):
    code = f"import skipstream.lexicons.stem.dictionary as d; {sabotage}; d.is_word('a')"
    message = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stderr.splitlines()[-1]
    assert "LexiconError" in message
    assert f"apt-get install {command}" in message


def test_the_papers_table_4_is_in_weighted_f1():
    assert round(weighted_f1(TABLE_5), 3) == 0.473


def test_reproduce(data, tmp_path):
    lines = (data / "semeval/twitter-2016train-A.tsv").read_text().splitlines(keepends=True)
    (tmp_path / "train.tsv").write_text("".join(lines[::6]))
    (tmp_path / "test.tsv").write_text("".join(lines[1::20]))
    arguments = ["reproduce", "stem", "train.tsv", "test.tsv", "--seeds", "2", "--plot", "figure.png"]
    report = skipstream(*arguments, cwd=tmp_path).stdout
    [row] = [line.split(" | ") for line in report.splitlines() if line.startswith("| SteM | 28 | 900")]
    assert 0.4 < float(row[3].split(" ± ")[0]) < 0.7
    assert row[4] == "0.473"
    assert "(515)" in report
    assert "| certainty-margin |" in report
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
