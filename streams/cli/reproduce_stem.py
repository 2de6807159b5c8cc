from pathlib import Path
from typing import TYPE_CHECKING

import click

from .file_options import file_options
from .options import option

if TYPE_CHECKING:
    from ...core.files import FileOptions


@click.command()
@click.argument("train", type=click.Path(path_type=Path))
@click.argument("test", type=click.Path(path_type=Path))
@option("--seeds", type=click.IntRange(1, 100), default=5, help="Runs of each experiment.")
@option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw Figure 1 in this file.")
@file_options
def command(train: Path, test: Path, seeds: int, plot: Path | None, reading: "FileOptions") -> None:
    """SteM's Tables 4 and 5 and Figure 1.

    The paper has SemEval's 2016train as TRAIN and 2016dev as TEST.
    """
    from ...core.files import read_examples
    from ...core.stem.reproduce import plotter, report, reproduce

    draw = plotter(plot) if plot else None
    results = reproduce(read_examples([train], reading), read_examples([test], reading), seeds)
    click.echo(report(results))
    if draw:
        draw(results)
