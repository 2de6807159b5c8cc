"""Text to label, with no Kafka."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import SkipstreamError
    from .estimator import SentimentClassifier
    from .model import Model, load_model
    from .recipes.options import TrainOptions
    from .training.train import train

__all__ = ["Model", "SentimentClassifier", "SkipstreamError", "TrainOptions", "load_model", "train"]
_HOMES = {
    "SentimentClassifier": ".estimator",
    "SkipstreamError": ".errors",
    "TrainOptions": ".recipes.options",
    "train": ".training.train",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the command line can read a constant from here without loading numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".model"), __name__), name)
