"""Words as tweets use them. Enchant can judge a word but neither list words nor rank them."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .tables import DATA, read_rows, write_rows

TABLE = "word-counts.tsv.xz"
_WORD = re.compile(r"(?<![\w@#&/'])[A-Za-z]{1,24}(?:'[A-Za-z]{1,2})?(?![\w/])")


class Usage(NamedTuple):
    uses: int
    capitalised: int
    """The share of uses that begin with a capital, in quarters: 4 is nearly always a name."""


def build_word_counts(source: Path, folder: Path) -> None:
    texts = (columns[-1] for columns in read_rows(source))
    written = Counter(word for text in texts for word in _WORD.findall(text.replace("’", "'")))
    uses: Counter[str] = Counter()
    capitalised: Counter[str] = Counter()
    for word, count in written.items():
        uses[word.lower()] += count
        capitalised[word.lower()] += count * word[0].isupper()
    rows = ((word, n, round(4 * capitalised[word] / n)) for word, n in uses.items() if n >= 3)
    write_rows(folder / TABLE, rows)


@cache
def read_word_counts() -> dict[str, Usage]:
    return {word: Usage(int(uses), int(capitalised)) for word, uses, capitalised in read_rows(DATA / TABLE)}
