"""Words as tweets use them. Enchant can judge a word but neither list words nor rank them."""

from functools import cache
from typing import NamedTuple

from .tables import DATA, read_rows

TABLE = "word-counts.tsv.xz"


class Usage(NamedTuple):
    uses: int
    capitalised: int
    """The share of uses that begin with a capital, in quarters: 4 is nearly always a name."""
    leaning: float
    """How far the posts with this word lean from the average post, by VADER's scores for their words."""


@cache
def read_word_counts() -> dict[str, Usage]:
    return {
        word: Usage(int(n), int(caps), float(leaning)) for word, n, caps, leaning in read_rows(DATA / TABLE)
    }
