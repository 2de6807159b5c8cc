import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.escaping import printable
from .file_options import file_options
from .kafka_options import kafka_options
from .options import LANGUAGE, option

if TYPE_CHECKING:
    from ...core.files import FileOptions
    from ..kafka.connection import Connection


@click.command("label")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Where the labels of FILES go.  [default: tweets.labels.jsonl, for tweets.csv]",
)
@option("--language", type=LANGUAGE, help="Only the tweets of this language.  [default: all]")
@option(
    "--watch",
    type=click.Path(path_type=Path),
    help="A watch list (TOML): asks about each topic of a tweet in FILES.",
)
@file_options
@kafka_options
def command(
    files: tuple[Path, ...],
    out: Path | None,
    language: str | None,
    watch: Path | None,
    reading: "FileOptions",
    connection: "Connection",
) -> None:
    """Label tweets with one key each: those of FILES, or else the workers' review queue.

    Each answer is saved at once, in a file for `train` or in the feedback topic for `retrain`, and the next
    run goes on from there. The model's guess is not shown, so that it cannot sway you.
    """
    from ...core.search.watchlist import read_watch_list
    from ...core.training.asking import KEYS, ask

    if Path("-") in files:
        raise click.UsageError("standard input is for the keys: name a file")
    if files:
        from ...core.training.label_file import labelling_files, usual_output

        watch_list = read_watch_list(watch) if watch else None
        sitting = labelling_files(files, out or usual_output(files[0]), reading, language, watch_list)
    elif out or watch:
        raise click.UsageError(f"{'--out' if out else '--watch'} is for the labels of a FILE")
    else:
        from ..models.feedback import labelling_reviews

        sitting = labelling_reviews(connection, language)
    with sitting as questions:
        if not questions.total:
            waiting_in = ", ".join(map(str, files)) or connection.topic("review")
            click.echo(printable(f"No tweet is waiting in {waiting_in}"), err=True)
            return

        def show(place: int, text: str) -> None:
            click.echo(f"\n[{place + 1:,} of {questions.total:,}]  {KEYS}", err=True)
            click.secho(printable(text), bold=True, err=True)
            if topic := questions.topic(place):
                click.secho(f"How does the writer feel about {printable(topic)}?", fg="cyan", err=True)

        labelled = ask(questions, _keys(), show, lambda answer: click.echo(f"  {answer}", err=True))
    click.echo(f"\nWrote {labelled:,} labels to {printable(questions.saved_in)}", err=True)


def _keys() -> Iterator[str]:
    """Key presses, until Ctrl-C or Ctrl-D; or the characters of a piped standard input."""
    try:
        while typed := click.getchar() if sys.stdin.isatty() else sys.stdin.read(1):
            if not typed.startswith("\x1b"):  # an arrow or function key, whose code has digits and letters
                yield from typed.lower()
    except (KeyboardInterrupt, EOFError):
        return
