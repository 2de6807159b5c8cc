"""From labelled texts to a model, under any recipe."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from ...lexicons.glosses import glossed_languages
from ...lexicons.native.keytable import by_frequency
from ..errors import SkipstreamError, lexicon_errors_as
from ..labels import LABELS, NEGATIVE, POSITIVE, Label, label_indices
from ..language import commonest_language, language_of_tag
from ..model import Model, bundled_model, modelfile
from ..model.glossing import with_glosses
from ..model.inputs import as_list, is_missing, require_texts
from ..model.modelfile import Calibration
from ..recipes.adapting import adapt
from ..recipes.base import Progress, Recipe, TrainingSet
from ..recipes.decisions import softmax
from ..recipes.fitting import FOLDS
from ..recipes.known import RECIPES, recipe_class
from ..recipes.options import TrainOptions
from ..recipes.toward import checksum, has_own_tone
from ..recipes.words import spell
from ..search.query import Query
from ..text.batch import pack
from ..text.characters import WORD
from ..text.scanner import scan
from ..text.tokens import Tokens, fingerprints
from . import toward
from .examples import Topics, masked_texts
from .unseen import unseen_examples

MIN_PER_LABEL = FOLDS
_COMMON_WORDS = 1000


@lexicon_errors_as(SkipstreamError)
def train(
    texts: Iterable[str],
    labels: Iterable[str],
    options: TrainOptions | None = None,
    progress: Progress | None = None,
    *,
    weights: Sequence[float] | np.ndarray | None = None,
    credits: str = "",
    start: Model | None = None,
    random: Sequence[bool] | np.ndarray | None = None,
    unlabelled: Sequence[str] = (),
    topics: Iterable[str | Query | None] | None = None,
) -> Model:
    """Fit a model. The same input and options give the same version.

    A text counts as much as its entry in `weights`, 1 by default. `credits` goes on the model's card.
    Recipe `default` adds to what `start` knows; by default the bundled model, if it reads the language.
    It learns the labels' shares from the texts that were drawn at `random`: all, by default. A random
    sample of `unlabelled` texts makes those shares surer, and with no random label keeps the ones of `start`.
    A label is toward the text's entry in `topics` if the text names it, and otherwise of the whole text.
    """
    listed, indices = as_list(texts), np.array(label_indices(as_list(labels)), np.int64)
    if len(listed) != len(indices):
        raise SkipstreamError(f"there are {len(listed)} texts and {len(indices)} labels")
    require_texts(listed)
    counts = dict(zip(LABELS, np.bincount(indices, minlength=len(LABELS)).tolist(), strict=True))
    two_labels = not counts["neutral"] and (start is None or start.header.two_labels)
    if start is None:
        _require_enough(counts, two_labels)
    options = _validated(options or TrainOptions(), listed, start)
    training_set = TrainingSet(
        scan(pack(listed)),
        indices,
        _weights(weights, len(listed)),
        np.ones(len(listed), bool) if random is None else np.asarray(random, bool),
        two_labels,
        scan(pack(unlabelled)) if unlabelled else None,
    )
    if training_set.random.shape != (len(listed),):
        raise SkipstreamError("random must be one flag for each text")
    if not (words := _commonest_words(training_set.tokens)):
        raise SkipstreamError("the training texts have no words in them")

    nameless = masked_texts(listed, _topics(topics, len(listed)))
    known_as = [nameless.get(row, text) for row, text in enumerate(listed)]
    trained_on = fingerprints(scan(pack(known_as)) if nameless else training_set.tokens)
    recipe, pairs = recipe_class(options.recipe), training_set.take(list(nameless), list(nameless.values()))
    progress = progress or (lambda step, done: None)
    if start := start or _usual_start(options, known_as):
        if nameless and start.reads_topics:
            training_set, listed, pairs = toward.divided(start, training_set, listed, nameless)
        arrays = dict(start.arrays)
        if unseen := unseen_examples(start, training_set, listed, unlabelled):
            is_general = start.tone_lineage == bundled_model().tone_lineage
            sample = unseen.unlabelled and start.glossed(unseen.unlabelled)
            unseen = unseen._replace(tokens=start.glossed(unseen.tokens), unlabelled=sample)
            words = _commonest_words(unseen.tokens) if options.language in start.header.glosses else words
            arrays |= adapt(start.arrays, unseen, options, progress, is_general)
        elif not (start.reads_topics and len(pairs.labels)):
            raise SkipstreamError("the model to start from has already learnt all these tweets")
        trained_on = np.r_[trained_on, start.arrays["trained_on"]]
        credits = "; ".join(dict.fromkeys(filter(None, [credits, *start.card.credits.split("; ")])))
    else:
        arrays = dict(recipe.fit(training_set, options, progress))
    header = modelfile.Header(
        options=options,
        card=modelfile.Card(tweets=len(indices), label_counts=counts, credits=credits),
        stand_ins=_stand_ins(recipe(arrays, options), words, start),
        two_labels=two_labels,
        # The new arrays are calibrated for the model's own language.
        glosses={
            own: Calibration() if own == options.language else old
            for own, old in start.header.glosses.items()
        }
        if start
        else {},
    )
    arrays["trained_on"] = np.unique(trained_on)
    if start and start.reads_topics and len(nameless) == len(indices) and not has_own_tone(start.arrays):
        arrays["toward_made_for"] = checksum(arrays["trained_on"])  # no label was of a whole text
    if not start and (options.recipe, options.language) == ("default", "en"):
        model = Model(modelfile.encode(*with_glosses(header, arrays, glossed_languages())))
    else:
        model = Model(modelfile.encode(header, arrays))
    return toward.taught(model, pairs, progress) if model.reads_topics and len(pairs.labels) else model


def _topics(topics: Iterable[str | Query | None] | None, count: int) -> Topics | None:
    if topics is None:
        return None
    listed = [None if is_missing(topic) else topic for topic in as_list(topics)]
    if len(listed) != count or not all(isinstance(topic, str | Query | None) for topic in listed):
        raise SkipstreamError("topics must be one word, phrase or None for each text")
    return listed


def _require_enough(counts: dict[str, int], two_labels: bool) -> None:
    if min(counts[label] for label in (LABELS[::2] if two_labels else LABELS)) < MIN_PER_LABEL:
        found = ", ".join(f"{count} {label}" for label, count in counts.items())
        raise SkipstreamError(
            f"training needs at least {MIN_PER_LABEL} tweets of each label, or of negative and positive with "
            f"no neutral at all, and has {found}"
        )


def _weights(weights: Sequence[float] | np.ndarray | None, count: int) -> np.ndarray:
    checked = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    if checked.shape != (count,) or not (np.isfinite(checked) & (checked > 0)).all():
        raise SkipstreamError("weights must be one positive number for each text")
    return checked


def _usual_start(options: TrainOptions, texts: list[str]) -> Model | None:
    """The bundled model, unless the options ask for what it lacks, or it was made from these tweets."""
    own_parts = options.from_scratch or options.window_lexicon or options.classifier
    if own_parts or options.recipe != "default" or options.language not in ("en", *glossed_languages()):
        return None
    bundled = bundled_model()
    if options.language != "en":
        return bundled.with_languages([str(options.language)])
    return bundled if bundled.was_trained_on(texts).mean() < 0.5 else None


def _validated(options: TrainOptions, texts: Sequence[str], start: Model | None) -> TrainOptions:
    if options.recipe not in RECIPES:
        raise SkipstreamError(f"the recipe {options.recipe!r} is not one of {', '.join(RECIPES)}")
    if start:
        if {start.recipe, options.recipe} != {"default"}:
            raise SkipstreamError(
                "only recipe default can start from another model, and only from its own kind"
            )
        n, k = start.options.n, start.options.k
        options = TrainOptions(
            language=start.language, n=n, k=k, seed=options.seed, balanced=options.balanced
        )
    language = language_of_tag(options.language) or options.language or commonest_language(texts)
    try:
        return msgspec.convert(msgspec.structs.asdict(options) | {"language": language}, TrainOptions)
    except msgspec.ValidationError as error:
        raise SkipstreamError(f"bad training option: {error}") from error


def _commonest_words(tokens: Tokens) -> list[str]:
    return spell(by_frequency(tokens.keys[tokens.kinds == WORD])[:_COMMON_WORDS], tokens)


def _stand_ins(recipe: Recipe, words: list[str], start: Model | None) -> dict[Label, str]:
    """Those of the words that are most surely negative and positive. A name is what is neutral."""
    if start:
        words = words + [word for label, word in start.header.stand_ins.items() if label != "neutral"]
    surest = softmax(recipe.logits(scan(pack(words))), np.ones(len(LABELS), np.float32)).argmax(axis=0)
    return {"negative": words[surest[NEGATIVE]], "neutral": "@name", "positive": words[surest[POSITIVE]]}
