import numpy as np
import pytest

from skipstream.core.text.batch import pack
from skipstream.core.text.pieces import Vocabulary
from skipstream.core.text.scanner import scan
from skipstream.core.text.tokens import key_of
from skipstream.lexicons.native.keytable import build_table, find_all
from skipstream.lexicons.window import RESERVED_WORDS

WORDS = [*RESERVED_WORDS, *"so good # ! ? don't 's ann worst service ever eve amazing vice ser".split()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t", "don't"),
        ("Ann's 'good'", "ann 's ' good '"),
        ("sooooo gooOOod", "so good"),
        ("#WorstServiceEver #worstserviceever", "# worst service ever # worst service ever"),
        ("worstserviceever", "UNKNOWN"),
        ("amazingly 1234 ?!?", "amazing NUMBER ? ! ?"),
        ("extra", "UNKNOWN"),  # in the table, but past the vocabulary
        ("#" + "goodso" * 1000, "# UNKNOWN"),
    ],
)
def test_reading(text, expected):
    vocabulary = Vocabulary.of(
        build_table(np.array([key_of(word) for word in [*WORDS, "extra"]])), len(WORDS)
    )
    tokens = scan(pack(["so", text]))
    begins, ids = vocabulary.encode(tokens, find_all(vocabulary.table, tokens.keys))
    assert [WORDS[word - 1] for word in ids[begins[1] + 3 : begins[2]]] == expected.split()
    assert not ids[begins[2] :].any()
