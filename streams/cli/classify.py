import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import SkipstreamError
from .file_options import file_options
from .options import option

if TYPE_CHECKING:
    from ...core.files import FileOptions


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
@option(
    "--model",
    "model_paths",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A model file; repeat it for more languages.  [default: the bundled model]",
)
@option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@file_options
def command(
    files: tuple[Path, ...], model_paths: tuple[Path, ...], as_csv: bool, reading: "FileOptions"
) -> None:
    """Label the tweets in files, or on standard input.

    Reads JSON Lines, JSON, CSV, TSV and plain text, gzipped or not, and writes a line of JSON for each tweet.
    """
    from ...core.files import read_tweets
    from ...core.model import load_model
    from ...core.output import write_labelled

    loaded = [load_model(path) for path in model_paths] or [load_model()]
    models = {model.language: model for model in loaded}
    if len(models) < len(loaded):
        raise SkipstreamError("two of the models are for the same language: give --model once for each")
    write_labelled(models, read_tweets(files or ["-"], reading), sys.stdout.buffer, as_csv)
