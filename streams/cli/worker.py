import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ...core.errors import SkipstreamError
from .file_options import field_options
from .kafka_options import kafka_options
from .options import Number, data_dir_option, option

if TYPE_CHECKING:
    from ..kafka.connection import Connection


def _unix_time(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"([0-9]{1,6})([mhd])", text):
        return max(0, time.time() - int(ago[1]) * {"m": 60, "h": 3600, "d": 86400}[ago[2]])
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("give a time such as 2027-01-02, 2027-01-02T09:30Z, 7d or 12h") from None
    if (seconds := moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) > time.time():
        raise click.BadParameter(f"{text} is in the future; a time with no zone is in UTC")
    return max(0, seconds)


@click.command("worker")
@data_dir_option("For RocksDB. Each worker takes a folder of its own inside it.")
@option("--metrics-host", default="127.0.0.1", help="Where /metrics, /healthz and /readyz listen.")
@option("--metrics-port", default=9464, type=click.IntRange(0, 65535), help="0 is any free port.")
@option(
    "--watch",
    type=click.Path(path_type=Path),
    help="A watch list (TOML) for every worker. Edits made since stay in force until the file changes.",
)
@option("--review-budget", default=600, type=click.IntRange(0), help="Tweets an hour to review, in all.")
@option("--review-strategy", default="mix", help="How they are chosen; see docs/reference/training.md.")
@option(
    "--compression", default="none", type=click.Choice(["none", "lz4", "zstd"]), help="Of labelled tweets."
)
@option(
    "--session-timeout",
    default=10.0,
    type=Number(1, 600),
    help="Seconds until others take over from a worker that died.",
)
@option(
    "--stall-timeout",
    default=120.0,
    type=Number(3),
    help="Exit with an error after this many seconds of lag without progress, while Kafka answers.",
)
@option("--exactly-once", is_flag=True, help="Write in Kafka transactions, so that no tweet is repeated.")
@click.option(
    "--from",
    "start_time",
    metavar="TIME",
    callback=_unix_time,
    help="Reprocess from this ISO 8601 time, or from 7d or 12h ago. Needs --group and --output-topic.",
)
@click.option("--model", metavar="FILE|VERSION", help="With --from: label with this model alone.")
@field_options
@kafka_options
def command(connection: "Connection", **settings: Any) -> None:
    """Label the tweets of the raw topic. Several workers share its partitions."""
    from ...core.recipes.sampling import REVIEW_STRATEGIES

    if settings["review_strategy"] not in REVIEW_STRATEGIES:
        raise SkipstreamError(f"--review-strategy must be one of {', '.join(REVIEW_STRATEGIES)}")
    if settings["start_time"] is not None:
        # A group or a topic from the environment is the live workers'.
        source = click.get_current_context().get_parameter_source
        if {source("group"), source("output_topic")} != {ParameterSource.COMMANDLINE}:
            raise SkipstreamError("--from needs a --group and an --output-topic of its own, given beside it")
        if settings["watch"]:
            raise SkipstreamError("--watch would change the live watch list, so it cannot go with --from")
    elif settings["model"]:
        raise SkipstreamError("--model goes with --from; `skipstream models publish` changes the live model")

    from ..worker.assembly import Settings
    from ..worker.process import run_worker

    run_worker(connection, Settings(**settings))
