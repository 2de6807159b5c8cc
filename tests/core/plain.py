"""The skipgram paper in plain Python, for the compiled path to be compared with."""

import html
import itertools
import re
import unicodedata
from collections import defaultdict

LINK = re.compile(r"https?:/[!-~]*|(?<![a-z0-9])www\.[a-z0-9][!-~]*", re.I | re.A)
HANDLE = re.compile(r"@\w+", re.A)
ENTITY = re.compile(r"&(amp|lt|gt|quot|#39);")
DECORATION = re.compile("[\ufe0f\u200d\U0001f3fb-\U0001f3ff]")

FRAGMENTS = [
    *"good GOOD bad not I so goood baaaaad ñandú NAÏVE".split(),
    *"cafe\u0301 straße ужасно 好 𠀀 𝐛𝐚𝐝 ｆｕｌｌ ﬁne".split(),
    *"1 2024 ٣ ! !!!!! ? , … ’ ' # $ ( & &amp; &lt; &#39; &no; /".split(),
    *"😀 😀😀😀😀 ❤️ 👍🏽 👩\u200d💻 @ @ann @B_2".split(),
    *[" http://t.co/Ab1 ", "https://x.org/a?b=1 ", " www.example.org ", "\n", "\t", "\0", "\xa0"],
    *[" "] * 25,
]


def generated_text(rng, most=30):
    return "".join(rng.choices(FRAGMENTS, k=rng.randrange(most)))


def kind(character):
    category = unicodedata.category(character)
    return (
        "emoji" if category == "So" else {"L": "L", "M": "L", "N": "N", "P": "P", "S": "P"}.get(category[0])
    )


def normalised(text):
    text = DECORATION.sub("", ENTITY.sub(lambda match: html.unescape(match[0]), text))
    text = unicodedata.normalize("NFKD", text).casefold().replace("’", "'")
    return re.sub(r"(.)\1{3,}", r"\1\1\1", text, flags=re.S)


def runs(text):
    for name, run in itertools.groupby(normalised(text), kind):
        if name:
            term = "".join(run)
            yield from term if name == "emoji" else [term]


def terms(text):
    """Sections 3.1 and 3.2."""
    found = []
    for index, stretch in enumerate(LINK.split(text)):
        found += ["URL"] * (index > 0)
        start = 0
        for handle in HANDLE.finditer(stretch):
            before = normalised(stretch[start : handle.start()])
            if not before or kind(before[-1]) not in ("L", "N"):
                found += [*runs(stretch[start : handle.start()]), "USERNAME"]
                start = handle.end()
        found += runs(stretch[start:])
    return found


def skipgrams(words, n, k):
    """Each occurrence, with equation 1."""
    for size in range(1, n + 1):
        for places in itertools.combinations(range(len(words)), size):
            skipped = places[-1] - places[0] + 1 - size
            if skipped <= k:
                yield tuple(words[place] for place in places), 1 / (skipped + 1)


def lexicon(texts, labels, n, k):
    """Equations 2, 3 and 4."""
    seen = defaultdict(lambda: {"negative": [], "neutral": [], "positive": []})
    for text, label in zip(texts, labels, strict=True):
        for skipgram, skip in skipgrams(terms(text), n, k):
            seen[skipgram][label].append(skip)
    return {
        skipgram: [
            sum(skips) / sum(map(len, by_label.values())) * (1 - 1 / (len(skips) + 1))
            for skips in by_label.values()
        ]
        for skipgram, by_label in seen.items()
    }


def weights(text, scores, n, k):
    """Equation 5."""
    found = [
        (scores[skipgram], skip) for skipgram, skip in skipgrams(terms(text), n, k) if skipgram in scores
    ]
    return [sum(row[polarity] * skip for row, skip in found) for polarity in range(3)]
