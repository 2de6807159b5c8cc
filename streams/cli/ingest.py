import os
from collections.abc import Callable
from typing import Any

import click

from .kafka_options import kafka_options
from .options import option


@click.group()
def command() -> None:
    """Copy a live feed into the raw topic."""


def _feed_command(metrics_port: int) -> Callable[[Callable[..., None]], click.Command]:
    options = (
        option("--url", help="Another server that speaks the same protocol.  [default: the service's own]"),
        option("--from-now", is_flag=True, help="Start at the live end, not where the last run stopped."),
        option(
            "--metrics-port", default=metrics_port, type=click.IntRange(0, 65535), help="0 is any free port."
        ),
        option("--metrics-host", default="127.0.0.1", help="The address that serves /metrics."),
    )

    def decorate(function: Callable[..., None]) -> click.Command:
        function = kafka_options(function)
        for add in reversed(options):
            function = add(function)
        return command.command()(function)

    return decorate


@_feed_command(metrics_port=9470)
def bluesky(url: str | None, **settings: Any) -> None:
    """Every public Bluesky post, from Jetstream. Needs no account."""
    from ..feeds.bluesky import Bluesky
    from ..feeds.ingest import run_ingest

    run_ingest(feed=Bluesky(url), **settings)


@_feed_command(metrics_port=9471)
@option(
    "--backfill", is_flag=True, help="Recover up to five minutes after a break. Enterprise accounts only."
)
def x(url: str | None, backfill: bool, **settings: Any) -> None:
    """X's filtered stream, with the bearer token in SKIPSTREAM_X_TOKEN."""
    from ..feeds.ingest import run_ingest
    from ..feeds.x import X

    run_ingest(feed=X(os.environ.get("SKIPSTREAM_X_TOKEN", ""), url, backfill), **settings)
