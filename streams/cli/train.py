from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.escaping import printable
from ...core.output.destination import check_destination
from ...core.recipes.known import RECIPES
from ...core.recipes.options import BUDGET, MAX_SKIPS, PAPERS_STRATEGY, SEED_SIZE, TrainOptions
from .file_options import file_options
from .options import LANGUAGE, option

if TYPE_CHECKING:
    from ...core.files import FileOptions


def _skips(context: click.Context, parameter: click.Parameter, value: str | None) -> int | None:
    if value is None or value == "max":
        return None if value is None else MAX_SKIPS
    if not value.isdecimal():
        raise click.BadParameter("give a whole number, or max")
    return min(int(value), MAX_SKIPS)


@click.command("train")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, allow_dash=True))
@option(
    "--out", required=True, type=click.Path(path_type=Path, dir_okay=False), help="The model file to write."
)
@option("--recipe", type=click.Choice(list(RECIPES)), default="default")
@option(
    "--classifier",
    type=click.Choice(["svm", "mnb"]),
    help="Train this from scratch.  [default: svm; mnb for recipe stem]",
)
@option("--language", type=LANGUAGE, help="The tweets' language, such as es.  [default: told from the texts]")
@option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@option("--credits", default="", help="Whom the data came from, for the model's card.")
@option("--test", type=click.Path(path_type=Path), help="A labelled file to score it on, for its card.")
@option("--n", "-n", type=click.IntRange(1, 3), help="The most terms in a skipgram.  [default: 2]")
@option("--k", "-k", callback=_skips, help="The most it skips, or max.  [default: 1; 3 for recipe skipgram]")
@option("--as-published", is_flag=True, help="Recipe skipgram: in-sample scores and unweighted classes.")
@option("--balanced", is_flag=True, help="Recipe default: treat the labels as equally common.")
@option("--from-scratch", is_flag=True, help="Recipe default: do not start from the bundled model.")
@option("--window-lexicon", type=click.Path(resolve_path=True), help="Recipe default: one from `distill`.")
@option("--strategy", default=PAPERS_STRATEGY, help="Recipe stem: how tweets are chosen, or all.")
@option("--seed-size", type=click.IntRange(3), default=SEED_SIZE, help="Recipe stem: tweets to start from.")
@option("--budget", type=click.IntRange(0), default=BUDGET, help="Recipe stem: tweets to choose after those.")
@option("--select-features", is_flag=True, help="Recipe stem: search for features by cross-validation.")
@file_options
def command(
    files: tuple[Path, ...],
    out: Path,
    credits: str,
    test: Path | None,
    reading: "FileOptions",
    **choices: Any,
) -> None:
    """Train a model on labelled files."""
    from ...core.files import read_examples
    from ...core.model import bundled_model
    from ...core.training.evaluation import measure
    from ...core.training.examples import examples_of
    from ...core.training.swapped import find_swap
    from ...core.training.train import train
    from .progress import progress_bar

    check_destination(out, [*files, test, choices["window_lexicon"]])
    examples = read_examples(files, reading)
    held_out = read_examples([test], reading) if test else None
    with progress_bar() as progress:
        model = train(
            examples.texts,
            examples.labels,
            TrainOptions(**choices),
            progress,
            credits=credits,
            topics=examples.topics,
        )
    if held_out:
        answers = (
            model.toward(held_out.texts, held_out.topics)
            if held_out.topics
            else model.predict(held_out.texts)
        )
        model = model.with_scores(measure(held_out.labels, answers).for_card())
    model.save(out)
    summary = f"recipe {model.recipe}, language {model.language}, {model.card.tweets:,} tweets"
    click.echo(f"Wrote {printable(str(out))}: version {model.version}, {summary}", err=True)
    bundled, taught = bundled_model(), examples_of(examples.texts, examples.labels, examples.topics)
    if model.language in bundled.languages and (swap := find_swap(bundled, taught)):
        click.echo(f"The labels seem swapped: {swap}. Check --labels before you use this model.", err=True)
