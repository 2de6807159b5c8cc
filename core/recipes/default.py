"""Recipe `default`: the window lexicon's features and the skipgram lexicon's weights, under one classifier.

The window lexicon knows English at large and stays frozen. The skipgrams are learnt from the training
tweets, and carry what is particular to their domain or language. This file trains one from nothing, and
`adapting.py` teaches one more.
"""

import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.polarity import POLARITIES, Corpus, SkipgramLexicon
from ...lexicons.rows import Fields, Skipgrams
from ...lexicons.window import BUNDLED_WINDOW_LEXICON, FEATURES, SPAN, read_window_lexicon
from ..labels import LABELS
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import Tokens
from .base import Arrays, Progress, Recipe, TrainingSet
from .features import WORD_SECTIONS, FeatureExtractor, with_more_words
from .linear import Linear
from .options import TrainOptions
from .toward import TOWARD_SECTIONS, TopicReader, bundled_network

_COST = 0.01
# Full balance buys almost no more recall, and calls many more neutral tweets negative.
BALANCE = 0.8
MIN_COUNT = 2
_SKIPGRAM_COLUMNS: dict[str, Fields] = {"polarity_scores": LABELS, "skipgram_scores": "margins"}
_NO_BIAS = np.zeros(len(LABELS), np.float32)
MOST_SKIPGRAMS = 50_000  # the commonest; their table then stays in the processor's cache


def shape_of(options: TrainOptions) -> tuple[int, int]:
    return options.n or 2, 1 if options.k is None else options.k


def length_scale(offsets: np.ndarray) -> np.ndarray:
    """What a text's sum over skipgrams is multiplied by, so that a long text is no surer for its length."""
    return 1 / np.sqrt((offsets[1:] - offsets[:-1] + SPAN).astype(np.float32))[:, None]


class Default(Recipe):
    SECTIONS = (*WORD_SECTIONS, Skipgrams("skipgram", _SKIPGRAM_COLUMNS))
    OPTIONAL_SECTIONS = TOWARD_SECTIONS

    def __init__(self, arrays: Arrays, options: TrainOptions) -> None:
        self._extractor = FeatureExtractor(arrays)
        self.word_table = self._extractor.vocabulary.table, self._extractor.words
        self._skipgrams = SkipgramLexicon.stored(arrays, *shape_of(options))
        self._polarity_scores = checked(arrays, "polarity_scores", np.float16, *self._skipgrams.scores.shape)
        # The classifier is linear, so its part for the skipgrams can be multiplied into their rows.
        # The stored scores are the sparse SVM's share of that, and the paper's scores add theirs.
        mixing = Linear(checked(arrays, "polarity_weights", np.float32, POLARITIES, len(LABELS)), _NO_BIAS)
        self._skipgrams.scores[1:] += mixing.logits(self._polarity_scores[1:].astype(np.float32))
        self._classifier = Linear.stored(arrays, FEATURES)
        self.topic_reader = TopicReader(arrays, self._extractor) if "toward_words" in arrays else None
        self.lexicon_size = len(self._extractor.windows.words) + len(self._skipgrams.scores) - 1

    @staticmethod
    def fit(training_set: TrainingSet, options: TrainOptions, progress: Progress) -> Arrays:
        from . import fitting, shares
        from .sparse import SkipgramFeatures

        tokens, labels, weights = training_set.tokens, training_set.labels, training_set.weights
        progress("Reading windows", 0)
        windows = read_window_lexicon(options.window_lexicon or BUNDLED_WINDOW_LEXICON)
        arrays = with_more_words(windows, tokens, MIN_COUNT, MOST_SKIPGRAMS)
        offsets, ids, window_features = FeatureExtractor(arrays).extract(tokens)

        progress("Counting skipgrams", 0.1)
        corpus = Corpus(offsets, ids, *shape_of(options), MIN_COUNT, MOST_SKIPGRAMS)
        skipgrams = SkipgramFeatures(corpus, length_scale(offsets), labels, weights, options)
        # The classifier must judge the skipgrams by how they do on tweets that they were not learnt from.
        out_of_fold, firsts = (
            np.empty((len(labels), skipgrams.WIDTH), np.float32),
            fitting.first_copies(training_set),
        )
        for fold, (kept, held_out) in enumerate(fitting.folds(labels, options.seed, firsts)):
            progress(
                f"Scoring skipgrams, fold {fold + 1} of {fitting.FOLDS}", 0.2 + 0.6 * fold / fitting.FOLDS
            )
            out_of_fold[held_out] = skipgrams.matrix[held_out] @ skipgrams.learn(kept)
        rows = skipgrams.learn(np.arange(len(labels)))

        progress("Fitting the classifier", 0.9)
        weights = weights / np.bincount(firsts)[firsts]  # a text and its copies are one piece of evidence
        features, balanced = np.hstack((window_features, out_of_fold)), fitting.balance(labels, weights)
        least_scale = np.r_[[window_features.std(axis=0).max()] * FEATURES, [0] * skipgrams.WIDTH]
        classifier = fitting.fit_linear(features, labels, balanced, options.classifier, _COST, least_scale)
        classifier = fitting.calibrate(
            classifier, classifier.logits(features), labels, fitting.balance(labels, weights, BALANCE)
        )
        if not options.balanced and (random := training_set.random).any():
            judged = classifier.logits(features[random]) + fitting.label_mask(training_set.two_labels)
            wanted = shares.of(labels[random], weights[random])
            classifier.bias[:] += shares.bias_for(judged, weights[random], wanted)
            arrays = {**arrays, **shares.evidence(len(judged))}
        # The network reads English, through the bundled window lexicon.
        network = bundled_network() if options.language == "en" and not options.window_lexicon else {}
        return {
            **arrays,
            **network,
            "skipgram_keys": corpus.keys,
            "skipgram_scores": (rows[:, POLARITIES:] @ classifier.weights[-POLARITIES:]).astype(np.float32),
            "polarity_weights": classifier.weights[FEATURES:-POLARITIES],
            "polarity_scores": rows[:, :POLARITIES].astype(np.float16),
            "inverse_temperatures": fitting.fit_inverse_temperatures(
                classifier.logits(features), labels, weights
            ),
            **Linear(classifier.weights[:FEATURES], classifier.bias).arrays(),
        }

    @staticmethod
    def label_scores(arrays: Arrays) -> np.ndarray:
        return arrays["polarity_scores"][1:]

    def logits(self, tokens: Tokens) -> np.ndarray:
        offsets, ids, features = self._extractor.extract(tokens)
        from_skipgrams = self._skipgrams.weights(offsets, ids) * length_scale(offsets)
        return self._classifier.logits(features) + from_skipgrams

    def lookup(self, tokens: Tokens) -> dict[str, float]:
        _, ids, features = self._extractor.extract(tokens)
        row = self._skipgrams.row(ids)
        scores = dict(zip(LABELS, self._polarity_scores[row].tolist(), strict=True)) if row else {}
        if len(ids) and ids.all():
            empty = self._extractor.extract(scan(pack([""]))).windows
            (gained,) = self._classifier.logits(features) - self._classifier.logits(empty)
            pushes = (3 * gained - gained.sum()) / 2  # each label's logit less the mean of the other two
            scores |= {f"window {label}": push for label, push in zip(LABELS, pushes.tolist(), strict=True)}
        return scores
