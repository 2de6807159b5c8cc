from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.output.destination import check_destination
from .file_options import file_options
from .options import option

if TYPE_CHECKING:
    from ...core.files import FileOptions

_PATH = click.Path(path_type=Path)
_PAIR: dict[str, Any] = {"nargs": 2, "type": _PATH, "metavar": "TRAIN TEST"}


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
    from ...core.training.reproduce import Split, table_4

    if not semeval and not tass:
        raise click.UsageError("give --semeval TRAIN TEST, --tass TRAIN TEST or both")
    splits = [
        Split(*(read_examples([file], reading) for file in pair)) if pair else None
        for pair in (semeval, tass)
    ]
    _print_table(table_4(*splits))


@command.command()
@click.argument("train", type=_PATH)
@click.argument("test", type=_PATH)
@option("--seeds", type=click.IntRange(1, 100), default=5, help="Runs of each experiment.")
@option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw Figure 1 in this file.")
@file_options
def stem(train: Path, test: Path, seeds: int, plot: Path | None, reading: "FileOptions") -> None:
    """SteM's Tables 4 and 5 and Figure 1.

    The paper has SemEval's 2016train as TRAIN and 2016dev as TEST.
    """
    from ...core.files import read_examples
    from ...core.stem.reproduce import plotter, reproduce

    if plot:
        check_destination(plot, [train, test])
    draw = plotter(plot) if plot else None
    tables, figure_1 = reproduce(read_examples([train], reading), read_examples([test], reading), seeds)
    for number, (title, rows) in enumerate(tables.items()):
        click.echo(("\n" if number else "") + title + "\n")
        _print_table(rows)
    if draw:
        draw(figure_1)


def _print_table(rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as it comes. The first is the heading."""
    for number, cells in enumerate(rows):
        click.echo("| " + " | ".join(map(str, cells)) + " |")
        if not number:
            click.echo("|" + " --- |" * len(cells))
