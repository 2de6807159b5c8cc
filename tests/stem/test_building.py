"""The commands that build SteM's tables."""

import lzma
from importlib.resources import files

import pytest

from skipstream.lexicons.stem.sentiwordnet import look_up
from skipstream.lexicons.stem.tables import DATA, read_rows
from skipstream.lexicons.stem.tagger_training import tagger_accuracy
from skipstream.lexicons.stem.words import read_word_counts
from tests.support import skipstream


def test_senses_are_averaged_by_rank(tmp_path):
    (tmp_path / "source").write_text(
        "# POS\tID\tPosScore\tNegScore\tSynsetTerms\tGloss\n"
        "a\t1\t0.75\t0\tfine#1 all_right#1\tgood\n"
        "a\t2\t0\t0.375\tfine#2\tthin\n"
        "n\t3\t0\t0.125\tfine#1\ta penalty\n"
    )
    skipstream("build-stem", "sentiwordnet", tmp_path / "source", "--out", tmp_path)
    # (0 + 0.375 / 2) / 1.5 and (0.75 + 0 / 2) / 1.5, in whole per cent
    assert read_rows(tmp_path / "sentiwordnet.tsv.xz") == [
        ["fine", "a", "12", "50"],
        ["fine", "n", "12", "0"],
    ]


def test_inflections_have_their_base_forms_scores():
    for inflected, base, part in [("hates", "hate", "v"), ("saddest", "sad", "a"), ("worries", "worry", "n")]:
        assert look_up(inflected, part) == look_up(base, part) is not None
    assert look_up("hates", "r") is None


def test_word_counts(tmp_path):
    (tmp_path / "posts").write_text("1\tlove cake in Paris\n2\tthe bus @cake\n" * 30)
    skipstream("build-stem", "word-counts", tmp_path / "posts", "--out", tmp_path)
    rows = {word: rest for word, *rest in read_rows(tmp_path / "word-counts.tsv.xz")}
    # "love" is 3.2, so its posts have polarity 0.637 and the average word 0.425: 6 * 0.212 * 30 / 60.
    assert (rows["cake"], rows["paris"]) == (["30", "0", "0.64"], ["30", "4", "0.0"])


def test_names_of_groups_of_people_have_no_leaning():
    assert {read_word_counts()[word].leaning for word in ("muslims", "women", "gay", "immigrants")} == {0}


def test_the_shipped_tables_are_what_the_commands_build(data, tmp_path):
    skipstream("build-stem", "sentiwordnet", data / "lexical/SentiWordNet_3.0.0.txt.xz", "--out", tmp_path)
    skipstream("build-stem", "vader", files("vaderSentiment") / "vader_lexicon.txt", "--out", tmp_path)
    for name in ("sentiwordnet.tsv.xz", "vader.tsv.xz"):
        assert lzma.decompress((tmp_path / name).read_bytes()) == lzma.decompress((DATA / name).read_bytes())


def test_the_tagger_on_unseen_tweets(data, tmp_path):
    test = data / "lexical/ark-pos-daily547.conll"
    built = skipstream(
        "build-stem", "tagger", data / "lexical/ark-pos-oct27.conll", "--out", tmp_path, "--test", test
    )
    assert float(built.stdout.split()[1]) == pytest.approx(tagger_accuracy(test), abs=0.003)
    assert tagger_accuracy(test) > 0.88


@pytest.mark.parametrize(
    ("table", "line"),
    [("sentiwordnet", "a\t1\tnan\t0\tfine#1\t"), ("vader", "fine\t9"), ("tagger", "fine\tJJ")],
)
def test_a_wrong_source_is_one_line_and_writes_nothing(table, line, tmp_path):
    (tmp_path / "source").write_text(line)
    process = skipstream("build-stem", table, tmp_path / "source", "--out", tmp_path, check=False)
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert "line 1: expected" in process.stderr
    assert len(list(tmp_path.iterdir())) == 1
