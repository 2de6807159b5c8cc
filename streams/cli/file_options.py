"""The options of every command that reads files of tweets."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ...core.inert import printable
from .options import option

_COLUMN = {"metavar": "NAME|N"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "format": {
        "type": click.Choice(["json", "csv", "tsv", "text"]),
        "help": "The input's format.  [default: told from its content]",
    },
    "encoding": {"metavar": "NAME", "help": "The input's encoding, such as cp1252.  [default: UTF-8]"},
    "text_column": {"help": "The column or JSON key of the text.", **_COLUMN},
    "label_column": {"help": "The column or JSON key of the label.", **_COLUMN},
    "id_column": {"help": "The column or JSON key of the id.", **_COLUMN},
    "labels": {"metavar": "PAIRS", "help": "What the labels mean, as in 0=negative,2=neutral,4=positive."},
    "strict": {"is_flag": True, "help": "Stop at a row that is no tweet, instead of reporting it."},
}


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass them to the command as `reading`."""

    @wraps(command)
    def with_reading(*arguments: Any, **settings: Any) -> Any:
        from ...core.files import FileOptions

        chosen = {name: settings.pop(f"input_{name}") for name in _OPTIONS}
        return command(*arguments, reading=FileOptions(**chosen, report=_report), **settings)

    for name, settings in reversed(_OPTIONS.items()):
        option("--" + name.replace("_", "-"), f"input_{name}", **settings)(with_reading)
    return with_reading


def _report(message: str) -> None:
    click.echo(f"skipstream: {printable(message)}", err=True)
