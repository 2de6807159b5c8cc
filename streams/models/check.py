"""How a model does on the user's own stream."""

from collections.abc import Mapping

from ...core.language import language_of_tag
from ...core.model import Model
from ...core.training.asking import Subject
from ...core.training.evaluation import Scores, measure
from ...core.training.examples import MIN_TWEETS, Example, unseen
from ..schemas import Feedback
from .registry import BUNDLED_LANGUAGE


def check(model: Model, feedback: Mapping[Subject, Feedback]) -> Scores | None:
    """Its scores on labelled random posts of all traffic, less those that it learnt. None if too few."""
    random = [
        Example(key, each.text, each.label)
        for (key, topic), each in feedback.items()
        if each.label and each.random and not topic
        if model.language == (language_of_tag(each.lang) or each.lang or BUNDLED_LANGUAGE)
    ]
    if len(fair := unseen(random, model)) < MIN_TWEETS:
        return None
    return measure([example.label for example in fair], model.predict([example.text for example in fair]))
