"""The words behind an alert, from a sample of the window's tweets and a sample of calmer ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from math import log

from .events import Alert, Example

TERMS, EXAMPLES = 6, 3
_LINK = re.compile(r"https?://\S+")
_WORD = re.compile(r"[#@$]?[^\W\d_]\w+(?:'\w+)?")
# Small samples are noisy enough to single out a common word now and then.
_COMMON = """
    about after again all also am an and any are as at be because been before being but by can could did do
    does for from get got had has have he her here him his how i'm i've if in into is it it's its just me more
    my now of on one or our out rt she so some than that that's the their them then there they this to too up
    us was we were what when where which while who why will with would you you're your"""


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(_LINK.sub(" ", text).casefold().replace("’", "'")))


def explain(alert: Alert, sample: list[Example], calm: Collection[Example], watched: Iterable[str]) -> None:
    """Give the alert the words that gained most, and the tweets that have most of them."""
    ignored = set(_COMMON.split()) | {
        mark + word for word in words_of(" ".join(watched)) for mark in ("", "#", "@")
    }
    words = [words_of(example.text) - ignored for example in sample]
    copies = Counter(example.text for example in sample)
    now: dict[str, float] = defaultdict(float)
    for example, own in zip(sample, words, strict=True):
        for word in own:  # n copies count as √n, so that what many say outweighs one retweet's every word
            now[word] += copies[example.text] ** -0.5
    before = Counter(word for example in calm for word in words_of(example.text))

    def gain(word: str) -> float:
        """The word's part of the Kullback-Leibler divergence between the samples."""
        share = now[word] / len(sample)
        return share * log(share * (len(calm) + len(sample)) / (before[word] + 1))

    gained = [word for word, count in now.items() if count > 1 and gain(word) > 0]
    alert.terms = sorted(gained, key=lambda word: (-gain(word), word))[:TERMS]
    ranked = sorted(zip(sample, words, strict=True), key=lambda pair: -len(pair[1].intersection(alert.terms)))
    alert.examples = list({example.text: example for example, _ in ranked}.values())[:EXAMPLES]
