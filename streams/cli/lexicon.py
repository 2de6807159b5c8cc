from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import SkipstreamError
from ...core.inert import printable
from ...core.labels import LABELS
from .kafka_options import kafka_options
from .options import json_option, model_option, option

if TYPE_CHECKING:
    from ..kafka.connection import Connection

language_option = option("--language", default="en", help="The language whose active model is meant.")


@click.group("lexicon")
def command() -> None:
    """Look a term up, or correct it for all workers."""


@command.command()
@click.argument("term")
@model_option
@json_option
def lookup(term: str, model_path: Path | None, as_json: bool) -> None:
    """Show the scores of a word or skipgram in a model file. Needs no broker."""
    import msgspec

    from ...core import load_model

    scores = load_model(model_path).lookup(term)
    if not scores:
        raise SkipstreamError(f"{term!r} is not in the model's lexicon")
    if as_json:
        click.echo(msgspec.json.encode({name: float(value) for name, value in scores.items()}))
        return
    width = max(map(len, scores))
    for name, value in scores.items():
        click.echo(f"{name:<{width}}  {value:g}" if value % 1 == 0 else f"{name:<{width}}  {value:.3f}")


@command.command("set")
@click.argument("term")
@click.argument("label", type=click.Choice(LABELS, case_sensitive=False))
@language_option
@kafka_options
def set_(term: str, label: str, language: str, connection: "Connection") -> None:
    """Have every worker read a word or phrase as carrying a label. Prints the new model version."""
    from ..models.corrections import correct
    from ..models.registry import Registry

    click.echo(correct(Registry(connection), language, term, label).version)


@command.command()
@click.argument("term")
@language_option
@kafka_options
def unset(term: str, language: str, connection: "Connection") -> None:
    """Take a correction back. Prints the new model version."""
    from ..models.corrections import correct
    from ..models.registry import Registry

    click.echo(correct(Registry(connection), language, term, None).version)


@command.command("list")
@language_option
@kafka_options
def list_(language: str, connection: "Connection") -> None:
    """Show the active model's corrections."""
    from ..models.corrections import required
    from ..models.registry import Registry

    for term, label in required(Registry(connection).active_model(language), language).corrections.items():
        click.echo(f"{label:<8}  {printable(term)}")
