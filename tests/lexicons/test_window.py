import numpy as np
import pytest

from skipstream.lexicons.window import BUNDLED_WINDOW_LEXICON, SPAN, WindowLexicon, read_window_lexicon


def plain_features(arrays, words):
    vectors = np.zeros((len(words) + 2 * (SPAN - 1), arrays["window_vectors"].shape[1]))
    vectors[SPAN - 1 : len(vectors) - SPAN + 1] = (
        arrays["window_vectors"][words - 1] * arrays["window_vector_scales"][words - 1, None]
    )
    rows = np.rint(vectors @ (arrays["window_taps"] * arrays["window_tap_scales"])).reshape(
        len(vectors), SPAN, -1
    )
    count = len(words) + SPAN - 1
    windows = (arrays["window_bias"] + sum(rows[place : place + count, place] for place in range(SPAN))).clip(
        0
    )
    pooled = np.r_[windows.max(axis=0), windows.sum(axis=0) / np.sqrt(count)]
    return (pooled @ arrays["window_layer"] + arrays["window_layer_bias"]).clip(0)


def test_equals_the_plain_statement_at_any_length():
    arrays, rng = read_window_lexicon(BUNDLED_WINDOW_LEXICON), np.random.default_rng(0)
    texts = [rng.integers(1, len(arrays["window_words"]) + 1, length) for length in (0, 1, 20, 45, 46, 5000)]
    texts.append(np.full(5000, 200))  # a sum that 16 bits cannot hold
    edge = np.zeros(SPAN - 1, int)
    words = np.concatenate([part for text in texts for part in (edge, text)] + [edge]).astype(np.uint32)
    begins = np.cumsum([0] + [len(text) + len(edge) for text in texts])
    for text, features in zip(texts, WindowLexicon(arrays).features(begins, words), strict=True):
        assert features == pytest.approx(plain_features(arrays, text), rel=1e-3, abs=0.01)
