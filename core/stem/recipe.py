"""Recipe `stem`: the SteM system of SemEval-2016, task 4A, from preprocessing to active learning."""

import numpy as np

from ...lexicons.arrays import checked
from ..errors import SkipstreamError
from ..labels import LABELS
from ..recipes.base import Arrays, Progress, Recipe, TrainingSet
from ..recipes.linear import Linear
from ..recipes.options import TrainOptions
from ..recipes.sampling import STRATEGIES
from ..text.tokens import Tokens
from .cpd import unbiased_words
from .subspaces import COLUMNS, Classifiers, Instances, SubspaceRows, fit_classifiers
from .table3 import PAPERS_28, SUBSPACES
from .vocabulary import Terms, Vocabulary
from .words import UNKNOWN

WHOLE_SET = "all"


class Stem(Recipe):
    SECTIONS = (Terms(),)

    def __init__(self, arrays: Arrays, options: TrainOptions) -> None:
        self.vocabulary = Vocabulary(arrays)
        self._classifiers = Classifiers(
            checked(arrays, "classifier_weights", np.float32, len(SUBSPACES), len(COLUMNS), len(LABELS)),
            checked(arrays, "classifier_bias", np.float32, len(SUBSPACES), len(LABELS)),
        )
        self.lexicon_size = self.vocabulary.size

    @staticmethod
    def fit(training_set: TrainingSet, options: TrainOptions, progress: Progress) -> Arrays:
        from ..recipes.fitting import calibrate, fit_inverse_temperatures
        from .active import choose_tweets
        from .selection import select_features

        tokens, labels, weights = training_set.tokens, training_set.labels, training_set.weights
        _check(options)
        progress("Consulting the dictionary", 0)
        knowledge = learn_words(tokens, labels)
        training = SubspaceRows(Instances.of(Vocabulary(knowledge).features(tokens)), labels, weights)

        subset = PAPERS_28
        if options.select_features:
            progress("Selecting features", 0.5)
            subset = select_features(training, options.seed)

        chosen = np.arange(len(labels))
        if options.strategy != WHOLE_SET:
            progress("Choosing tweets", 0.8)
            strategy = STRATEGIES[options.strategy]
            chosen = choose_tweets(
                training, subset, strategy, options.seed_size, options.budget, options.seed
            )
            # Tweets that were given extra weight, such as a retrain's feedback, are never discarded.
            chosen = np.union1d(chosen, np.flatnonzero(weights > weights.min()))

        classifiers = fit_classifiers(training.take(chosen), subset)
        # Calibration changes no label. It takes every tweet, since the chosen ones are not typical.
        logits = classifiers.logits(training.tweets)
        scaled = calibrate(Linear(*classifiers), logits, labels, weights, shift=False)
        logits = Classifiers(*scaled).logits(training.tweets)
        return {
            **knowledge,
            **scaled.arrays(),
            "inverse_temperatures": fit_inverse_temperatures(logits, labels, weights),
            # A record of what was chosen. Serving reads neither.
            "chosen_tweets": chosen,
            "features": subset.astype(np.uint8),
        }

    @staticmethod
    def label_scores(arrays: Arrays) -> np.ndarray:
        return _mean_triples(arrays["triples"])

    def logits(self, tokens: Tokens) -> np.ndarray:
        return self._classifiers.logits(Instances.of(self.vocabulary.features(tokens)))

    def lookup(self, tokens: Tokens) -> dict[str, float]:
        """A word's SentiWordNet triple, averaged over its parts of speech, and the stand-in's score."""
        tweet, polarities = self.vocabulary.preprocessor.preprocess(tokens), self.vocabulary.polarities
        negative, positive = tweet.surfaces[["negative_emoticons", "positive_emoticons"]][0].tolist()
        if len(tweet.words) == 0 and negative + positive == 1:
            return dict(zip(LABELS, (float(negative), 0.0, float(positive)), strict=True))
        if len(tweet.words) != 1 or (term := tweet.words["id"][0]) == UNKNOWN:
            return {}
        triples = polarities.triples[term]
        triple = dict(zip(LABELS, _mean_triples(triples).tolist(), strict=True)) if triples.any() else {}
        return {
            **triple,
            "valence": int(polarities.valences[term]) / 100,
            "unbiased": float(polarities.unbiased[term]),
        }


def _mean_triples(triples: np.ndarray) -> np.ndarray:
    """The mean over the parts of speech that a word has, or NaN if SentiWordNet lacks it."""
    totals = triples.sum(axis=-2)
    with np.errstate(invalid="ignore"):
        return totals / totals.sum(axis=-1, keepdims=True)


def learn_words(tokens: Tokens, labels: np.ndarray) -> Arrays:
    """The word knowledge for a training set, with the words that its CPD filter discards."""
    from .knowledge import gather_knowledge

    knowledge = gather_knowledge(tokens)
    knowledge["unbiased"] = np.zeros_like(knowledge["roles"])
    vocabulary = Vocabulary(knowledge)
    tweets = vocabulary.preprocessor.preprocess(tokens)
    knowledge["unbiased"][:] = unbiased_words(tweets, labels, vocabulary.size)
    return knowledge


def _check(options: TrainOptions) -> None:
    if options.language != "en":
        raise SkipstreamError(
            f"recipe stem has English lexicons only, and the language is {options.language}"
        )
    if options.classifier == "svm":
        raise SkipstreamError("recipe stem is Naive Bayes: it has no svm classifier")
    if options.strategy not in (*STRATEGIES, WHOLE_SET):
        raise SkipstreamError(
            f"the strategy {options.strategy!r} is not one of {', '.join(STRATEGIES)}, {WHOLE_SET}"
        )
