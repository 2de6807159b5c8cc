import random

import pytest

from skipstream.core import TrainOptions, train
from skipstream.core.files import read_examples
from skipstream.core.labels import LABELS
from skipstream.core.model import modelfile
from skipstream.core.recipes.options import MAX_SKIPS
from skipstream.core.recipes.skipgram import Skipgram
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.training.evaluation import measure
from tests.core import plain


@pytest.mark.parametrize(("n", "k"), [(1, 0), (2, 0), (2, 3), (2, MAX_SKIPS), (3, 0), (3, 2), (3, MAX_SKIPS)])
def test_weights_equal_the_plain_equations(n, k):
    rng = random.Random(n * 1000 + k)
    texts, labels = [plain.generated_text(rng) for _ in range(120)], LABELS * 40
    options = TrainOptions(recipe="skipgram", n=n, k=k, as_published=True)
    recipe = Skipgram(modelfile.decode(train(texts, labels, options).to_bytes())[1], options)
    scores = plain.lexicon(texts, labels, n, k)
    others = texts[:20] + [plain.generated_text(rng) for _ in range(100)]
    for text, weights in zip(others, recipe.weights(scan(pack(others))), strict=True):
        assert weights == pytest.approx(plain.weights(text, scores, n, k), rel=1e-4), text


@pytest.mark.parametrize("choices", [{}, {"as_published": True}, {"classifier": "mnb"}])
def test_reaches_the_papers_score(data, choices):
    training, test = (
        read_examples([data / f"semeval/twitter-2013{part}-A.tsv"]) for part in ("train", "test")
    )
    model = train(training.texts, training.labels, TrainOptions(recipe="skipgram", **choices))
    assert measure(test.labels, model.predict(test.texts)).macro_f1 >= 0.56
