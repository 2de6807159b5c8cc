"""The options that say how tweets are read, from files and from a topic."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ...core.escaping import printable
from .options import option

Command = Callable[..., Any]
Options = dict[str, dict[str, Any]]

_COLUMNS: Options = {
    "text_column": {
        "metavar": "NAME",
        "help": "The text's column, or its path in JSON, such as post.body or 'items[].snippet.text'.",
    },
    "id_column": {"metavar": "NAME", "help": "The id's column or path."},
    "time_column": {"metavar": "NAME", "help": "The time's column or path."},
    "lang_column": {"metavar": "NAME", "help": "The language's column or path."},
    "author_column": {"metavar": "NAME", "help": "The author's column or path."},
    "date_order": {
        "type": click.Choice(["dmy", "mdy", "ymd"]),
        "help": "Whether 01/02/24 starts with the day, the month or the year.",
    },
}
_KEEPING: Options = {
    "keep": {"metavar": "NAME", "multiple": True, "help": "A column or path to carry through; repeat it."},
    "keep_all": {"is_flag": True, "help": "Carry all of the input's fields through."},
}
_FILES: Options = {
    "label_column": {"metavar": "NAME", "help": "The label's column or key."},
    "labels": {
        "metavar": "PAIRS",
        "help": "What the labels mean, as in 0=negative,4=positive. LABEL=skip leaves its rows out.",
    },
    "format": {
        "type": click.Choice(["json", "csv", "tsv", "text"]),
        "help": "The input's format.  [default: told from its content]",
    },
    "encoding": {"metavar": "NAME", "help": "The input's encoding, such as cp1252.  [default: UTF-8]"},
    "sheet": {"metavar": "NAME", "help": "The sheet to read, in a workbook that has several."},
    "strict": {"is_flag": True, "help": "Stop at a row that is no tweet, instead of reporting it."},
}


def field_options(command: Command) -> Command:
    """For a command that reads a topic. It gets them as `fields`."""

    def gather(**chosen: Any) -> dict[str, Any]:
        from ...core.payloads import Fields

        return {"fields": Fields(**chosen)}

    return _with_options(command, _COLUMNS | _KEEPING, gather)


def file_options(command: Command) -> Command:
    """For a command that reads files. It gets them as `reading`."""
    return _with_options(command, _COLUMNS | _FILES, _reading)


def file_options_with_keep(command: Command) -> Command:
    return _with_options(command, _COLUMNS | _KEEPING | _FILES, _reading)


def _reading(**chosen: Any) -> dict[str, Any]:
    from ...core.files import FileOptions

    return {"reading": FileOptions(**chosen, report=_report)}


def _with_options(command: Command, options: Options, gather: Callable[..., dict[str, Any]]) -> Command:
    @wraps(command)
    def gathering(*arguments: Any, **settings: Any) -> Any:
        chosen = {name: settings.pop(f"input_{name}") for name in options}
        return command(*arguments, **gather(**chosen), **settings)

    for name, settings in reversed(options.items()):
        option("--" + name.replace("_", "-"), f"input_{name}", **settings)(gathering)
    return gathering


def _report(message: str) -> None:
    click.echo(f"skipstream: {printable(message)}", err=True)
