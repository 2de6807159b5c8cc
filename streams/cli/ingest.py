import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import SkipstreamError
from .kafka_options import kafka_options
from .options import option

if TYPE_CHECKING:
    from ..feeds.feed import Feed
    from ..kafka.connection import Connection


@click.group()
def command() -> None:
    """Copy a live feed into the raw topic."""


def _feed_command(metrics_port: int) -> Callable[[Callable[..., None]], click.Command]:
    options = (
        option("--url", help="Another server that speaks the same protocol.  [default: the service's own]"),
        option("--from-now", is_flag=True, help="Start at the live end, not where the last run stopped."),
        option("--metrics-port", default=metrics_port, type=click.IntRange(0, 65535), help="0 for none."),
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

    _run(Bluesky(url), **settings)


@_feed_command(metrics_port=9471)
@option(
    "--backfill", is_flag=True, help="Recover up to five minutes after a break. Enterprise accounts only."
)
def x(url: str | None, backfill: bool, **settings: Any) -> None:
    """X's filtered stream, with the bearer token in SKIPSTREAM_X_TOKEN."""
    from ..feeds.x import X

    _run(X(os.environ.get("SKIPSTREAM_X_TOKEN", ""), url, backfill), **settings)


def _run(
    feed: "Feed", connection: "Connection", from_now: bool, metrics_port: int, metrics_host: str
) -> None:
    import logging
    import signal
    import threading

    from prometheus_client import start_http_server

    from ..feeds.ingest import ingest

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("skipstream").setLevel(logging.INFO)
    try:
        if metrics_port:
            start_http_server(metrics_port, metrics_host)
    except OSError as error:
        raise SkipstreamError(
            f"cannot serve metrics on {metrics_host}:{metrics_port} ({error.strerror}): use --metrics-port"
        ) from None
    stop = threading.Event()

    def finish(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait for Kafka

    signal.signal(signal.SIGINT, finish)
    signal.signal(signal.SIGTERM, finish)
    ingest(connection, feed, stop, resume=not from_now)
