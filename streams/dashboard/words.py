"""Which of a tweet's own words moved its label."""

from collections import Counter, defaultdict

from ...core.model import Explanation, Model
from ...core.text.batch import pack
from ...core.text.scanner import scan

_SHOWN = 4
_LEAST_PUSH = 0.1  # in log-odds
_LONGEST = 1_000  # characters: the time to explain a text grows with the square of its length


def moving_words(model: Model, text: str) -> dict[str, float]:
    """The strongest few, as they are written, each with its push toward the label."""
    return pushes_by_word(model.explain(text), text) if len(text) <= _LONGEST else {}


def pushes_by_word(explanation: Explanation, text: str) -> dict[str, float]:
    """A skipgram's push is shared out among its words."""
    by_term: dict[str, float] = defaultdict(float)
    for phrase, push in explanation.contributions:
        for term in (terms := phrase.split()):
            by_term[term] += push / len(terms)
    uses = Counter(text.split())
    words = list(uses)
    tokens = scan(pack(words))
    own = [{*terms, "".join(terms)} for terms in map(tokens.terms, range(len(words)))]
    sharing = Counter(term for terms in own for term in terms)
    pushes = [
        sum(by_term[term] / sharing[term] for term in terms) / uses[word]
        for word, terms in zip(words, own, strict=True)
    ]
    strongest = sorted(zip(words, pushes, strict=True), key=lambda pair: -abs(pair[1]))[:_SHOWN]
    least = max([_LEAST_PUSH, *(abs(push) / 4 for _, push in strongest)])
    return {word: round(push, 2) for word, push in strongest if abs(push) >= least}
