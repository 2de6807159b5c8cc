"""From labelled texts to a model, under any recipe."""

from collections.abc import Sequence

import msgspec
import numpy as np

from . import modelfile
from .decisions import softmax
from .errors import SkipstreamError, lexicon_errors_as
from .known_recipes import RECIPES, recipe_class
from .labels import LABELS, NEGATIVE, POSITIVE, Label, label_indices
from .language import commonest_language, language_of_tag
from .model import Model
from .options import TrainOptions
from .recipes.base import Progress, Recipe
from .text.batch import pack
from .text.characters import WORD
from .text.scanner import scan
from .text.tokens import Tokens, fingerprints

MIN_PER_LABEL = 5  # one for each fold
_COMMON_WORDS = 1000


@lexicon_errors_as(SkipstreamError)
def train(
    texts: Sequence[str],
    labels: Sequence[str],
    options: TrainOptions | None = None,
    progress: Progress | None = None,
    *,
    weights: Sequence[float] | np.ndarray | None = None,
    credits: str = "",
) -> Model:
    """Fit a model. The same input and options give the same version.

    A text counts as much as its entry in `weights`, 1 by default. `credits` goes on the model's card.
    """
    if len(texts) != len(labels):
        raise SkipstreamError(f"there are {len(texts)} texts and {len(labels)} labels")
    text_weights = np.ones(len(texts)) if weights is None else np.asarray(weights, np.float64)
    if text_weights.shape != (len(texts),) or not (np.isfinite(text_weights) & (text_weights > 0)).all():
        raise SkipstreamError("weights must be one positive number for each text")
    indices = np.array(label_indices(labels), np.int64)
    counts = dict(zip(LABELS, np.bincount(indices, minlength=len(LABELS)).tolist(), strict=True))
    if min(counts.values()) < MIN_PER_LABEL:
        found = ", ".join(f"{count} {label}" for label, count in counts.items())
        raise SkipstreamError(
            f"training needs at least {MIN_PER_LABEL} tweets of each label, and has {found}"
        )
    options = _validated(options or TrainOptions(), texts)
    tokens = scan(pack(list(texts)))
    if WORD not in tokens.kinds:
        raise SkipstreamError("the training texts have no words in them")

    recipe = recipe_class(options.recipe)
    arrays = recipe.fit(tokens, indices, text_weights, options, progress or (lambda step, done: None))
    header = modelfile.Header(
        options=options,
        card=modelfile.Card(tweets=len(texts), label_counts=counts, credits=credits),
        stand_ins=_stand_ins(recipe(arrays, options), tokens),
    )
    return Model(modelfile.encode(header, {**arrays, "trained_on": np.unique(fingerprints(tokens))}))


def _validated(options: TrainOptions, texts: Sequence[str]) -> TrainOptions:
    if options.recipe not in RECIPES:
        raise SkipstreamError(f"the recipe {options.recipe!r} is not one of {', '.join(RECIPES)}")
    language = (language_of_tag(options.language) or options.language) or commonest_language(texts)
    try:
        return msgspec.convert(msgspec.structs.asdict(options) | {"language": language}, TrainOptions)
    except msgspec.ValidationError as error:
        raise SkipstreamError(f"bad training option: {error}") from error


def _stand_ins(recipe: Recipe, tokens: Tokens) -> dict[Label, str]:
    """The common words that are most surely negative and positive. A name is what is neutral."""
    places = np.flatnonzero(tokens.kinds == WORD)
    _, firsts, counts = np.unique(tokens.keys[places], return_index=True, return_counts=True)
    words = [tokens.term(places[firsts[rank]]) for rank in np.argsort(-counts, kind="stable")[:_COMMON_WORDS]]
    surest = softmax(recipe.logits(scan(pack(words))), np.ones(len(LABELS), np.float32)).argmax(axis=0)
    return {"negative": words[surest[NEGATIVE]], "neutral": "@name", "positive": words[surest[POSITIVE]]}
