"""How the active model does on the user's own stream."""

from ...core.training.evaluation import Scores, measure
from ...core.training.examples import MIN_TWEETS, unseen
from ..kafka.connection import Connection
from .examples import gather
from .registry import BUNDLED_LANGUAGE, Registry


def check_active(connection: Connection, language: str = BUNDLED_LANGUAGE) -> Scores | None:
    """Its scores on the random tweets that people have labelled and it has not learnt. None if too few."""
    random = [example for example in gather(connection, language) if example.random]
    active = Registry(connection).active_model(language) if len(random) >= MIN_TWEETS else None
    if active is None or len(fair := unseen(random, active)) < MIN_TWEETS:
        return None
    return measure([example.label for example in fair], active.predict([example.text for example in fair]))
