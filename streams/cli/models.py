import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.escaping import printable
from .kafka_options import kafka_options
from .options import LANGUAGE, json_option, language_list, language_option, option

if TYPE_CHECKING:
    from ..kafka.connection import Connection
    from ..models.comparing import Comparison


@click.group("models")
def command() -> None:
    """Publish, list, export, try, activate and roll back the workers' models."""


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
    _print_table(rows)
    for version in versions:
        if seen := version.on_stream:
            click.echo(
                f"\nOn your stream, {printable(version.version)} has accuracy {seen['accuracy']:.3f}, "
                f"and its shares are off by {100 * seen['share_error']:.1f} points "
                f"({seen['tweets']:,} random labels)"
            )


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


@command.command("languages")
@click.argument("languages", metavar="LIST", callback=language_list)
@kafka_options
def languages_(languages: list[str], connection: "Connection") -> None:
    """Have the active English model read only these languages, such as en or en,es,pt."""
    from ..models.corrections import required
    from ..models.registry import Registry

    if "en" not in languages:
        raise click.UsageError("the list must include en")
    model = Registry(connection).revise(
        "en", lambda active: required(active, "en").with_languages(languages), is_correction=True
    )
    click.echo(f"{model.version} is now active for {', '.join(model.languages)}", err=True)


@command.command()
@option("--language", type=LANGUAGE, help="Needed when models of several languages are active.")
@kafka_options
def rollback(language: str | None, connection: "Connection") -> None:
    """Return to the version that was active before."""
    from ..models.registry import Registry

    language, model = Registry(connection).rollback(language)
    click.echo(f"{model.version if model else 'No model'} is now active for {printable(language)}", err=True)


@command.command()
@click.argument("version", required=False)
@option("--off", is_flag=True, help="Stop trying it.")
@option("--language", type=LANGUAGE, help="With --off, whose shadow ends.  [default: all]")
@kafka_options
def shadow(version: str | None, off: bool, language: str | None, connection: "Connection") -> None:
    """Have the workers try a stored version, or a model file, on a sample. Their output stays the same."""
    from ..models.naming import model_named
    from ..models.registry import BUNDLED_LANGUAGE, Registry

    if bool(version) == off:
        raise click.UsageError("give either VERSION or --off")
    if version is None:
        ended = Registry(connection).end_shadows(language)
        click.echo(
            f"Stopped trying {printable(', '.join(ended))}" if ended else "No model was being tried", err=True
        )
        return
    model = model_named(version, connection, language or BUNDLED_LANGUAGE)
    Registry(connection).shadow(model)
    click.echo(model.version)
    click.echo(
        f"{model.version} is now the shadow for {model.language}: see `skipstream models compare`", err=True
    )


@command.command()
@option("--language", type=LANGUAGE, help="Only this language's shadow.  [default: all]")
@option("--examples", default=12, type=click.IntRange(0), help="How many of the differing tweets to show.")
@json_option
@kafka_options
def compare(language: str | None, examples: int, as_json: bool, connection: "Connection") -> None:
    """Show how the shadow model differs from the active one on the live stream."""
    import msgspec

    from ..models import comparing

    comparisons = comparing.compare(connection, language, examples)
    if as_json:
        click.echo(msgspec.json.encode(comparisons))
        return
    for comparison in comparisons:
        _print_comparison(comparison)


def _print_comparison(found: "Comparison") -> None:
    click.echo(printable(f"Shadow {found.candidate} against active {found.active} ({found.language})"))
    click.echo(
        f"Agreement {found.agreement:.1%}, on a sample of {found.sampled:,} from {found.tweets:,} tweets\n"
    )
    rows = [["label", "active", "shadow", "change"]]
    for label, share in found.shares.items():
        change = f"{100 * (share.candidate - share.active):+.1f} points"
        rows.append([label, f"{share.active:.1%}", f"{share.candidate:.1%}", change])
    _print_table(rows)
    if found.differences:
        click.echo()
        rows = [[each.active, each.candidate, printable(each.text)] for each in found.differences]
        _print_table([["active", "shadow", "tweet"], *rows])


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
