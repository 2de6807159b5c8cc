import pytest

from skipstream.core import SkipstreamError
from skipstream.core.text.batch import pack
from skipstream.core.text.phrases import PhraseMatcher
from skipstream.core.text.scanner import scan


def found(phrases, text):
    batch = pack([text])
    matches = PhraseMatcher(phrases).find(scan(batch, for_matching=True))
    return [batch.source(start, end) for start, end in zip(matches.starts, matches.ends, strict=True)]


def test_whole_tokens_whatever_their_case_and_accents():
    assert found(["ford", "nestle"], "afford Ford's ford2 #FORD Nestlé") == ["Ford", "FORD", "Nestlé"]


def test_a_sigil_must_touch_its_word():
    assert found(["#ford", "$f", "@ford"], "ford # ford (#Ford) $F @Ford @fords") == ["#Ford", "$F", "@Ford"]


def test_overlaps_are_all_reported():
    assert found(["new york", "york", "new"], "New  York " * 50) == ["New", "New  York", "York"] * 50


@pytest.mark.parametrize("phrase", ["", " \u200d", "https://t.co/x", "word " * 33])
def test_what_cannot_match_is_refused(phrase):
    with pytest.raises(SkipstreamError, match="not a phrase"):
        PhraseMatcher([phrase])
