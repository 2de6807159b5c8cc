"""Words as tweets use them. Enchant can judge a word but neither list words nor rank them."""

import math
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .opinions import read_valences
from .tables import DATA, read_rows, write_rows

TABLE = "word-counts.tsv.xz"
_WORD = re.compile(r"(?<![\w@#&/'])[A-Za-z]{1,24}(?:'[A-Za-z]{1,2})?(?![\w/])")
_PRIOR_USES = 30  # a rare word's leaning is drawn toward nothing
_LEANING_SCALE = 6  # from polarities of posts to VADER's scale for words
# Posts that name these groups are often hostile, which must not make the names negative.
_GROUPS = re.compile(
    "(african|american|arab|asian|atheist|black|catholic|chinese|christian|female|feminist|gay|girl|hispanic"
    "|immigrant|indian|islam|jew|jewish|latino|lesbian|male|man|men|mexican|migrant|muslim|queer|refugee"
    "|trans|transgender|white|woman|women)'?s?"
)


class Usage(NamedTuple):
    uses: int
    capitalised: int
    """The share of uses that begin with a capital, in quarters: 4 is nearly always a name."""
    leaning: float
    """How far the posts with this word lean from the average post, by VADER's scores for their words."""


def build_word_counts(source: Path, folder: Path) -> None:
    valences = read_valences()
    uses: Counter[str] = Counter()
    capitalised: Counter[str] = Counter()
    polarities: defaultdict[str, float] = defaultdict(float)
    for *_, post in read_rows(source):
        written = _WORD.findall(post.replace("’", "'"))
        words = [word.lower() for word in written]
        uses.update(words)
        capitalised.update(word.lower() for word in written if word[0].isupper())
        valence = sum(valences.get(word, 0) for word in words)
        for word in words:
            polarities[word] += valence / math.sqrt(valence**2 + 15)
    average = sum(polarities.values()) / max(uses.total(), 1)

    def usage(word: str) -> Usage:
        quarters = round(4 * capitalised[word] / uses[word])
        leaning = _LEANING_SCALE * (polarities[word] - average * uses[word]) / (uses[word] + _PRIOR_USES)
        is_name = quarters >= 3 or _GROUPS.fullmatch(word)
        return Usage(uses[word], quarters, 0.0 if is_name else round(leaning, 2))

    write_rows(folder / TABLE, ((word, *usage(word)) for word, count in uses.items() if count >= 3))


@cache
def read_word_counts() -> dict[str, Usage]:
    return {
        word: Usage(int(n), int(caps), float(leaning)) for word, n, caps, leaning in read_rows(DATA / TABLE)
    }
