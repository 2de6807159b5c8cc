"""Recipe `skipgram`: Fernández, Gómez and Martínez-Barco (2014), from lexicon to classifier (Figure 1)."""

import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.native.keytable import build_table, by_frequency, find_all
from ...lexicons.polarity import POLARITIES, Corpus, SkipgramLexicon
from ...lexicons.rows import Skipgrams
from ...lexicons.skipgrams import MAX_WORDS
from ..labels import LABELS
from ..text.tokens import Tokens
from .base import Arrays, Progress, Recipe, TrainingSet
from .linear import Linear
from .options import TrainOptions
from .words import Words, spell, word_arrays


def _shape(options: TrainOptions) -> tuple[int, int]:
    return options.n or 2, 3 if options.k is None else options.k


class Skipgram(Recipe):
    SECTIONS = Words("word", "words"), Skipgrams("skipgram", {"skipgram_scores": LABELS})

    def __init__(self, arrays: Arrays, options: TrainOptions) -> None:
        self._vocabulary = build_table(checked(arrays, "words", np.uint64, None))
        self._lexicon = SkipgramLexicon.stored(arrays, *_shape(options))
        self._classifier = Linear.stored(arrays, POLARITIES)
        self.lexicon_size = len(self._lexicon.scores) - 1

    @staticmethod
    def fit(training_set: TrainingSet, options: TrainOptions, progress: Progress) -> Arrays:
        from .fitting import balance, calibrate, first_copies, fit_inverse_temperatures, fit_linear, folds

        tokens, labels, weights = training_set.tokens, training_set.labels, training_set.weights
        progress("Counting skipgrams", 0)
        # Most pairs and triples occur once. They do not help on new tweets, and would crowd the cache.
        min_count = 1 if options.as_published else 2
        words = by_frequency(tokens.keys)[:MAX_WORDS]
        corpus = Corpus(
            tokens.offsets,
            find_all(build_table(words), tokens.keys),
            *_shape(options),
            min_count,
            every_word=True,
        )
        tally = corpus.tally(np.arange(len(labels)), labels, weights)
        scores = tally.scores()

        # In the paper a training tweet is weighed by scores that already hold its own label, which
        # no new tweet will enjoy. Here each is weighed by a lexicon made without its fold.
        progress("Weighing tweets", 0.4)
        out_of_fold, firsts = np.empty((len(labels), POLARITIES), np.float32), first_copies(training_set)
        for _, held_out in folds(labels, options.seed, firsts):
            others = tally.without(corpus.tally(held_out, labels, weights))
            out_of_fold[held_out] = corpus.matrix[held_out] @ others.scores(corpus.min_count)

        progress("Fitting the classifier", 0.8)
        if options.as_published:
            features, sample_weights = corpus.matrix @ scores, weights
        else:
            weights = weights / np.bincount(firsts)[firsts]  # a text and its copies are one piece of evidence
            features, sample_weights = out_of_fold, balance(labels, weights)
        classifier = fit_linear(features, labels, sample_weights, options.classifier)
        classifier = calibrate(
            classifier, classifier.logits(out_of_fold), labels, sample_weights, shift=not options.as_published
        )
        return {
            **word_arrays("words", spell(words, tokens)),
            "skipgram_keys": corpus.keys,
            "skipgram_scores": scores,
            "inverse_temperatures": fit_inverse_temperatures(classifier.logits(out_of_fold), labels, weights),
            **classifier.arrays(),
        }

    @staticmethod
    def label_scores(arrays: Arrays) -> np.ndarray:
        return arrays["skipgram_scores"][1:]

    def weights(self, tokens: Tokens) -> np.ndarray:
        """The three polarity weights of each text."""
        return self._lexicon.weights(tokens.offsets, find_all(self._vocabulary, tokens.keys))

    def logits(self, tokens: Tokens) -> np.ndarray:
        return self._classifier.logits(self.weights(tokens))

    def lookup(self, tokens: Tokens) -> dict[str, float]:
        row = self._lexicon.row(find_all(self._vocabulary, tokens.keys))
        return dict(zip(LABELS, self._lexicon.scores[row].tolist(), strict=True)) if row else {}
