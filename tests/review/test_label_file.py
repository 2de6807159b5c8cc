import json
import re

import pytest

from skipstream.core import SkipstreamError
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.training.examples import text_keys
from skipstream.core.training.label_file import MOST_AT_A_SITTING, labelling_files
from tests.support import skipstream

TEXTS = [f"@shop tweet {number}, with =a comma" for number in range(40)]


@pytest.fixture
def tweets(tmp_path):
    path = tmp_path / "tweets.csv"
    path.write_text("text\n" + "".join(f'"{text}"\n' for text in TEXTS * 2))
    return path


def shown(process):
    return re.findall(r"quit\n(.*)", process.stderr)


def test_it_resumes_and_train_reads_what_it_saved(tweets, tmp_path):
    first = shown(skipstream("label", tweets, input="1 2 b 3 s q"))
    assert first[1] == first[3]
    second = skipstream("label", tweets, input="1" * 99)
    assert shown(second)[0] == first[-1]
    assert "Wrote 37 labels" in second.stderr
    assert sorted({*first, *shown(second)}) == sorted(TEXTS)
    assert shown(second) != [text for text in TEXTS if text in shown(second)]

    saved = read_examples([tmp_path / "tweets.labels.jsonl"])
    assert saved.texts == first[:2] + shown(second)
    assert saved.labels[:3] == ["negative", "positive", "negative"]
    assert "No tweet is waiting" in skipstream("label", tweets, input="").stderr


def test_with_a_watch_list_it_asks_about_each_topic_and_resumes_within_a_post(tmp_path):
    (tweets := tmp_path / "tweets.csv").write_text("text\nKia beats Ford and Audi\nno car here\n")
    topics = {"Ford Motor": "ford", "Kia": "kia", "Audi": "audi"}
    lines = (f'[topics."{name}"]\nterms = ["{term}"]\n' for name, term in topics.items())
    (watch := tmp_path / "watch.toml").write_text("".join(lines))
    asked = [
        re.findall("feel about (.*)[?]", skipstream("label", tweets, "--watch", watch, input=keys).stderr)
        for keys in ("s3", "1")
    ]
    assert sorted(asked[0]) == sorted(topics) and asked[1] == asked[0][2:]
    saved = map(json.loads, (tmp_path / "tweets.labels.jsonl").read_text().splitlines())
    assert [(row["topic"], row["label"]) for row in saved] == [
        (asked[0][1], "positive"),
        (asked[0][2], "negative"),
    ]


def test_each_answer_is_saved_at_once_and_by_one_sitting(tweets, tmp_path):
    out = tmp_path / "out.jsonl"
    with labelling_files([tweets], out, FileOptions()) as questions:
        questions.answer(0, "neutral")
        assert json.loads(out.read_text())["text"] == questions.text(0)
        with (
            pytest.raises(SkipstreamError, match="another `label`"),
            labelling_files([tweets], out, FileOptions()),
        ):
            pass
        questions.answer(0, None)
        assert out.read_text() == ""


@pytest.mark.parametrize("content", ["notes", '{"id": "1", "text": "hi", "label": "neutral", "user": "ann"}'])
def test_another_file_is_never_overwritten(tweets, tmp_path, content):
    out = tmp_path / "mine.jsonl"
    out.write_text(content)
    for source in (tweets, out):
        with (
            pytest.raises(SkipstreamError, match=r"mine\.jsonl"),
            labelling_files([source], out, FileOptions()),
        ):
            pass
    assert out.read_text() == content


def test_a_sitting_draws_from_the_whole_of_a_long_file(tmp_path):
    texts, path = [f"tweet {number}" for number in range(60_000)], tmp_path / "long.csv"
    path.write_text("\n".join(["text", *texts]))
    with labelling_files([path], tmp_path / "out.jsonl", FileOptions()) as questions:
        asked = list(map(questions.text, range(questions.total)))
    assert text_keys(asked) == sorted(set(text_keys(texts)))[:MOST_AT_A_SITTING]
