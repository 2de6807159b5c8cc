from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.escaping import printable
from ...core.recipes.known import RECIPES
from .file_options import file_options
from .kafka_options import kafka_options
from .options import LANGUAGE, json_option, option

if TYPE_CHECKING:
    from ...core.files import FileOptions
    from ...core.training.gate import Comparison
    from ..kafka.connection import Connection

_FILE = click.Path(path_type=Path, allow_dash=True)


@click.command("retrain")
@click.argument("files", nargs=-1, type=_FILE)
@option("--test", type=_FILE, help="Compare on this labelled file.  [default: cross-validation]")
@option("--language", type=LANGUAGE, help="Whose model is retrained.  [default: that of the files, or en]")
@option("--recipe", type=click.Choice(list(RECIPES)), help="[default: the active model's, with its options]")
@option("--balanced", is_flag=True, help="Recipe default: treat the labels as equally common.")
@option("--force", is_flag=True, help="Publish whatever the comparison says.")
@json_option
@file_options
@kafka_options
def command(
    files: tuple[Path, ...],
    test: Path | None,
    language: str | None,
    recipe: str | None,
    balanced: bool,
    force: bool,
    as_json: bool,
    reading: "FileOptions",
    connection: "Connection",
) -> None:
    """Teach the active model labelled files and the feedback topic, and publish it if it is surely better.

    The exit status is 1 if the model is refused, and 0 if it is published or there is nothing new.
    """
    from ...core.files import read_examples
    from ..models.retrain import Request, retrain

    request = Request(
        language=language,
        files=read_examples(files, reading) if files else None,
        test=read_examples([test], reading) if test else None,
        recipe=recipe,
        force=force,
        balanced=balanced,
    )
    if model := retrain(connection, request, _say, _print_json if as_json else _print_table):
        _say(f"{model.version} is now active for {model.language}")


def _say(message: str) -> None:
    click.echo(printable(message), err=True)


def _print_json(comparison: "Comparison") -> None:
    import msgspec

    click.echo(msgspec.json.encode(comparison._asdict()))


def _print_table(comparison: "Comparison") -> None:
    if comparison.new:
        click.echo("model     tweets  accuracy  macro-F1     F1-PN    AvgRec")
    for name, scores in ("active", comparison.active), ("new", comparison.new):
        if scores:
            measures = scores.accuracy, scores.macro_f1, scores.f1_pn, scores.avg_recall
            click.echo(f"{name:<6}{scores.tweets:>10,}" + "".join(f"{value:>10.3f}" for value in measures))
