"""Options that several commands share."""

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


model_option = option(
    "--model",
    "model_path",
    type=click.Path(path_type=Path),
    help="A model file.  [default: the bundled model]",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
language_option = option("--language", default="en", help="The language whose active model is meant.")
