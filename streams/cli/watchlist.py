from pathlib import Path
from typing import TYPE_CHECKING

import click

from .kafka_options import kafka_options

if TYPE_CHECKING:
    from ..kafka.connection import Connection


@click.group("watchlist")
def command() -> None:
    """Set, show or clear the topics that every worker watches."""


@command.command("set")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@kafka_options
def set_(path: Path, connection: "Connection") -> None:
    """Replace the watch list with a TOML file. The workers follow it with no restart."""
    from ...core.search.watchlist import read_watch_list
    from ..kafka.watchlist import set_watch_list

    watch_list = read_watch_list(path)
    set_watch_list(connection, watch_list)
    count = len(watch_list.topics)
    click.echo(f"Watching {count:,} topic{'s' * (count != 1)}, and all traffic", err=True)


@command.command()
@kafka_options
def show(connection: "Connection") -> None:
    """Print the watch list, as TOML that `set` reads."""
    from ...core.errors import SkipstreamError
    from ..kafka.watchlist import get_watch_list

    watch_list = get_watch_list(connection)
    if not watch_list:
        raise SkipstreamError("there is no watch list: give one to `skipstream watchlist set FILE`")
    click.echo(watch_list.to_toml().encode(), nl=False)


@command.command()
@kafka_options
def clear(connection: "Connection") -> None:
    """Stop watching. Tweets are still labelled, with no topics, trends or alerts."""
    from ..kafka.watchlist import set_watch_list

    set_watch_list(connection, None)
    click.echo("Watching nothing", err=True)
