"""Which of a tweet's words the page marks."""

from collections.abc import Sequence

from ..model import Model
from ..model.toward import toward_pushes
from ..search.query import AnyOf
from ..search.watchlist import Topic

_SHOWN = 4
_LEAST_PUSH = 0.1  # in log-odds
_LONGEST = 1_000  # characters


def moving_words(
    model: Model, texts: Sequence[str], topics: Sequence[Topic | None]
) -> list[dict[str, float]]:
    """The first few words that moved each text's label toward its topic, or with None its tone.

    >>> from skipstream.core import load_model
    >>> [max(words, key=words.get) for words in moving_words(load_model(), ["The soup was lovely!"], [None])]
    ['lovely!']
    """
    queries = [topic.parsed() if topic else AnyOf(()) for topic in topics]
    explained = toward_pushes(model, [text if len(text) <= _LONGEST else "" for text in texts], queries)
    return [_strong(pushes[:_SHOWN]) for pushes in explained]


def _strong(pushes: list[tuple[str, float]]) -> dict[str, float]:
    least = max([_LEAST_PUSH, *(abs(push) / 4 for _, push in pushes)])
    return {word: round(push, 2) for word, push in pushes if abs(push) >= least}
