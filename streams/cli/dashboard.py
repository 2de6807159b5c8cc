from pathlib import Path
from typing import TYPE_CHECKING

import click

from .kafka_options import kafka_options
from .options import LANGUAGE, Number, data_dir_option, option

if TYPE_CHECKING:
    from ..kafka.connection import Connection


@click.command("dashboard")
@option("--host", default="127.0.0.1", help="Where to listen.")
@option("--port", default=8050, type=click.IntRange(0, 65535), help="0 is any free one.")
@data_dir_option("The store is in a folder named dashboard inside it.")
@option("--keep-days", default=90.0, type=Number(0.01, 36_500), help="Drop all that is older.")
@option(
    "--max-gigabytes",
    default=10.0,
    type=Number(0.01, 1e6),
    help="Drop the oldest tweets beyond this size. Their counts stay.",
)
@option("--language", type=LANGUAGE, default="en", help="Whose model the Review page teaches.")
@option("--token", hidden=True)  # because other users of the machine can read a command line
@kafka_options
def command(
    host: str,
    port: int,
    data_dir: Path,
    keep_days: float,
    max_gigabytes: float,
    language: str,
    token: str | None,
    connection: "Connection",
) -> None:
    """Serve a live page of what people are saying about your topics.

    People sign in with SKIPSTREAM_TOKEN. If that is not set, a token is made and a link with it is printed.
    """
    from ..dashboard.filling import Limits
    from ..dashboard.server import Settings, serve
    from ..logs import configure_logging

    configure_logging()
    limits = Limits(keep_days * 86_400, int(max_gigabytes * 1e9))
    settings = Settings(host, port, token, data_dir / "dashboard", limits, language)
    serve(connection, settings, click.echo)
