"""Small inputs of kinds that trip sentiment tools, against the bundled model."""

import json
from pathlib import Path

import pytest

from skipstream.core import load_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.output.json_lines import json_lines
from skipstream.core.tweet import MAX_TEXT_LENGTH, Tweet

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="module")
def verdict():
    model = load_model()

    def of(text, lang=None):
        row = json.loads(json_lines(label_tweets(model, [Tweet("1", text, lang)]))[0].tobytes())
        return {key: row[key] for key in ("label", "confidence", "score")}

    return of


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_case(case, verdict):
    found = verdict(case["text"], case.get("lang"))
    if "label" in case:
        assert found["label"] == case["label"]
    elif "not_label" in case:
        assert found["label"] not in (case["not_label"], None)
    else:
        assert found["label"] is not None
        assert found == verdict(case["same_as"])


@pytest.mark.parametrize("unit", ["😀", "x.", "a", "#", "@a", "&amp;", "http://", " ", "\u0301"])
def test_a_text_at_the_limit_gets_a_verdict(unit, verdict):
    found = verdict(unit * (MAX_TEXT_LENGTH // len(unit)), "en")
    assert found["label"] is None or 1 / 3 <= found["confidence"] <= 1
