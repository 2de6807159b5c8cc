"""What the network for topics is taught: written posts, a grammar, and public sets."""

import random
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...lexicons.stem.tables import read_lines
from ..errors import SkipstreamError
from ..files import FileOptions, read_examples
from ..labels import LABELS, label_indices
from ..text.mentions import PLACEHOLDER
from ..training.examples import masked_texts
from .teaching_set import read_grammar, read_posts

_SLOT = re.compile(r"(@?)\[([-0+])]")
_SIGNS = "-0+"
_BEFORE_A_THING = re.compile(r"^(?:the|this|my|our|their|your) |(?<= )(?:this|their|your) ", re.IGNORECASE)
QUIETLY = FileOptions(report=lambda _: None)
_TUNING_SHARE = 10  # one written post in so many
_NAMELESS = {"report": ("products", "travel-and-food"), "life": ("life-and-health",)}
# What the grammar gives to an epoch: a symbol, the kind of its posts, and how many.
_DRAWN = (("toward", "grammar", 16_000), ("toward-plain", "plain", 4_000), ("toward-owned", "plain", 4_000))
_PLAIN_KINDS = ("plain", "plain_neutral", "sarcasm")


class Written(NamedTuple):
    """A model-written post. `[+]`, `[0]` and `[-]` stand for names, by the label toward each."""

    kind: str
    text: str

    @property
    def is_for_tuning(self) -> bool:
        return zlib.crc32(self.text.encode()) % _TUNING_SHARE == 0

    @property
    def signs(self) -> list[str]:
        return [sign for _, sign in _SLOT.findall(self.text)]

    @property
    def is_plain(self) -> bool:
        return self.kind in _PLAIN_KINDS and len(set(self.signs)) == 1


class Pair(NamedTuple):
    """A text, a topic that it names, and the label toward that."""

    text: str
    topic: str
    label: int
    kind: str = ""
    is_plain: float = np.nan  # whether the text is about the topic alone, where that is known


def read_written(path: Path) -> list[Written]:
    return [Written(*line.split("\t")) for line in read_lines(path) if line]


def named(posts: Iterable[Written], names: list[str], choose: random.Random) -> list[Pair]:
    """A pair for each slot of each post, which gets one of the names."""
    pairs = []
    for post in posts:
        parts, topics = _SLOT.split(post.text), []
        for handle, name in zip(parts[1::3], choose.sample(names, len(parts) // 3), strict=True):
            name = name.lower() if choose.random() < 0.15 else name
            topics.append("@" + re.sub(r"\W", "", name) if handle or choose.random() < 0.06 else name)
        text = "".join(before + topic for before, topic in zip(parts[::3], [*topics, ""], strict=True))
        labels = map(_SIGNS.index, parts[2::3])
        pairs += [Pair(text, *own, post.kind, post.is_plain) for own in zip(topics, labels, strict=True)]
    return pairs


class Composer:
    """Draws posts from the grammar, which joins written ones too."""

    def __init__(self, folder: Path, posts: list[Written]) -> None:
        self._grammar = read_grammar(folder.parent, [], folder / "grammar.txt")
        for symbol, names in _NAMELESS.items():
            for label, _, text in read_posts(*(folder.parent / "posts" / f"{name}.tsv" for name in names)):
                sign = _SIGNS[LABELS.index(label)]
                self._grammar.add(symbol + sign, [text])
                if symbol == "report" and (found := _BEFORE_A_THING.search(text)):
                    self._grammar.add(
                        f"owned{sign}", [f"{text[: found.end()]}[{sign}] {text[found.end() :]}"]
                    )
        alone = [post for post in posts if post.is_plain and len(post.signs) == 1 and len(post.text) < 90]
        for sign in _SIGNS:
            self._grammar.add(f"T{sign}", [f"[{sign}]"])
            self._grammar.add(f"alone{sign}", [post.text for post in alone if post.signs == [sign]])

    def draw(self) -> list[Written]:
        return [
            Written(kind, text)
            for symbol, kind, count in _DRAWN
            for text in self._grammar.draw(symbol, count)
        ]


def read_public(paths: Iterable[Path]) -> list[Pair]:
    """Rows of id, topic, label and text. A text that has several labels is not plain."""
    examples, labels = read_examples(paths, QUIETLY), dict[str, set[int]]()
    if not examples.topics:
        raise SkipstreamError("the public sets must name each label's topic")
    pairs = list(map(Pair, examples.texts, examples.topics, label_indices(examples.labels)))
    for pair in pairs:
        labels.setdefault(pair.text, set()).add(pair.label)
    return [pair._replace(is_plain=0) if len(labels[pair.text]) > 1 else pair for pair in pairs]


def with_masks(pairs: list[Pair]) -> list[Pair]:
    """Those whose texts name their topics, with the placeholder in place of the name."""
    nameless = masked_texts([pair.text for pair in pairs], [pair.topic for pair in pairs])
    return [pairs[row]._replace(text=text, topic=PLACEHOLDER) for row, text in nameless.items()]
