"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """A click option that SKIPSTREAM_<NAME> in the environment also sets."""
    variable = "SKIPSTREAM_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    settings.setdefault("show_default", True)
    return click.option(flag, *names, envvar=variable, **settings)


def data_dir_option(help: str) -> Callable[[Command], Command]:
    return option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=_default_data_dir,
        show_default="~/.local/state/skipstream",
        help=help,
    )


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "skipstream"


class Number(click.FloatRange):
    """click's own lets "nan" through any range."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number", param, ctx)
        return number


class _Language(click.ParamType):
    """Gives `en` for `EN` and `en-US`, so that nothing past the command line sees two spellings."""

    name = "language"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from ...core.language import language_of_tag

        if not (match := _LANGUAGE_TAG.fullmatch(value.strip().lower())):
            self.fail(f"{value!r} is not a language code, such as en or pt-BR", param, ctx)
        return language_of_tag(value) or match[1]


_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{1,8})*")
LANGUAGE = _Language()


def language_list(context: click.Context, parameter: click.Parameter, value: str | None) -> list[str]:
    return [] if value is None else [LANGUAGE.convert(code, parameter, context) for code in value.split(",")]


model_option = option(
    "--model",
    "model_path",
    type=click.Path(path_type=Path),
    help="A model file, or `bundled`.  [default: bundled]",
)
models_option = option(
    "--model",
    "model_paths",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A model file, or `bundled`; repeat it for more languages.  [default: bundled]",
)
languages_option = option(
    "--languages",
    metavar="LIST",
    callback=language_list,
    help="Read only these, such as en or en,es.  [default: all that the models read]",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
language_option = option(
    "--language", default="en", type=LANGUAGE, help="The language whose active model is meant."
)
