from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import reproduce_stem
from .file_options import file_options
from .options import option

if TYPE_CHECKING:
    from ...core.files import FileOptions

_PAIR: dict[str, Any] = {"nargs": 2, "type": click.Path(path_type=Path), "metavar": "TRAIN TEST"}


@click.group("reproduce")
def command() -> None:
    """Repeat a paper's experiments, beside its own figures."""


@command.command()
@option("--semeval", help="SemEval's 2013train and 2013test.", **_PAIR)
@option("--tass", help="TASS's general training set and a test set.", **_PAIR)
@file_options
def skipgram(
    semeval: tuple[Path, Path] | None, tass: tuple[Path, Path] | None, reading: "FileOptions"
) -> None:
    """The skipgram paper's Table 4, as macro-F1.

    Each cell has the paper's method, and in brackets the defaults of recipe skipgram.
    """
    from ...core.files import read_examples
    from ...core.reproduce import Split, table_4

    if not semeval and not tass:
        raise click.UsageError("give --semeval TRAIN TEST, --tass TRAIN TEST or both")
    splits = [
        Split(*(read_examples([file], reading) for file in pair)) if pair else None
        for pair in (semeval, tass)
    ]
    for line in table_4(*splits):
        click.echo(line)


command.add_command(reproduce_stem.command, "stem")
