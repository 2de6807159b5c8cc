import json
from pathlib import Path

import click

from ...core.escaping import printable
from .options import json_option, model_option, option

_LONGEST_BAR = 24


@click.command("explain")
@click.argument("text")
@model_option
@option("--top", type=click.IntRange(1), default=10, help="How many words to show.")
@json_option
def command(text: str, model_path: Path | None, top: int, as_json: bool) -> None:
    """Show the words that moved a text's label."""
    from ...core.model import load_model

    model = load_model(model_path)
    label, probabilities, contributions = model.explain(text)
    shown, (language,) = contributions[:top], model.identify([text])
    if language is None:
        click.echo(
            "skipstream: `classify` would skip this: it is blank, or the model does not read its language",
            err=True,
        )
    if as_json:
        terms = [contribution._asdict() for contribution in shown]
        verdict = {"label": label, "language": language, "probabilities": probabilities}
        click.echo(json.dumps(verdict | {"contributions": terms}))
        return
    chances = ", ".join(f"{name} {chance:.2f}" for name, chance in probabilities.items())
    click.echo(f"{label}  ({chances})" + f"  read in {language}" * (language not in (None, "en")))
    click.echo(f"\nPush toward {label}, in log-odds:")
    for term, push in shown:
        bar = ("+" if push > 0 else "-") * round(_LONGEST_BAR * abs(push) / (abs(shown[0].push) or 1))
        click.echo(f"{push:+7.2f}  {bar:<{_LONGEST_BAR}}  {printable(term)}")
