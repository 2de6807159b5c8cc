"""`skipstream build-stem`: rebuilds the tables that recipe stem ships with."""

from pathlib import Path

import click

from ...lexicons.stem.tables import DATA
from .options import option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
source_argument = click.argument("source", type=_FILE)
out_option = option(
    "--out",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=DATA,
    show_default="the package's own data folder",
    help="The folder to write to.",
)


@click.group()
def command() -> None:
    """Rebuild the word tables and the tagger of recipe stem."""


@command.command()
@source_argument
@out_option
def sentiwordnet(source: Path, folder: Path) -> None:
    """The word table, from SentiWordNet_3.0.0.txt."""
    from ...lexicons.stem.sentiwordnet import build_sentiwordnet

    build_sentiwordnet(source, folder)


@command.command()
@source_argument
@out_option
def vader(source: Path, folder: Path) -> None:
    """The scores for AlchemyAPI's stand-in, from vader_lexicon.txt."""
    from ...lexicons.stem.opinions import build_valences

    build_valences(source, folder)


@command.command("word-counts")
@source_argument
@out_option
def word_counts(source: Path, folder: Path) -> None:
    """Word frequencies, from a post on each line. With tabs, the post is the last column."""
    from ...core.stem.word_counts import build_word_counts

    build_word_counts(source, folder)


@command.command()
@source_argument
@out_option
@option("--test", type=_FILE, help="Tagged tweets to print the accuracy on.")
def tagger(source: Path, folder: Path, test: Path | None) -> None:
    """The part-of-speech tagger, from tweets with ARK tags."""
    from ...lexicons.stem.tagger_training import build_tagger, tagger_accuracy

    build_tagger(source, folder)
    if test:
        click.echo(f"accuracy {tagger_accuracy(test, folder):.3f}")
