import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .file_options import file_options_with_keep
from .options import languages_option, models_option, option

if TYPE_CHECKING:
    from ...core.files import FileOptions


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
@models_option
@languages_option
@option("--watch", type=click.Path(path_type=Path), help="A watch list (TOML): adds `topics` and `toward`.")
@option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@option("--parquet", "as_parquet", is_flag=True, help="Write Parquet instead of JSON Lines.")
@file_options_with_keep
def command(
    files: tuple[Path, ...],
    model_paths: tuple[Path, ...],
    languages: list[str],
    watch: Path | None,
    as_csv: bool,
    as_parquet: bool,
    reading: "FileOptions",
) -> None:
    """Label the tweets in files, or on standard input.

    Reads JSON, CSV, TSV, plain text, Parquet, Excel and the services' own exports, and writes a line of JSON
    for each tweet.
    """
    from ...core.files import read_batches
    from ...core.model.labelling import load_models
    from ...core.output.writing import write_labelled
    from ...core.search.watchlist import read_watch_list

    if as_csv and as_parquet:
        raise click.UsageError("choose one of --csv and --parquet")
    if as_parquet and sys.stdout.isatty():
        raise click.UsageError("Parquet is not for a terminal: add > labelled.parquet")
    models = load_models(model_paths, languages)
    watch_list = read_watch_list(watch) if watch else None
    batches = read_batches(files or ["-"], reading)
    format = "csv" if as_csv else "parquet" if as_parquet else "json"
    write_labelled(models, batches, sys.stdout.buffer, format, reading, watch_list)
