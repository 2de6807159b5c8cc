import json
import subprocess
import sys

import pytest

from skipstream.core import load_model
from tests.core.examples import labelled_tweets, write_examples
from tests.support import skipstream


def test_train_says_when_labels_seem_swapped(tmp_path):
    file = write_examples(tmp_path / "tweets.tsv")
    assert "swapped" not in skipstream("train", file, "--out", tmp_path / "right.model").stderr
    file.write_text(
        "id\tlabel\ttext\n"
        + file.read_text().replace("\tnegative\t", "\tbad\t").replace("\tpositive\t", "\tgood\t")
    )
    said = skipstream("train", file, "--labels", "good=negative,bad=positive", "--out", tmp_path / "m").stderr
    assert "seem swapped: tweets labelled negative look positive" in said


def test_train_evaluate_and_explain(tmp_path):
    examples, model = write_examples(tmp_path / "examples.tsv"), tmp_path / "model"
    skipstream(
        "train", examples, "--out", model, "--recipe", "skipgram", "--n", 3, "--k", "max", "--test", examples
    )
    assert (load_model(model).options.n, load_model(model).options.k) == (3, 280)

    evaluated = skipstream("evaluate", examples, "--model", model, "--json")
    scores = json.loads(evaluated.stdout)
    assert list(scores)[:6] == ["tweets", "accuracy", "macro_f1", "f1_pn", "avg_recall", "confusion"]
    assert scores["tweets"] == 240
    assert load_model(model).card.scores["macro_f1"] == scores["macro_f1"]
    assert scores["accuracy"] > 0.95
    assert "trained on 240 of these" in evaluated.stderr

    explained = skipstream("explain", "so wonderful \x1b[2J").stdout
    assert explained.startswith("positive")
    assert "wonderful" in explained
    assert "\x1b" not in explained


def test_reproduce_skipgram(tmp_path):
    examples = write_examples(tmp_path / "examples.tsv", 60)
    rows = skipstream("reproduce", "skipgram", "--semeval", examples, examples, "--tass", examples, examples)
    rows = [row.split(" | ") for row in rows.stdout.splitlines()[2:]]
    assert [row[1] for row in rows] == ["0", "1", "2", "3", "max"] * 2
    assert (rows[3][2], rows[3][4]) == ("0.560", "0.647")
    assert all(float(row[3].split()[0]) > 0.9 for row in rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "absent.tsv"], "absent.tsv"),
        (["explain", "hi", "--model", "absent.model"], "absent.model: No such file"),
        (["explain", "hi", "--model", "cut.model"], "cut.model: the model is damaged"),
        (["train", "few.tsv", "--out", "model"], "at least 5 tweets of each label"),
        (["train", "absent.tsv", "--test", "few.tsv", "--out", "few.tsv"], "would overwrite few.tsv"),
        (["train", "few.tsv", "--out", "absent/model"], "there is no folder absent"),
        (["distill", "lexicon", "few.tsv", "--out", "./few.tsv"], "would overwrite few.tsv"),
        (["distill", "label", "pool.tsv", "--labelled", "few.tsv", "--out", "few.tsv"], "would overwrite"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, cause):
    (tmp_path / "cut.model").write_bytes(load_model().to_bytes()[:1000])
    write_examples(tmp_path / "few.tsv", 6)
    process = skipstream(*arguments, check=False, cwd=tmp_path)
    assert process.returncode == 1
    assert cause in process.stderr
    assert process.stderr.count("\n") == 1


def imported_by(program):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = subprocess.run([sys.executable, "-c", f"{report}\n{program}"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return set(process.stderr.split())


def test_help_imports_nothing_heavy():
    modules = imported_by("from skipstream.streams.cli.app import main; sys.argv[1:] = ['--help']; main()")
    assert not modules & {"numpy", "numba", "faust", "kafka", "rich", "aiohttp"}


def test_serving_needs_no_training_library():
    modules = imported_by("from skipstream.core import load_model; load_model().predict(['hi'])")
    assert not modules & {"sklearn", "torch", "enchant", "faust", "kafka"}


def test_teaching_the_bundled_model_needs_no_scikit_learn():
    modules = imported_by(f"from skipstream.core import train; train(*{labelled_tweets(15)})")
    assert not modules & {"sklearn", "scipy.stats"}
