"""Whether labels contradict a model wholesale, as from swapped keys or a wrong `--labels`.

Cross-validation cannot tell, since a model learns swapped labels as well as right ones. Nor can accuracy,
which is also low in a domain with other shares. So each way of renaming the labels is fitted to the model's
log-odds, with free shares, and the likelihoods are compared.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from ..labels import LABELS, label_indices
from ..model import Model
from ..recipes.residual import fit_scales
from .examples import MIN_TWEETS, Example, examples_of, probabilities_of, without
from .unseen import are_mistakes

# Gains in log-likelihood: over a model that knows nothing of the labels, and over the labels as they stand.
_INFORMATIVE, _BETTER = 5, 1
_ENOUGH = 3000  # examples
_NEVER = -1e4  # a logit


def contradiction(
    active: Model, new: Model, taught: list[Example], test: list[Example], stream: Sequence[str]
) -> str | None:
    """Why these labels must not replace the active model. Each source is judged alone, so none hides another.

    Only the command line has files, so only their advice names its options.
    """
    feedback = [each for each in taught if each.is_feedback]
    for name, examples in ("files'", without(taught, feedback)), ("test file's", test):
        if swap := find_swap(active, examples):
            return f"the {name} labels seem swapped: {swap}. Check --labels, or give --force"
    random = [each for each in feedback if each.random]
    if test or len(random) >= MIN_TWEETS or random == feedback:
        swap = find_swap(active, random)
    elif stream:
        # Picked tweets contradict the active model by design, so they are judged by what they taught.
        swap = find_swap(active, examples_of(stream, new.predict(stream).tolist()))
        return swap and f"the new model would contradict the active one: {swap}. Label random tweets too"
    elif are_mistakes(
        np.take(LABELS, probabilities_of(active, feedback).argmax(axis=1))
        != [each.label for each in feedback]
    ):
        return "corrections alone cannot show that the new model is better: label random tweets too"
    else:
        swap = find_swap(active, feedback)
    return swap and f"the new labels seem swapped: {swap}. Check which key gives which label"


def find_swap(model: Model, examples: list[Example]) -> str | None:
    """Which labels seem to stand for others, in words. The examples must not be picked for its mistakes."""
    examples = examples[:: len(examples) // _ENOUGH + 1]
    labels = np.array(label_indices(example.label for example in examples), np.int64)
    meanings = _likeliest_meanings(np.log(probabilities_of(model, examples) + 1e-3), labels)
    changes = [
        f"tweets labelled {LABELS[label]} look {LABELS[meaning]}"
        for label, meaning in enumerate(meanings)
        if label != meaning
    ]
    return ", and ".join(changes) or None


def _likeliest_meanings(logits: np.ndarray, labels: np.ndarray) -> tuple[int, ...]:
    """For each label, the model's label that it stands for: itself, unless another is clearly likelier."""
    used = np.unique(labels)
    mask = _NEVER * ~np.isin(range(len(LABELS)), used)

    def loss(logits: np.ndarray) -> float:
        return fit_scales([logits], mask, labels, np.ones(len(labels)), [0.1]).loss

    orders = [order for order in permutations(range(len(LABELS))) if set(np.take(order, used)) == set(used)]
    gains = loss(0 * logits) - np.array([loss(logits[:, order]) for order in orders])
    return orders[gains.argmax() if gains.max() > max(gains[0] + _BETTER, _INFORMATIVE) else 0]
