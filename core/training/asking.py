"""Labelling with one key a tweet, wherever the tweets come from."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..labels import Label

ANSWERS: dict[str, Label | None] = {"1": "negative", "2": "neutral", "3": "positive", "s": None}
BACK, QUIT = "b", "q"
KEYS = "1 negative   2 neutral   3 positive   s skip   b back   q quit"

Subject = tuple[int, str | None]  # what a label is about: a text's key, and a topic or None for the tone


class Questions(NamedTuple):
    total: int
    text: Callable[[int], str | None]  # None for a post that is no longer to be asked about
    topic: Callable[[int], str | None]  # that the question is about, or None for the tone
    answer: Callable[[int, Label | None], None]  # it returns once the answer is saved
    saved_in: str


def ask(
    questions: Questions,
    keys: Iterator[str],
    show: Callable[[int, str], object],
    echo: Callable[[str], object],
) -> int:
    """Show each text and take a key for it, until the texts or the keys end. Returns how many got a label."""
    answers: dict[int, Label | None] = {}
    place, step = 0, 1
    while place < questions.total:
        if (text := questions.text(place)) is not None:
            show(place, text)
            key = next((key for key in keys if key in (*ANSWERS, BACK, QUIT)), QUIT)
            if key == QUIT:
                break
            step = -1 if key == BACK else 1
            if key != BACK:
                answers[place] = ANSWERS[key]
                questions.answer(place, answers[place])
                echo(answers[place] or "skipped")
        place, step = (0, 1) if place + step < 0 else (place + step, step)
    return sum(map(bool, answers.values()))
