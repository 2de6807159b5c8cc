"""Prints the SemEval measures, and the labels' true and predicted shares."""

from typing import TYPE_CHECKING

import click

from ...core.labels import LABELS
from .options import option

if TYPE_CHECKING:
    from ...core.training.evaluation import Scores
    from ...core.training.subtasks import SubtaskScore

subtask_option = option(
    "--subtask",
    type=click.Choice(list("bcde"), case_sensitive=False),
    help="Give the official measure of one of SemEval's subtasks on topics.",
)


def print_scores(scores: "Scores | SubtaskScore", as_json: bool) -> None:
    import msgspec

    from ...core.training.subtasks import SubtaskScore

    if as_json:
        click.echo(msgspec.json.encode(scores))
        return
    if isinstance(scores, SubtaskScore):
        click.echo(f"subtask {scores.subtask.upper()}: {scores.measure} {scores.value:.3f}")
        return
    click.echo(f"tweets    {scores.tweets:,}")
    measures = {
        "accuracy": scores.accuracy,
        "macro-F1": scores.macro_f1,
        "F1-PN": scores.f1_pn,
        "AvgRec": scores.avg_recall,
    }
    for name, value in measures.items():
        click.echo(f"{name:<9} {value:.3f}")
    click.echo("\ntrue \\ predicted" + "".join(f"{label:>10}" for label in LABELS))
    for label, row in zip(LABELS, scores.confusion, strict=True):
        click.echo(f"{label:<16}" + "".join(f"{count:>10,}" for count in row))
    click.echo(f"\n{'share (95% interval)':<20}{'true':>21}{'predicted':>24}")
    for label, share in scores.shares.items():
        true = _share(share.true, share.true_interval)
        predicted = _share(share.predicted, share.predicted_interval)
        click.echo(f"{label:<17}{true:>24}{predicted:>24}")


def _share(share: float, interval: tuple[float, float]) -> str:
    return f"{share:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
