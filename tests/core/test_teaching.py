"""Teaching a window lexicon on a CPU."""

import shutil

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs torch and the distill extra: run `make test-distill`")

import torch
from click.testing import CliRunner

from skipstream.core import TrainOptions, train
from skipstream.core.distill.pool import Pool, write_pool
from skipstream.core.distill.pooling import Pooling
from skipstream.core.distill.toward_network import Lessons, Network
from skipstream.core.distill.word_ids import WordIds
from skipstream.core.labels import label_indices
from skipstream.core.model import Model, bundled_model, modelfile
from skipstream.core.recipes.toward import log_tones
from skipstream.core.text.mentions import PLACEHOLDER
from skipstream.lexicons.window import RESERVED_WORDS, SPAN, WIDTH
from skipstream.streams.cli.distill import command
from tests.core.examples import labelled_tweets
from tests.support import ROOT

TEACHING = ROOT / "teaching"


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def test_the_compiled_gradient_is_autograds():
    begins, words = WordIds.encode(
        ["", "good", "not bad at all", "bad not"], [*RESERVED_WORDS, "good", "bad", "not"]
    )
    words = words.astype(np.int64)
    torch.manual_seed(0)
    rows, bias = torch.randn(7, SPAN, WIDTH, requires_grad=True), torch.randn(WIDTH, requires_grad=True)
    windows = (bias + sum(rows[words[place : place + begins[-1]], place] for place in range(SPAN))).relu()
    texts = windows.split(np.diff(begins).tolist())
    plain = torch.stack([torch.cat((own.amax(0), own.sum(0) / len(own) ** 0.5)) for own in texts])
    compiled = Pooling.apply(rows, bias, begins, words)
    assert torch.allclose(compiled, plain, atol=1e-5)
    weights = torch.randn(plain.shape)
    weights[0, :WIDTH] = 0  # an empty text's windows tie for the maximum
    ours, theirs = (torch.autograd.grad((each * weights).sum(), (rows, bias)) for each in (compiled, plain))
    assert all(torch.allclose(*pair, atol=1e-4) for pair in zip(ours, theirs, strict=True))


def teach(folder, *arguments):
    texts, labels = labelled_tweets()
    write_pool([Pool(["own"] * len(texts), 3 * np.eye(3)[label_indices(labels)], texts)], folder / "pool.tsv")
    arguments = ["teach", folder / "pool.tsv", "--lessons", folder, "--out", folder / "taught", *arguments]
    return CliRunner().invoke(command, list(map(str, arguments)))


@pytest.fixture
def lessons(tmp_path):
    return shutil.copytree(TEACHING, tmp_path / "lessons", ignore=shutil.ignore_patterns("*-and-*", "prod*"))


def test_a_users_own_words_are_learnt(lessons):
    own = ["positive\tslang\tso zorpy", "negative\tslang\tso glarpy"] * 500
    (lessons / "posts/own.tsv").write_text("\n".join(own))
    result = teach(lessons, "--steps", 120)
    assert result.exit_code == 0, result.output
    model = train(*labelled_tweets(), TrainOptions(window_lexicon=str(lessons / "taught")))
    assert model.lookup("zorpy")["window positive"] > model.lookup("glarpy")["window positive"] + 1


def test_a_bad_line_is_named(lessons):
    (lessons / "posts/own.tsv").write_text("positive\tslang\tfine\nhappy\tslang\tfine\n")
    assert "own.tsv, line 2: expected label, kind, text" in str(teach(lessons).exception)


def test_the_compiled_network_for_topics_is_the_one_that_is_trained():
    model, texts = bundled_model(), [f"{PLACEHOLDER} is better than Acme", f"not bad , {PLACEHOLDER} ?"]
    torch.manual_seed(0)
    network, tones = Network(model).eval(), log_tones(model.predict_proba(texts))
    words, distances, lengths = network.encode(texts)
    network.give_own_vectors(words, 4)
    torch.nn.init.normal_(network.own.weight[1:])
    logits, _ = network(Lessons(words, distances, lengths, tones, tones, tones))
    compiled = Model(modelfile.encode(model.header, {**model.arrays, **network.arrays()}))
    assert np.allclose(
        compiled.toward_proba(texts, [PLACEHOLDER] * 2), logits.softmax(1).detach(), atol=0.005
    )
