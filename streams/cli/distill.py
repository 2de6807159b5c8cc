from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import import_extra
from ...core.output.destination import check_destination
from .file_options import file_options
from .options import option

if TYPE_CHECKING:
    from ...core.files import FileOptions

_PATH = click.Path(path_type=Path)
_STEPS = "skipstream.core.distill.steps"
_OUT = click.Path(dir_okay=False, path_type=Path)
pools_argument = click.argument("pools", nargs=-1, required=True, type=_PATH)
encoder_option = option(
    "--encoder", default="FacebookAI/roberta-large", help="A Hugging Face name, or a folder."
)
words_option = option(
    "--words", "word_count", type=click.IntRange(100, 10**6), default=72_000, help="Vocabulary."
)


@click.group("distill")
def command() -> None:
    """Build a window lexicon from a transformer."""


@command.command()
@pools_argument
@option("--labelled", multiple=True, required=True, type=_PATH, help="Tweets to fine-tune on. May repeat.")
@option("--out", required=True, type=_OUT, help="The pool to write: .tsv or .tsv.xz.")
@option("--save-teacher", "teacher_folder", type=_PATH, help="A folder for the first teacher.")
@encoder_option
@words_option
@option(
    "--teachers", type=click.IntRange(2), default=4, help="Each leaves out one fold of the labelled tweets."
)
@option("--variations", type=click.IntRange(0), default=2_500_000, help="Texts to make up and label as well.")
@option("--epochs", type=click.IntRange(1), default=2)
@option("--learning-rate", "rate", type=click.FloatRange(0, min_open=True), default=2e-5)
@file_options
def label(
    pools: tuple[Path, ...], labelled: tuple[Path, ...], out: Path, reading: "FileOptions", **settings: Any
) -> None:
    """Fine-tune teachers, and have them label your texts."""
    from ...core.files import read_examples
    from .progress import progress_bar

    check_destination(out, pools + labelled)
    examples = read_examples(labelled, reading)
    steps = import_extra(_STEPS, "distill")
    with progress_bar() as progress:
        steps.label_pool(pools, reading, examples, out, progress=progress, **settings)


@command.command()
@pools_argument
@option("--out", required=True, type=_OUT, help="The lexicon to write, for `train --window-lexicon`.")
@encoder_option
@words_option
@option("--epochs", type=click.IntRange(1), default=6, help="Many more learn the pool by heart.")
def lexicon(pools: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Fit a window lexicon to model-labelled pools."""
    from .progress import progress_bar

    check_destination(out, pools)
    steps = import_extra(_STEPS, "distill")
    with progress_bar() as progress:
        steps.build_lexicon(pools, out, progress=progress, **settings)


@command.command()
@pools_argument
@option("--out", required=True, type=_OUT, help="The lexicon to write, for `train --window-lexicon`.")
@option(
    "--lessons",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="teaching",
    help="A folder of posts, senses and grammar, laid out as the repository's teaching/ is.",
)
@option(
    "--start", type=_PATH, show_default="distilled.safetensors in that folder", help="The lexicon to teach."
)
@option("--steps", type=click.IntRange(1), default=20_000, help="Each has 512 texts.")
def teach(pools: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Teach a lexicon negation, contrast, slang and the like, on a CPU."""
    from .progress import progress_bar

    check_destination(out, pools)
    teaching = import_extra("skipstream.core.distill.teaching", "distill")
    with progress_bar() as progress:
        teaching.teach_lexicon(pools, out, progress=progress, **settings)


@command.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@option("--out", required=True, type=_OUT, help="The weights to write.")
@option(
    "--lessons",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="teaching/toward",
    help="A folder of posts, names and grammar, laid out as the repository's teaching/toward/ is.",
)
@option("--epochs", type=click.IntRange(1), default=12)
def toward(data: Path, out: Path, folder: Path, epochs: int) -> None:
    """Train the network that reads sentiment toward a topic, on a CPU. DATA has the public sets."""
    from .progress import progress_bar

    check_destination(out, [])
    teaching = import_extra("skipstream.core.distill.toward", "distill")
    with progress_bar() as progress:
        teaching.teach_toward(data, folder, out, epochs, progress)
