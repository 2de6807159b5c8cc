"""Teaching a window lexicon on a CPU, and the folder that it is taught from."""

import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from skipstream.core import SkipstreamError, TrainOptions, train
from skipstream.core.distill.grammar import Grammar
from skipstream.core.distill.lessons import POSTS, drilled, read_grammar, read_posts, set_aside
from skipstream.core.distill.pool import Pool, write_pool
from skipstream.core.distill.pooling import Pooling
from skipstream.core.distill.texts import Texts
from skipstream.core.distill.words import without_joined_groups
from skipstream.core.labels import label_indices
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.text.tokens import fingerprints
from skipstream.lexicons.window import RESERVED_WORDS, SPAN, WIDTH
from skipstream.streams.cli.distill import command
from tests.core.examples import labelled_tweets
from tests.support import ROOT

TEACHING = ROOT / "teaching"


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def test_a_rule_is_written_once_for_both_polarities():
    grammar = Grammar(
        ["adj+ = good", "adj- = bad", "# a comment", "turn* = {adj~} [but|yet [so|very]] {adj*}"]
    )
    assert set(grammar.draw("turn+", 99)) == {"bad but good", "bad yet so good", "bad yet very good"}
    assert set(grammar.draw("turn-", 99)) == {"good but bad", "good yet so bad", "good yet very bad"}
    with pytest.raises(SkipstreamError, match="no rule for 'turn0'"):
        grammar.draw("turn0", 1)


def test_the_compiled_gradient_is_autograds():
    begins, words = Texts.read(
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


def test_nothing_that_is_scored_is_taught():
    posts = read_posts(*TEACHING.glob("posts/*.tsv"))
    scored = set_aside(TEACHING) + [post.text for post in read_posts(TEACHING / "tuning.tsv")]
    assert len(posts) >= 10_000
    assert not {post.text.lower() for post in posts} & {text.lower() for text in scored}
    avoided = [post.text for post in posts]
    made, targets = drilled(read_grammar(TEACHING, posts), POSTS, 500, avoided)
    assert 0 < len(made) == len(targets) < 400
    assert not np.isin(fingerprints(scan(pack(made))), fingerprints(scan(pack(avoided)))).any()


def test_a_hashtag_that_joins_a_group_to_a_word_leaves_the_vocabulary():
    words = ["pride", "gay", "port", "gaypride", "transport"]
    assert without_joined_groups(words) == ["pride", "gay", "port", "transport"]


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
