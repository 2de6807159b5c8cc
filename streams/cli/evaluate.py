from pathlib import Path
from typing import TYPE_CHECKING

import click

from .file_options import file_options
from .options import json_option, model_option
from .scores import print_scores, subtask_option

if TYPE_CHECKING:
    from ...core.files import FileOptions


@click.command("evaluate")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@model_option
@subtask_option
@json_option
@file_options
def command(
    files: tuple[Path, ...],
    model_path: Path | None,
    subtask: str | None,
    as_json: bool,
    reading: "FileOptions",
) -> None:
    """Score a model on labelled files. Every tweet is scored, whatever its language.

    If a file names each label's topic, it is the label toward that topic that is scored.
    """
    from ...core.files import read_examples
    from ...core.model import load_model
    from ...core.training.examples import examples_of, unseen
    from ...core.training.subtasks import score_model

    examples = read_examples(files, reading)
    model = load_model(model_path)
    print_scores(score_model(model, examples, subtask), as_json)
    pairs = examples_of(examples.texts, examples.labels, examples.topics) if examples.topics else []
    seen = max(int(model.was_trained_on(examples.texts).sum()), len(pairs) - len(unseen(pairs, model)))
    if seen > len(examples.texts) / 100:
        click.echo(f"The model was trained on {seen:,} of these tweets, so the scores flatter it.", err=True)
