"""skipstream as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .errors import SkipstreamError
from .labels import LABELS
from .model import Model
from .model.inputs import as_list, require_texts
from .recipes.options import TrainOptions
from .training.train import train

# What LabelEncoder makes of the labels, as inside cross_val_predict and the ensembles.
_ENCODED = {(0, 1): LABELS[::2], (0, 1, 2): LABELS}


class SentimentClassifier(ClassifierMixin, BaseEstimator):
    """Learns negative, neutral and positive, or two of them without neutral, from texts.

    The parameters are those of `TrainOptions`. After `fit`, `model_` is the `Model` to save and publish.

    >>> texts, labels = ["great day", "awful day"] * 5, ["positive", "negative"] * 5
    >>> SentimentClassifier().fit(texts, labels).predict(["what a lovely day"]).tolist()
    ['positive']
    """

    def __init__(
        self,
        recipe: str = "default",
        *,
        classifier: Literal["svm", "mnb"] | None = None,
        language: str | None = None,
        n: int | None = None,
        k: int | None = None,
        balanced: bool = False,
        from_scratch: bool = False,
        seed: int = 0,
    ) -> None:
        self.recipe, self.classifier, self.language = recipe, classifier, language
        self.n, self.k, self.balanced, self.from_scratch, self.seed = n, k, balanced, from_scratch, seed

    def fit(self, X: Iterable[str], y: Iterable[Any], sample_weight: Iterable[float] | None = None) -> Self:
        """A text of weight 0 is left out."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        texts, labels = as_list(X), as_list(y)
        weights = np.ones(len(texts)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        if weights.shape != (len(texts),) or len(labels) != len(texts):
            raise SkipstreamError(
                f"there are {len(texts)} texts, {len(labels)} labels and {weights.size} weights"
            )
        require_texts(texts)
        kept = np.flatnonzero(weights)
        codes = next((codes for codes in _ENCODED if set(codes) == set(labels)), ())
        names = dict(zip(codes, _ENCODED.get(codes, ()), strict=True))
        # A grid made with numpy holds its scalars.
        options = {name: np.asarray(value).item() for name, value in self.get_params().items()}
        self._model = train(
            [texts[row] for row in kept],
            [names.get(labels[row], labels[row]) for row in kept],
            TrainOptions(**options),
            weights=weights[kept],
        )
        own = {name: code for code, name in names.items()}
        self.classes_ = np.array([own.get(name, name) for name in self._model.classes_.tolist()])
        return self

    @property
    def model_(self) -> Model:
        check_is_fitted(self)
        if self.classes_.dtype.kind != "U":
            raise AttributeError(f"numbers do not say which label is which: fit on {', '.join(LABELS)}")
        return self._model

    def predict(self, X: Iterable[str]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        return self._model.predict_proba(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
