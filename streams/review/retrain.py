"""Gather, train, compare, publish."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.errors import SkipstreamError
from ...core.files import Examples
from ...core.language import commonest_language
from ...core.model import Model
from ...core.options import TrainOptions
from ...core.training import train
from ..kafka.connection import Connection
from ..models.registry import BUNDLED_LANGUAGE, Registry
from .comparison import Comparison, compare
from .examples import Example, digest, examples_of, gather, hold_out, stream_sample, weights


@dataclass(frozen=True)
class Request:
    language: str | None = None  # None is that of the files, or else English
    files: Examples | None = None
    test: Examples | None = None  # to compare on, in place of a held-out fifth
    recipe: str | None = None  # None keeps the active model's, with its options
    force: bool = False


def retrain(
    connection: Connection,
    request: Request,
    report: Callable[[str], object],
    show: Callable[[Comparison], object],
) -> Model | None:
    """The model that is now active, or None if there was nothing new to learn. A refusal raises."""
    language = request.language or _language_of(request.files)
    registry = Registry(connection)
    active = registry.active_model(language)
    options = _options(active, language, request.recipe)
    examples = gather(connection, language, request.files, report)
    if not examples:
        raise SkipstreamError(
            f"nothing to learn from: give a FILE, or fill {connection.topic('feedback')} with `label`"
        )

    # Otherwise cron would add a version at every run, and bring back one that was rolled back.
    source = digest(options, sorted(examples))
    earlier = [entry.version for entry in registry.catalogue().entries.values() if entry.examples == source]
    if earlier and not request.force:
        report(f"Nothing new: {earlier[0]} was made from the same labelled tweets")
        return None

    held_out = (
        examples_of(request.test.texts, request.test.labels) if request.test else hold_out(examples, active)
    )
    taught = _without(examples, held_out)
    carried = (
        _without(stream_sample(connection, active), examples + held_out)
        if active and not request.files
        else []
    )
    feedback = sum(example.is_feedback for example in taught)
    report(
        f"Training recipe {options.recipe} on {len(taught) - feedback:,} tweets from files, "
        f"{feedback:,} from feedback and {len(carried):,} that the active model labelled; "
        f"{len(held_out):,} are held out"
    )
    trained = _train(taught + carried, options)

    def succeed(current: Model | None) -> Model:
        """Training took a while, so compare with what is active now, and take over its corrections."""
        new = trained.with_corrections(current.corrections) if current and current.corrections else trained
        comparison = compare(current, new, held_out)
        show(comparison)
        if (objection := comparison.objection()) and not request.force:
            raise SkipstreamError(f"not published: {objection}")
        scores = comparison.new
        return new.with_scores(scores.for_card()) if scores else new

    return registry.revise(language, succeed, source)


def _language_of(files: Examples | None) -> str:
    """Spanish files would beat the English model on their own tweets, and must not replace it."""
    language = commonest_language(files.texts) if files else BUNDLED_LANGUAGE
    if language == "und":
        raise SkipstreamError("cannot tell the language of the files: give --language")
    return language


def _options(active: Model | None, language: str, recipe: str | None) -> TrainOptions:
    if active and recipe in (None, active.recipe):
        return active.options
    return TrainOptions(language=language, recipe=recipe or TrainOptions().recipe)


def _without(examples: list[Example], others: list[Example]) -> list[Example]:
    keys = {example.key for example in others}
    return [example for example in examples if example.key not in keys]


def _train(examples: list[Example], options: TrainOptions) -> Model:
    texts, labels = [example.text for example in examples], [example.label for example in examples]
    return train(texts, labels, options, weights=weights(examples))
