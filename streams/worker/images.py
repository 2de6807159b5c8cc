"""The in-memory images that score tweets, built from the model table."""

import numpy as np

from ...core.errors import ModelError
from ...core.labelling import label_tweets
from ...core.model import Model
from ...core.tweet import Tweet
from ..models import layout
from ..models.registry import bundled_model
from .agent import encode_output


def build_images(table: layout.Table, current: dict[str, Model]) -> tuple[dict[str, Model], set[str]]:
    """The model for each language, and what is wrong with any that should serve and cannot.

    In place of a bad version comes the last good one, so a worker that starts later agrees with the others.
    """
    bundled = bundled_model()
    try:
        history = layout.version_history(table)
    except ModelError as error:
        return current or {bundled.language: bundled}, {str(error)}
    models = {bundled.language: bundled} | {name: model for name, model in current.items() if name in history}
    faults = set()
    for language, versions in history.items():
        for version in versions:
            try:
                if language not in models or models[language].version != version:
                    models[language] = warmed(layout.read_model(table, version))
                break
            except ModelError as error:
                faults.add(f"cannot load model {version}: {error}")
    return models, faults


def warmed(model: Model) -> Model:
    """Compile or load the code that the model needs, which would otherwise hold up its first batch."""
    tweets = [Tweet("1", "Not a bad day :) #warm", model.language), Tweet("2", "¿Qué tal? 😀 @you")]
    encode_output(label_tweets(model, tweets), np.zeros(len(tweets), np.int64), "none")
    return model
