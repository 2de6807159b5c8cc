import re
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from ...core.escaping import printable
from ...core.output.destination import check_destination
from .file_options import file_options
from .options import languages_option, models_option, option

if TYPE_CHECKING:
    from ...core.files import FileOptions


_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,5})([smhd])", text)
    if not match or not 0 < (seconds := int(match[1]) * _UNITS[match[2]]) <= _UNITS["d"]:
        raise click.BadParameter(f"{text!r} is not a time from 1s to 1d, such as 30s, 5m or 1h")
    return seconds


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> ZoneInfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise click.BadParameter(
            f"{name!r} is not a time zone, such as America/Los_Angeles or UTC"
        ) from error


@click.command("report")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True)
)
@option("--watch", type=click.Path(path_type=Path), help="A watch list (TOML).  [default: no topics]")
@option(
    "--window",
    metavar="TIME",
    callback=_seconds,
    help="The window that alerts are judged on, such as 30s or 1h.  [default: 5m, or what suits the file]",
)
@option(
    "--timezone",
    metavar="ZONE",
    callback=_zone,
    help="Whose days to count, such as Asia/Kolkata.  [default: the reader's, and UTC in --json]",
)
@option("--title", help="The page's heading.  [default: the file's name]")
@option(
    "--checked",
    metavar="LABELS",
    type=click.Path(dir_okay=False, path_type=Path),
    help="People's labels on random posts of FILE, which correct the estimates.",
)
@models_option
@languages_option
@option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page to write.  [default: report.html, or none with --json]",
)
@option("--json", "as_json", is_flag=True, help="Print the figures, themes and alerts as JSON.")
@file_options
def command(
    files: tuple[Path, ...],
    watch: Path | None,
    window: int | None,
    timezone: ZoneInfo | None,
    title: str | None,
    checked: Path | None,
    model_paths: tuple[Path, ...],
    languages: list[str],
    out: Path | None,
    as_json: bool,
    reading: "FileOptions",
) -> None:
    """Turn files of tweets into one page of charts, themes, alerts and tweets. It needs no Kafka."""
    import msgspec

    from ...core.model.labelling import load_models
    from ...core.report.checked import read_labels
    from ...core.report.report import open_report
    from ...core.search.watchlist import WatchList, read_watch_list

    out = out or (None if as_json else Path("report.html"))
    if out:
        check_destination(out, [*files, watch, checked, *model_paths])
    watch_list = read_watch_list(watch) if watch else WatchList()
    models = load_models(model_paths, languages)
    labels, reading = read_labels(files, checked, reading)
    with open_report(files, reading, models, watch_list, window, timezone, labels) as report:
        for note in report.notes():
            hint = " --time-column says where they are." * note.startswith("No times")
            click.echo(f"skipstream: {note}{hint}", err=True)
        if out:
            first = "Standard input" if str(files[0]) == "-" else printable(files[0].name)
            title = printable(title) if title else first + f" and {len(files) - 1} more" * (len(files) > 1)
            out.write_bytes(report.as_html(title).encode())
            click.echo(f"Wrote {printable(str(out))}", err=True)
        if as_json:
            click.echo(msgspec.json.encode(report.as_json()))
