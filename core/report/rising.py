"""What is rising: hashtags and phrases whose share of all tweets has grown, and that no topic watches."""

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..batch import batch_of
from ..search.copies import are_canned, are_original
from ..search.subjects import Occurrences, Subjects
from ..search.themes import any_of
from ..search.topics import TopicMatcher
from ..search.watchlist import WatchList
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import Tokens
from ..trends.hashtags import find_hashtags
from ..tweet import Tweet
from . import figures, tweets
from .store import Store

LISTED = 8
_SAMPLE = 4_000  # tweets of each stretch of time
_BY_ONE_AUTHOR = 2  # tweets that count in a stretch
_LEAST_TWEETS, _LEAST_GROWTH = 8, 3
_LEAST_G = 24  # a steady phrase passes about once in two million tries
_FADED = 0.6  # a share that is below this much of the stretch before is past its peak
_CANDIDATES = 60  # of each kind
_SAME_STORY = 0.5


class Rise(NamedTuple):
    texts: set[int]  # in the latest stretch
    stretch: int  # the one against which it has grown most surely
    before: float  # its share then
    phrase: str = ""
    query: str = ""


def find_rising(store: Store, start: int, end: int, watch_list: WatchList) -> dict[str, Any]:
    """The last quarter of the period, against its middle half, its first quarter and the period before.

    `read` tweets were looked at, of the `total` in those stretches.
    """
    first, last = figures.span(store) or (0, 0)
    start, end = max(start, first), min(end, last)
    quarter = (end - start) // 4
    if quarter <= 0:
        return {"phrases": [], "since": end, "until": end, "read": 0, "total": 0}
    edges = [max(first, 2 * start - end), start, start + quarter, end - quarter, end]
    selections = (tweets.Selection(start=low, end=high) for low, high in pairwise(edges))
    samples = [tweets.sample(store, tweets.evened(store, each), _SAMPLE) for each in selections]
    rises, size = rising_in(samples, watch_list)
    phrases = [
        {
            "phrase": rise.phrase,
            "query": rise.query,
            "share": len(rise.texts) / size,
            "before": rise.before,
            "before_from": edges[rise.stretch],
            "before_to": edges[rise.stretch + 1],
        }
        for rise in rises
    ]
    total = int(figures.series(store, [edges[0], end], "all")["all"][0][:3].sum())
    return {
        "phrases": phrases,
        "since": edges[-2],
        "until": end,
        "read": sum(map(len, samples)),
        "total": total,
    }


def rising_in(samples: list[pa.Table], watch_list: WatchList) -> tuple[list[Rise], int]:
    """What has risen in the last sample, the commonest first, and how many of that sample's tweets count."""
    posts = pa.concat_tables(samples)
    tokens = scan(pack(posts["text"].to_pylist()), for_matching=True)
    counted = np.concatenate(list(map(_are_voices, samples))) & ~are_canned(tokens)
    numbers = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    stretches = [counted & (numbers == number) for number in range(len(samples))]
    matcher = TopicMatcher(watch_list)
    # What rises with a watched topic is that topic's story, which its alerts tell.
    topics = Occurrences(*matcher.find(tokens, posts), len(watch_list.names))
    told = [rise.texts for rise in _rises(topics, stretches).values()]
    found = []
    for rise in _candidates(tokens, counted, stretches):
        if all(len(rise.texts & earlier) < _SAME_STORY * len(rise.texts) for earlier in told):
            told.append(rise.texts)
            alone = batch_of([Tweet("1", rise.phrase)])
            if not len(matcher.find(scan(pack([rise.phrase]), for_matching=True), alone)[0]):
                found.append(rise)
    return sorted(found[:LISTED], key=lambda rise: -len(rise.texts)), int(stretches[-1].sum())


def _are_voices(posts: pa.Table) -> np.ndarray:
    """Copies of one text count once, and only a few of one account's tweets count."""
    counted = are_original(scan(pack(posts["text"].to_pylist()), for_matching=True))
    written = Counter[str]()
    for row, names in enumerate(
        zip(posts["author_id"].to_pylist(), posts["author"].to_pylist(), strict=True)
    ):
        if counted[row] and (author := names[0] or names[1]):
            written[author] += 1
            counted[row] = written[author] <= _BY_ONE_AUTHOR
    return counted


def _candidates(tokens: Tokens, counted: np.ndarray, stretches: list[np.ndarray]) -> list[Rise]:
    """The best first. A hashtag or a pair names a story better than a slightly commoner word."""
    rows, tags = find_hashtags(tokens)
    names, numbers = np.unique(np.array(tags, object), return_inverse=True)
    weighed = [
        (2.0, rise._replace(phrase=f"#{names[number]}", query=f"#{names[number]}"))
        for number, rise in _rises(Occurrences(rows, numbers, len(names)), stretches).items()
    ]
    subjects = Subjects(tokens, counted, ())
    for number, rise in _rises(subjects, stretches).items():
        spellings = subjects.spellings(number, stretches[-1])
        weighed.append(
            (1.6 if " " in spellings[0] else 1, rise._replace(phrase=spellings[0], query=any_of(spellings)))
        )
    return [rise for _, rise in sorted(weighed, key=lambda pair: -pair[0] * len(pair[1].texts))]


def _rises(things: Occurrences, stretches: list[np.ndarray]) -> dict[int, Rise]:
    """The things that have risen, by Dunning's G test of their counts in two stretches."""
    sizes = np.array([[stretch.sum()] for stretch in stretches]).clip(1e-9)
    counts = np.array([things.counts(stretch) for stretch in stretches])
    now, then, shares = counts[-1], counts[:-1], counts / sizes
    pooled = (now + then) / (sizes[-1] + sizes[:-1]) + 1e-12
    g = 2 * (now * np.log(shares[-1] / pooled + 1e-12) + then * np.log(shares[:-1] / pooled + 1e-12))
    g *= (
        (shares[-1] >= _LEAST_GROWTH * shares[:-1])
        & (shares[-1] >= _FADED * shares[-2])
        & (now >= _LEAST_TWEETS)
    )
    risen = np.flatnonzero(g.max(axis=0) >= _LEAST_G)
    against = g.argmax(axis=0).tolist()
    return {
        number: Rise(
            things.texts(number, stretches[-1]), against[number], float(shares[against[number], number])
        )
        for number in risen[np.argsort(-now[risen], kind="stable")][:_CANDIDATES].tolist()
    }
