"""How the active model does on the user's own stream."""

from ...core.evaluation import Scores, measure
from ...core.teaching.examples import unseen
from ...core.teaching.gate import MIN_TWEETS
from ..kafka.connection import Connection
from ..models.registry import BUNDLED_LANGUAGE, Registry
from .examples import gather


def check_active(connection: Connection, language: str = BUNDLED_LANGUAGE) -> Scores | None:
    """Its scores on the random tweets that people have labelled and it has not learnt. None if too few."""
    random = [example for example in gather(connection, language, None, len) if example.random]
    active = Registry(connection).active_model(language) if len(random) >= MIN_TWEETS else None
    if active is None or len(fair := unseen(random, active)) < MIN_TWEETS:
        return None
    return measure([example.label for example in fair], active.predict([example.text for example in fair]))
