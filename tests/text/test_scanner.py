import random

import numpy as np
import pytest

from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.text.tokens import key_of
from tests.core import plain


def terms(text, **options):
    return scan(pack([text]), **options).terms()


def test_figures_2_and_3():
    text = "So excited to go to #NewYork tomorrow with my best friend everrrrr @John!!!!"
    assert (
        terms(text)
        == "so excited to go to # newyork tomorrow with my best friend everrr USERNAME !!!".split()
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("want2go!!", "want 2 go !!"),
        ("gooood gooooood good GoOoOd", "goood goood good goood"),
        ("𝐭𝐞𝐫𝐫𝐢𝐛𝐥𝐞 ｆｕｌｌ don’t", "terrible full don ' t"),
        ("nice👍🏽❤️ 😂😂😂😂😂", "nice 👍 ❤ 😂 😂 😂"),
        ("I &lt;3 fish &amp;amp; chips", "i < 3 fish & amp ; chips"),
        ("@joy.bsky.social hi @ann.I me@home.org", "USERNAME hi USERNAME . i me @ home . org"),
        ("greathttps://t.co/x😀 (www.joy.org) bit.ly/joy a-b.example.com/joy", "great URL 😀 ( URL URL URL"),
        ("good.and/or bad, awww.so 1/2", "good . and / or bad , awww . so 1 / 2"),
        ("half \ud83d pair", "half \ufffd pair"),
        ("", ""),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected.split()


def test_matching_keeps_names_and_drops_accents():
    assert (
        terms("Nestlé!!#PS5_pro @Ann 10000", for_matching=True) == "nestle ! ! # ps5_pro @ann 10000".split()
    )


@pytest.mark.parametrize("seed", range(3))
def test_equals_the_plain_statement(seed):
    rng = random.Random(seed)
    texts = [plain.generated_text(rng) for _ in range(1500)]
    tokens = scan(pack(texts))
    for index, text in enumerate(texts):
        assert tokens.terms(index) == plain.terms(text), text
    assert tokens.keys[:3000].tolist() == [key_of(tokens.term(token)) for token in range(3000)]


@pytest.mark.parametrize("for_matching", [False, True])
def test_a_block_at_a_time_reads_as_the_table_does(for_matching):
    """The end of a buffer is too short for a block, so a short text that is alone goes letter by letter."""
    rng, pieces = (
        random.Random(0),
        [*map(chr, range(128)), *"www. aaaa AaA http://x.y @ann é 😀 &amp;".split()],
    )
    texts = ["".join(rng.choices(pieces, k=12)).encode()[:60].decode(errors="ignore") for _ in range(1000)]
    together = scan(pack(texts), for_matching=for_matching)
    for index, text in enumerate(texts):
        alone = scan(pack([text]), for_matching=for_matching)
        own = range(together.offsets[index], together.offsets[index + 1])
        assert together.keys[own].tolist() == alone.keys.tolist(), text
        assert [*map(together.source, own)] == [*map(alone.source, range(len(own)))], text
        assert [together.letters[a:b].tolist() for a, b in together.spans[own, 2:]] == [
            alone.letters[a:b].tolist() for a, b in alone.spans[:, 2:]
        ], text


@pytest.mark.parametrize("for_matching", [False, True])
def test_every_character_stays_in_bounds(for_matching):
    characters = [chr(code) for code in range(0x110000) if code < 0x21000 or code % 97 == 0]
    for texts in (characters, ["".join(characters)], ["@a" * 999], ["½" * 999]):
        tokens = scan(pack(texts), for_matching=for_matching)
        assert (tokens.spans[:, 0] <= tokens.spans[:, 1]).all()
        assert (tokens.spans[:, 2] < tokens.spans[:, 3]).all()


def test_keys_never_change():
    assert key_of("good") == int.from_bytes(b"good")
    assert [key_of("disappointment"), key_of("😀")] == [0xD218E2375B1F033E, 0x61ABEC1B856CEA00]


def test_packing_any_length_and_count():
    texts = ["x" * length for length in (0, 31, 32, 255, 256, 65535, 65536)]
    for listed in (texts, texts * 3, [""] * 65536 + texts, [np.str_("é")]):
        batch = pack(listed)
        assert [batch.source(*span) for span in zip(batch.starts, batch.ends, strict=True)] == listed


@pytest.mark.parametrize("value", [None, 1.5, b"bytes", ["nested"], object()])
def test_what_is_not_text_is_named(value):
    with pytest.raises(TypeError, match=type(value).__name__):
        pack(["fine", value])
