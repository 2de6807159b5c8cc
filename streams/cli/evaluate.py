from pathlib import Path
from typing import TYPE_CHECKING

import click

from .file_options import file_options
from .options import json_option, model_option
from .scores import print_scores

if TYPE_CHECKING:
    from ...core.files import FileOptions


@click.command("evaluate")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@model_option
@json_option
@file_options
def command(files: tuple[Path, ...], model_path: Path | None, as_json: bool, reading: "FileOptions") -> None:
    """Score a model on labelled files. Every tweet is scored, whatever its language."""
    from ...core.files import read_examples
    from ...core.model import load_model
    from ...core.training.evaluation import measure

    examples = read_examples(files, reading)
    model = load_model(model_path)
    print_scores(measure(examples.labels, model.predict(examples.texts)), as_json)
    seen = int(model.was_trained_on(examples.texts).sum())
    if seen > len(examples.texts) / 100:
        click.echo(f"The model was trained on {seen:,} of these tweets, so the scores flatter it.", err=True)
