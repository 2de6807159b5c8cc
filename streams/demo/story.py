"""The demo's own stream: everyday posts about five made-up names, one of which has an outage.

A model wrote the posts for this project. Nothing is trained or scored on them.
"""

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ...core.tweet import Tweet

DATA = Path(__file__).parent
POSTS = DATA / "model-written-posts.tsv"
RATE = 400  # tweets a second, on an ordinary day
_TICKS = 20  # batches a second
_PERIOD_SECONDS, _ONCE_SECONDS = 120, 24
# Each scene's first second, its end, and its extra posts a second.
_SCENES = {"outage": (14, 32, 220), "recovery": (32, 40, 40), "goal": (70, 78, 260)}


def story(once: bool) -> Iterator[list[Tweet]]:
    """A batch for each tick. With `once`, it ends soon after the outage is noticed."""
    posts = defaultdict(list)
    for line in POSTS.read_text(encoding="utf-8").splitlines()[1:]:
        scene, text = line.split("\t")
        posts[scene].append(text)
    choose, ids = random.Random(0), itertools.count(1)
    for tick in range(_ONCE_SECONDS * _TICKS) if once else itertools.count():
        second = tick / _TICKS % _PERIOD_SECONDS
        texts = choose.choices(posts["everyday"], k=round(choose.gauss(RATE / _TICKS, 3)))
        for scene, (start, end, rate) in _SCENES.items():
            if start <= second < end:
                texts += choose.choices(posts[scene], k=rate // _TICKS)
        choose.shuffle(texts)
        # So many copies of so few texts would be a flood, if they were not retweets.
        yield [Tweet(str(next(ids)), text, "en", retweet=True) for text in texts]


def in_real_time(ticks: Iterator[list[Tweet]]) -> Iterator[list[Tweet]]:
    start = time.monotonic()
    for number, tweets in enumerate(ticks):
        time.sleep(max(0, start + number / _TICKS - time.monotonic()))
        yield tweets
