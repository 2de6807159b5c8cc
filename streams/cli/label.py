import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ...core.inert import printable
from .kafka_options import kafka_options
from .options import option

if TYPE_CHECKING:
    from ...core.labels import Label
    from ..kafka.connection import Connection

_ANSWERS: dict[str, "Label | None"] = {"1": "negative", "2": "neutral", "3": "positive", "s": None}
_BACK, _QUIT = "b", "q"
_KEYS = "1 negative   2 neutral   3 positive   s skip   b back   q quit"


@click.command("label")
@option("--language", help="Only the tweets of this language.  [default: all]")
@kafka_options
def command(language: str | None, connection: "Connection") -> None:
    """Label the tweets that the workers are least sure of, with one key each.

    Each answer goes to the feedback topic at once, for `retrain`. The model's guess is not shown,
    so that it cannot sway you.
    """
    from ..review.feedback import answering, open_questions

    questions = open_questions(connection, language)
    if not questions:
        click.echo(f"No tweet is waiting in {connection.topic('review')}", err=True)
        return
    answers: dict[int, Label | None] = {}
    place, keys = 0, _keys()
    with answering(connection) as answer:
        while place < len(questions):
            click.echo(f"\n[{place + 1:,} of {len(questions):,}]  {_KEYS}", err=True)
            click.secho(printable(questions[place].text), bold=True, err=True)
            key = next((key for key in keys if key in (*_ANSWERS, _BACK, _QUIT)), _QUIT)
            if key == _QUIT:
                break
            if key == _BACK:
                place = max(place - 1, 0)
                continue
            answers[place] = _ANSWERS[key]
            answer(questions[place], answers[place])
            click.echo(f"  {answers[place] or 'skipped'}", err=True)
            place += 1
    labelled = sum(map(bool, answers.values()))
    click.echo(f"\nWrote {labelled:,} labels to {connection.topic('feedback')}", err=True)


def _keys() -> Iterator[str]:
    """Key presses, until Ctrl-C or Ctrl-D; or the characters of a piped standard input."""
    try:
        while typed := click.getchar() if sys.stdin.isatty() else sys.stdin.read(1):
            if not typed.startswith("\x1b"):  # an arrow or function key, whose code has digits and letters
                yield from typed.lower()
    except (KeyboardInterrupt, EOFError):
        return
