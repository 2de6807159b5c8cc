import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.inert import printable
from .kafka_options import kafka_options
from .options import LANGUAGE, json_option, language_option, option

if TYPE_CHECKING:
    from ..kafka.connection import Connection


@click.group("models")
def command() -> None:
    """Publish, list, export, activate and roll back the workers' models."""


@command.command()
@click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
@kafka_options
def publish(path: Path, connection: "Connection") -> None:
    """Make a model file the active model of its language, and print its version."""
    from ...core import load_model
    from ..models.registry import Registry

    model = load_model(path)
    replaced = Registry(connection).publish(model)
    click.echo(model.version)
    click.echo(f"{model.version} is now active for {model.language}", err=True)
    if replaced and replaced.corrections and not model.corrections:
        click.echo(f"It lacks the lexicon corrections of {replaced.version}; `retrain` keeps them.", err=True)


@command.command("list")
@json_option
@kafka_options
def list_(as_json: bool, connection: "Connection") -> None:
    """Show each version, with its scores and the workers that serve it."""
    import msgspec

    from ..models.listing import list_versions

    versions = list_versions(connection)
    if as_json:
        click.echo(msgspec.json.encode(versions))
        return
    rows = [["version", "state", "language", "recipe", "published (UTC)", "corrections", "scores", "workers"]]
    for version in versions:
        published = version.published and time.strftime("%Y-%m-%d %H:%M", time.gmtime(version.published))
        scores = ", ".join(f"{name} {value:.3f}" for name, value in version.scores.items())
        cells = [version.version, version.state, version.language, version.recipe]
        cells += [published or (version.recipe and "bundled"), str(version.corrections), scores]
        rows.append([printable(cell or "-") for cell in (*cells, ", ".join(version.workers))])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@command.command()
@click.argument("version")
@option("--out", required=True, type=click.Path(path_type=Path, dir_okay=False), help="The file to write.")
@language_option
@kafka_options
def export(version: str, out: Path, language: str, connection: "Connection") -> None:
    """Write a stored version, or the `active` one, to a model file."""
    from ..models.naming import model_named

    model = model_named(version, connection, language)
    model.save(out)
    click.echo(f"Wrote {printable(str(out))}: version {model.version}", err=True)


@command.command()
@click.argument("version")
@kafka_options
def activate(version: str, connection: "Connection") -> None:
    """Make a stored version active. Its first few characters are enough."""
    from ..models.registry import Registry

    model = Registry(connection).activate(version)
    click.echo(f"{model.version} is now active for {model.language}", err=True)


@command.command()
@option("--language", type=LANGUAGE, help="Needed when models of several languages are active.")
@kafka_options
def rollback(language: str | None, connection: "Connection") -> None:
    """Return to the version that was active before."""
    from ..models.registry import Registry

    language, model = Registry(connection).rollback(language)
    click.echo(f"{model.version if model else 'No model'} is now active for {printable(language)}", err=True)
