"""Eight days of model-written posts, with an outage on the sixth."""

import csv
import random
from collections import defaultdict
from datetime import UTC, datetime

from skipstream.streams.demo.story import DATA, POSTS

WATCH = DATA / "story.toml"
START = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())
OUTAGE = START + 5 * 86_400 + 14 * 3_600
HOSTILE = [
    'Zephyrnet is awful </script><script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">',
    '=HYPERLINK("http://127.0.0.1:1") Zephyrnet is awful',
]


def scenes():
    posts = defaultdict(list)
    for line in POSTS.read_text(encoding="utf-8").splitlines()[1:]:
        scene, text = line.split("\t")
        posts[scene].append(text)
    return posts


def week(hourly=60, start=START):
    """Pairs of a Unix time and a text, in order."""
    chance, posts, tweets = random.Random(0), scenes(), []
    for hour in range(8 * 24):
        time = START + 3_600 * hour
        texts = chance.choices(posts["everyday"], k=round(hourly * chance.uniform(0.85, 1.15)))
        if OUTAGE <= time < OUTAGE + 3 * 3_600:
            texts += chance.choices(posts["outage"], k=2 * hourly)
        tweets += [(time - START + start + chance.randrange(3_600), text) for text in texts]
    return sorted(tweets) + [(start + 8 * 86_400 - 1, text) for text in HOSTILE]


def write_csv(path, tweets):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = (
            (number, datetime.fromtimestamp(time, UTC).isoformat(), text)
            for number, (time, text) in enumerate(tweets)
        )
        csv.writer(file).writerows([("id", "created_at", "text"), *rows])
    return path
