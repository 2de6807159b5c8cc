"""How recipe `default` tells sentiment toward a topic: the network, and what a user's labels add to it."""

from functools import cache

import numpy as np
import safetensors.numpy

from ...lexicons.arrays import checked
from ...lexicons.toward import BUNDLED_TOWARD_NETWORK, HIDDEN, TONES, TowardNetwork
from ..labels import LABELS
from ..text.mentions import PLACEHOLDER_KEY
from ..text.tokens import Tokens
from .base import Arrays
from .features import FeatureExtractor
from .linear import Linear

_LEAST_TONE = 1e-3  # a model of two labels gives neutral no probability at all


def log_tones(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + _LEAST_TONE, dtype=np.float32)


def checksum(trained_on: np.ndarray) -> np.ndarray:
    """Of the fingerprints of a model's training texts."""
    return trained_on.sum(dtype=np.uint64, keepdims=True)


@cache
def bundled_network() -> Arrays:
    return safetensors.numpy.load(BUNDLED_TOWARD_NETWORK.read_bytes())


class TopicReader:
    """The network learnt where the tone of the bundled model errs, and may overrule that.

    It may not overrule what a user taught. So under any other model, or where a correction applies, a plain
    text gets its tone: one that is about its topic and nothing else.
    """

    def __init__(self, arrays: Arrays, extractor: FeatureExtractor) -> None:
        self._extractor, self._network = extractor, TowardNetwork(arrays, extractor.windows)
        made_for = checked(arrays, "toward_made_for", np.uint64, 1)
        self._is_taught = "trained_on" not in arrays or made_for != checksum(arrays["trained_on"])
        self._learnt = None
        if "toward_learnt" in arrays:
            learnt = checked(arrays, "toward_learnt", np.float32, HIDDEN + TONES + 1, len(LABELS))
            self._learnt = Linear(learnt[:-1], learnt[-1])

    def read(
        self, tokens: Tokens, tones: np.ndarray, is_corrected: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        words = self._extractor.marked_words(tokens, PLACEHOLDER_KEY, self._network.mark)
        outputs, features = self._network.read(*words, log_tones(tones))
        logits = outputs[:, : len(LABELS)].copy()
        if self._is_taught or is_corrected:
            logits = np.where(outputs[:, -1:] > 0, features[:, HIDDEN:], logits)
        if self._learnt and not is_corrected:
            logits += self._learnt.logits(features)
        return logits, features
