import json
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import SkipstreamError
from .file_options import file_options
from .options import Number, option

if TYPE_CHECKING:
    from ...core.files import FileOptions


@click.command("demo")
@click.argument("file", required=False, type=click.Path(path_type=Path, allow_dash=True))
@option("--once", is_flag=True, help="End when every tweet is through, with no dashboard.")
@option("--json", "as_json", is_flag=True, help="Show no view, and print the counts at the end.")
@option("--live", type=click.Choice(["bluesky"]), help="Show the real firehose. It needs the network.")
@option("--url", help="For --live: another server that speaks the same protocol.")
@option("--watch", type=click.Path(path_type=Path), help="A watch list (TOML).  [default: the demo's own]")
@option("--rate", type=Number(0.001), help="Tweets a second.  [default: 400; a FILE --once flat out]")
@option("--port", type=click.IntRange(0, 65535), help="The dashboard's.  [default: 8050, or any free one]")
@file_options
def command(
    file: Path | None,
    once: bool,
    as_json: bool,
    live: str | None,
    url: str | None,
    watch: Path | None,
    rate: float | None,
    port: int | None,
    reading: "FileOptions",
) -> None:
    """Run the whole pipeline and its dashboard, with nothing to set up.

    Without a FILE of tweets, it streams model-written posts with a staged outage.
    """
    if live and (file or once or rate):
        raise SkipstreamError("--live is endless and sets its own pace: leave out FILE, --once and --rate")
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    from ..demo.run import Demo, run_demo

    counts = run_demo(Demo(file, reading, live, url, watch, rate, once, quiet=as_json, port=port))
    if as_json:
        click.echo(json.dumps(counts))
