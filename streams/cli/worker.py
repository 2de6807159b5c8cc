import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import SkipstreamError
from .kafka_options import kafka_options
from .options import option

if TYPE_CHECKING:
    from ..kafka.connection import Connection


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "skipstream"


@click.command("worker")
@option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=_default_data_dir,
    show_default="~/.local/state/skipstream",
    help="For RocksDB. Each worker takes a folder of its own inside it.",
)
@option("--metrics-host", default="127.0.0.1", help="Where /metrics, /healthz and /readyz listen.")
@option("--metrics-port", default=9464, type=click.IntRange(0, 65535), help="0 is any free port.")
@option("--watch", type=click.Path(path_type=Path), help="A watch list (TOML): write trends and alerts.")
@option("--review-budget", default=600, type=click.IntRange(0), help="Tweets an hour to review, in all.")
@option("--review-strategy", default="uncertainty-confidence", help="How they are chosen; see docs/stem.md.")
@option(
    "--compression", default="none", type=click.Choice(["none", "lz4", "zstd"]), help="Of labelled tweets."
)
@option(
    "--session-timeout",
    default=10.0,
    type=click.FloatRange(1, 600),
    help="Seconds until others take over from a worker that died.",
)
@option(
    "--stall-timeout",
    default=120.0,
    type=click.FloatRange(3),
    help="Exit with an error after this many seconds of lag without progress.",
)
@kafka_options
def command(connection: "Connection", **settings: Any) -> None:
    """Label the tweets of the raw topic. Several workers share its partitions."""
    from ...core.sampling import STRATEGIES
    from ..worker.process import Settings, run_worker

    if settings["review_strategy"] not in STRATEGIES:
        raise SkipstreamError(f"--review-strategy must be one of {', '.join(STRATEGIES)}")
    run_worker(connection, Settings(**settings))
