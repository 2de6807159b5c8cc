import json
import sys
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import SkipstreamError
from ...core.escaping import printable
from ...core.labels import LABELS
from .kafka_options import kafka_options
from .options import json_option, language_option, option

if TYPE_CHECKING:
    from ...core.model import Model
    from ...core.model.lexicon_view import Entry
    from ..kafka.connection import Connection


_HEADING = "".join(f"{name:>9}" for name in (*LABELS, "alone"))
count_option = option("--count", default=20, type=click.IntRange(1), help="How many terms to show.")


@click.group("lexicon")
def command() -> None:
    """Read a model's lexicon, or correct a term for all workers."""


def _of_a_model(function: Callable[..., None]) -> click.Command:
    """A command that is given the `model` which --model names."""

    @wraps(function)
    def with_model(name: str, language: str, connection: "Connection", **settings: Any) -> None:
        from ..models.naming import model_named

        function(model=model_named(name, connection, language), **settings)

    named = option("--model", "name", default="bundled", help="A file, a stored version, active or bundled.")
    return command.command()(named(language_option(kafka_options(with_model))))


@_of_a_model
@click.argument("term")
@json_option
def lookup(term: str, as_json: bool, model: "Model") -> None:
    """Show the scores of a word or skipgram."""
    scores = model.lookup(term)
    if not scores:
        raise SkipstreamError(f"{term!r} is not in the model's lexicon")
    if as_json:
        click.echo(json.dumps({name: float(value) for name, value in scores.items()}))
        return
    width = max(map(len, scores))
    for name, value in scores.items():
        click.echo(f"{name:<{width}}  {value:g}" if value % 1 == 0 else f"{name:<{width}}  {value:.3f}")


@_of_a_model
@option("--label", type=click.Choice(LABELS, case_sensitive=False), help="[default: each in turn]")
@count_option
@json_option
def top(label: str | None, count: int, as_json: bool, model: "Model") -> None:
    """Show the terms that score highest for a label."""
    from ...core.model.lexicon_view import lexicon_of

    lexicon = lexicon_of(model)
    tops = {name: lexicon.top(name, count) for name in ([label] if label else LABELS)}
    if as_json:
        click.echo(json.dumps({name: [entry._asdict() for entry in top] for name, top in tops.items()}))
        return
    tables = ([f"{_HEADING}  most {name}", *map(_line, top)] for name, top in tops.items())
    click.echo("\n\n".join(map("\n".join, tables)))


@_of_a_model
def export(model: "Model") -> None:
    """Write every term and its scores as CSV."""
    from ...core.model.lexicon_view import lexicon_of

    lexicon_of(model).write_csv(sys.stdout.buffer)


@command.command()
@click.argument("old")
@click.argument("new")
@count_option
@json_option
@language_option
@kafka_options
def diff(old: str, new: str, count: int, as_json: bool, language: str, connection: "Connection") -> None:
    """Show what changed between two models. Each is a file, a stored version, active or bundled."""
    from ...core.model.lexicon_view import difference
    from ..models.naming import model_named

    found = difference(model_named(old, connection, language), model_named(new, connection, language), count)
    if as_json:
        largest = [
            {"term": term, "old": before and before._asdict(), "new": after and after._asdict()}
            for term, before, after in found.largest
        ]
        click.echo(json.dumps(found._asdict() | {"largest": largest}))
        return
    click.echo(f"{found.added:,} terms added, {found.removed:,} removed, {found.changed:,} changed")
    for term, (was, now) in found.corrections.items():
        click.echo(f"correction of {printable(term)}: {was or 'none'} to {now or 'none'}")
    if found.largest:
        click.echo(f"\n  {_HEADING}  largest changes")
    for change in found.largest:
        for sign, entry in (("-", change.old), ("+", change.new)):
            if entry:
                click.echo(f"{sign} {_line(entry)}")


def _line(entry: "Entry") -> str:
    scores = "".join(f"{'-':>9}" if score is None else f"{score:9.3f}" for score in entry[1:])
    return f"{scores}  {printable(entry.term)}"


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
