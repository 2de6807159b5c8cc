"""The whole of distilling, on an encoder small enough to learn in a second."""

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs torch and the distill extra: run `make test-distill`")

import tokenizers
import torch
import transformers
from click.testing import CliRunner

from skipstream.core import TrainOptions, train
from skipstream.core.distill import student
from skipstream.core.distill.pool import read_pool
from skipstream.core.distill.teacher import without_markup
from skipstream.core.distill.word_ids import WordIds
from skipstream.lexicons.window import RESERVED_WORDS, WindowLexicon
from skipstream.streams.cli.distill import command
from tests.core.examples import labelled_tweets, write_examples


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def tiny_encoder(folder):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.WordLevelTrainer(special_tokens=["[PAD]", "[UNK]"])
    tokenizer.train_from_iterator(labelled_tweets()[0], trainer)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(
        folder
    )
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=100, **shape)).save_pretrained(folder)
    return folder


def distill(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_from_a_users_texts_to_a_model(tmp_path):
    own, pool, teacher, lexicon = (
        tmp_path / name for name in ("own.txt", "pool.tsv.xz", "teacher", "lexicon")
    )
    texts, labels = labelled_tweets(300, seed=5)
    own.write_text("".join(f"{text} today\n" for text in texts))
    distill(
        *("label", own, "--labelled", write_examples(tmp_path / "labelled.tsv", 600), "--out", pool),
        *("--encoder", tiny_encoder(tmp_path / "encoder"), "--save-teacher", teacher, "--words", 400),
        *("--teachers", 2, "--variations", 600, "--epochs", 25, "--learning-rate", 0.005),
    )
    labelled = read_pool([pool])
    assert labelled.sources.count("variation") == 600
    truth = {f"{text} today": label for text, label in zip(texts, labels, strict=True)}
    taught = dict(
        zip(labelled.texts, np.array(sorted(set(labels)))[labelled.logits.argmax(axis=1)], strict=True)
    )
    assert np.mean([taught[text] == label for text, label in truth.items()]) > 0.8

    distill("lexicon", pool, "--encoder", teacher, "--out", lexicon, "--words", 400, "--epochs", 4)
    model = train(*labelled_tweets(), TrainOptions(window_lexicon=str(lexicon)))
    wonderful, terrible = model.lookup("wonderful"), model.lookup("terrible")
    assert wonderful["window positive"] > max(0, terrible["window positive"])
    assert terrible["window negative"] > max(0, wonderful["window negative"])


def test_the_table_gives_what_the_student_does():
    words = [*RESERVED_WORDS, "good", "bad", "not"]
    texts = ["", "good", "not bad at all", "not good " * 20]
    torch.manual_seed(0)
    network = student.Student(np.random.default_rng(0).normal(size=(len(words), 8))).to(student.DEVICE)
    lexicon = WindowLexicon(student.lexicon_arrays(network, words))
    expected = network.features(torch.as_tensor(student.word_matrix(texts, words)).long().to(student.DEVICE))
    features = lexicon.features(*WordIds.encode(texts, words))
    assert features == pytest.approx(expected.detach().cpu().numpy(), abs=0.01)


def test_the_teacher_sees_one_handle_and_one_link():
    texts = ["@Ann.bsky.social: é www.a.com/b ok", "", "a@b.com https://t.co/x"]
    assert list(without_markup(texts)) == ["@user: é http ok", "", "a@b.com http"]
