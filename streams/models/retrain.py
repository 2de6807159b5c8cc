"""Gather, train, compare, publish."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from ...core.errors import SkipstreamError
from ...core.files import Examples
from ...core.language import commonest_language, language_of_tag
from ...core.model import Model, bundled_model
from ...core.recipes.options import TrainOptions
from ...core.training.examples import Example, examples_of, unseen
from ...core.training.gate import Comparison
from ...core.training.proposal import propose
from ..kafka.connection import Connection
from ..kafka.deletions import follow_deletions
from ..kafka.erasing import erase_deleted
from ..transport.reader import bulk_consumer
from .examples import gather, stream_sample
from .registry import BUNDLED_LANGUAGE, Registry

Say = Callable[[str], object]


@dataclass(frozen=True)
class Request:
    language: str | None = None  # None is that of the files, or else English
    files: Examples | None = None
    test: Examples | None = None  # to compare on, in place of cross-validation
    recipe: str | None = None  # None keeps the active model's, with its options
    force: bool = False
    balanced: bool = False


def retrain(
    connection: Connection, request: Request, report: Say, show: Callable[[Comparison], object]
) -> Model | None:
    """The model that is now active, or None if there was nothing new to learn. A refusal raises."""
    language = language_of_tag(request.language) or request.language or _language_of(request.files)
    registry = Registry(connection)
    active = registry.active_model(language)
    options = _options(active, language, request)
    with follow_deletions(connection, open_consumer=bulk_consumer) as deleted:
        erase_deleted(connection, deleted, "review", "feedback")
        examples = gather(connection, language, request.files, report, deleted)
        stream = stream_sample(connection, language, deleted) if active and examples else []
    if not examples and request.files:
        raise SkipstreamError("nothing to learn from: every post in the files has been deleted")
    if not examples:  # a nightly job has not failed if no one gave a label
        report("Nothing new: nobody has labelled any tweets yet")
        return None

    # Otherwise cron would add a version at every run, and bring back one that was rolled back.
    made_from = options.recipe, language, request.balanced, sorted(each.identity for each in examples)
    source = hashlib.sha256(msgspec.msgpack.encode(made_from)).hexdigest()[:32]
    earlier = [entry.version for entry in registry.catalogue().entries.values() if entry.examples == source]
    if earlier and not request.force:
        report(f"Nothing new: {earlier[0]} was made from the same labelled tweets")
        return None

    test = examples_of(request.test.texts, request.test.labels, request.test.topics) if request.test else None
    start, examples = _agree_on_labels(active, examples, request, report)
    if active and not test and not unseen(examples, active) and not request.force and not request.recipe:
        report(f"Nothing new: {active.version} was trained on all these tweets")
        return None
    feedback = [example for example in examples if example.is_feedback]
    from_files = f"{len(examples) - len(feedback):,} tweets from files and " if request.files else ""
    random = sum(example.random for example in feedback)
    report(f"Training on {from_files}{len(feedback):,} of your labels, {random:,} of them on random tweets")
    proposal = propose(start, examples, options, test, stream)

    def succeed(current: Model | None) -> Model:
        """Training took a while, so compare with what is active now, and take over its corrections."""
        model, comparison = proposal.against(current)
        show(comparison)
        if comparison.objection and not request.force:
            raise SkipstreamError(f"not published: {comparison.objection}")
        return model

    return registry.revise(language, succeed, source)


def _language_of(files: Examples | None) -> str:
    """Spanish files would beat the English model on their own tweets, and must not replace it."""
    language = commonest_language(files.texts) if files else BUNDLED_LANGUAGE
    if language == "und":
        raise SkipstreamError("cannot tell the language of the files: give --language")
    return language


def _options(active: Model | None, language: str, request: Request) -> TrainOptions:
    if active and request.recipe in (None, active.recipe):
        return msgspec.structs.replace(active.options, balanced=request.balanced)
    return TrainOptions(language=language, recipe=request.recipe or "default", balanced=request.balanced)


def _agree_on_labels(
    active: Model | None, examples: list[Example], request: Request, report: Say
) -> tuple[Model | None, list[Example]]:
    """The model to start from, and the examples. Only a file can replace the bundled model's three labels."""
    polar = [example for example in examples if example.label != "neutral"]
    if active and active.header.two_labels and len(polar) < len(examples):
        report(
            f"The active model has two labels, so {len(examples) - len(polar):,} neutral tweets are left out"
        )
        return active, polar
    if active and not active.header.two_labels and len(polar) == len(examples):
        if request.files and active.tone_lineage == bundled_model().tone_lineage:
            return None, examples
        # On tweets with no neutral among them, a model would gain by forgetting neutral.
        if not request.force:
            raise SkipstreamError(
                "not published: the active model has three labels, and these tweets have no neutral. "
                "Label some",
                in_terminal=", or make a model of two with `train` and `models publish`",
            )
        return active, [example._replace(random=False) for example in examples]
    return active, examples
