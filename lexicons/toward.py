"""The network that reads a text's sentiment toward one marked word of it.

Each word's input is its window-lexicon vector, the window that ends just after it, and its distance from the
mark. A two-way GRU (Cho and others, 2014) reads those. One layer takes its states at the marks, and their
maxima over the text, to log-odds, and to how much of the whole text's tone is added to them.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .arrays import checked
from .native.compiled import compiled, kernel
from .native.intrinsics import load, maximum, minimum, splat, store, widen
from .native.keytable import build_table, find_all
from .window import SPAN, UNKNOWN_ID, WIDTH, Image, WindowLexicon, aligned_zeros, window_at

BUNDLED_TOWARD_NETWORK = Path(__file__).parent / "data" / "toward.safetensors"
INPUTS = 32
UNITS = 32  # in each direction
HIDDEN = 64
FARTHEST = 8  # words from a mark; all beyond are alike
MOST_WORDS = 64  # that are read, around the first mark
TONES = 3
# After each label's log-odds come those of the tone counting, of its opposite counting, as it does for the
# loser of a comparison, and of the text being about its topic alone.
SAME, OPPOSITE, PLAINNESS, OUTPUTS = 3, 4, 5, 6
SUMMARY = 4 * UNITS
FEATURES = HIDDEN + TONES

_GATES = 3 * UNITS  # reset, update and new, in PyTorch's order


class _Weights(NamedTuple):
    """Each matrix has a row for each of its inputs, and then one of biases."""

    windows: np.ndarray
    distances: np.ndarray  # a row for each, with no biases
    from_inputs: np.ndarray  # a matrix for each direction
    from_states: np.ndarray
    hidden: np.ndarray
    outputs: np.ndarray


_SHAPES = {
    "windows": (WIDTH + 1, INPUTS),
    "distances": (2 * FARTHEST + 1, INPUTS),
    "from_inputs": (2, INPUTS + 1, _GATES),
    "from_states": (2, UNITS + 1, _GATES),
    "hidden": (SUMMARY + 1, HIDDEN),
    "outputs": (HIDDEN + 1, OUTPUTS),
}


class _Room(NamedTuple):
    """What one text is worked out in."""

    words: np.ndarray  # with the marks unknown, as the windows read them
    distances: np.ndarray
    window: np.ndarray
    inputs: np.ndarray
    gates: np.ndarray
    states: np.ndarray
    summary: np.ndarray
    outputs: np.ndarray


class Reading(NamedTuple):
    """A row for each text."""

    logits: np.ndarray
    are_plain: np.ndarray  # whether it is about its topic and nothing else, whatever its tone
    features: np.ndarray  # the hidden layer, then the tone


class TowardNetwork:
    def __init__(self, arrays: Mapping[str, np.ndarray], windows: WindowLexicon) -> None:
        self._windows, self._arrays = windows, arrays
        self.mark = len(windows.words)  # the id of the rarest word, which is lent for the purpose
        self._weights = _Weights._make(
            _aligned(checked(arrays, f"toward_{name}", np.float32, *shape)) for name, shape in _SHAPES.items()
        )
        self._projection = checked(
            arrays, "toward_projection", np.float32, arrays["window_vectors"].shape[1], INPUTS
        )
        self._own_words = checked(arrays, "toward_words", np.uint64, None)
        self._own_vectors = checked(arrays, "toward_vectors", np.float16, len(self._own_words), INPUTS)

    @cached_property
    def _vectors(self) -> np.ndarray:
        """Built on first use, so that a model which is never asked about a topic does not pay for it."""
        vectors = aligned_zeros(self.mark + 1, INPUTS, np.float32)
        _project(
            vectors, self._arrays["window_vectors"], self._arrays["window_vector_scales"], self._projection
        )
        vectors[find_all(build_table(self._windows.words), self._own_words)] += self._own_vectors
        vectors[[0, self.mark]] = 0
        return vectors

    def read(self, begins: np.ndarray, words: np.ndarray, tones: np.ndarray) -> Reading:
        """The words are laid out as for `WindowLexicon.features`, and `tones` are log-probabilities."""
        reading = Reading(
            np.empty_like(tones), np.empty(len(tones), bool), np.empty((len(tones), FEATURES), np.float32)
        )
        _read(reading, begins, words, tones, self.mark, self._windows.image, self._vectors, self._weights)
        return reading


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(1, array.size, np.float32).reshape(array.shape)
    copy[:] = array
    return copy


@kernel
def _project(out: np.ndarray, vectors: np.ndarray, scales: np.ndarray, projection: np.ndarray) -> None:
    """Not a BLAS product, whose rounding differs between machines."""
    for word in range(len(vectors)):
        total = splat(np.float32(0), INPUTS)
        for place in range(len(projection)):
            total = total + load(projection, place * INPUTS, INPUTS) * np.float32(vectors[word, place])
        store(out, (word + 1) * INPUTS, total * scales[word])


@kernel
def excerpt(words: np.ndarray, start: int, end: int, mark: int, distances: np.ndarray) -> tuple[int, int]:
    """The first and the number of the words that are read. Each gets its row of the distances' weights."""
    first = start
    while first < end and words[first] != mark:
        first += 1
    start = max(start, min(first - MOST_WORDS // 2, end - MOST_WORDS))
    count, since = min(end - start, MOST_WORDS), MOST_WORDS
    for place in range(count):
        since = 0 if words[start + place] == mark else since + 1
        distances[place] = since
    until = MOST_WORDS
    for place in range(count - 1, -1, -1):
        since = distances[place]
        until = until + 1 if since else 0
        distances[place] = FARTHEST + (min(since, FARTHEST) if since <= until else -min(until, FARTHEST))
    return start, count


@kernel
def _tanh(x: np.ndarray) -> np.ndarray:
    """Its Padé approximant, which is within 0.0001."""
    x = minimum(maximum(x, np.float32(-4.97)), np.float32(4.97))
    square = x * x
    above = ((square + 378) * square + 17325) * square + 135135
    return x * above / (((square * 28 + 3150) * square + 62370) * square + 135135)


@kernel
def _sigmoid(x: np.ndarray) -> np.ndarray:
    return _tanh(x * 0.5) * 0.5 + 0.5


@kernel
def _gates(weights: np.ndarray, values: np.ndarray, size: int, out: np.ndarray, at: int) -> None:
    total = load(weights, size * _GATES, _GATES)
    for place in range(size):
        total = total + load(weights, place * _GATES, _GATES) * values[place]
    store(out, at, total)


@kernel
def _embed(
    words: np.ndarray, count: int, image: Image, vectors: np.ndarray, weights: _Weights, room: _Room
) -> None:
    for place in range(count):
        store(room.window, 0, widen(window_at(image, room.words, place), np.float32))
        even = load(weights.windows, WIDTH * INPUTS, INPUTS) + load(vectors, words[place] * INPUTS, INPUTS)
        odd = load(weights.distances, room.distances[place] * INPUTS, INPUTS)
        for unit in range(0, WIDTH, 2):  # two sums, so that each addition need not wait for the last
            even = even + load(weights.windows, unit * INPUTS, INPUTS) * room.window[unit]
            odd = odd + load(weights.windows, (unit + 1) * INPUTS, INPUTS) * room.window[unit + 1]
        store(room.inputs, place * INPUTS, even + odd)


@kernel
def _recur(way: int, count: int, weights: _Weights, room: _Room) -> None:
    """Read in one direction, and add to the summary the mean state at the marks and the highest of all."""
    state = marked = splat(np.float32(0), UNITS)
    highest, marks, gates = state - 1, 0, room.gates
    for step in range(count):
        place = count - 1 - step if way else step
        store(room.states, 0, state)
        _gates(weights.from_inputs[way], room.inputs[place], INPUTS, gates, 0)
        _gates(weights.from_states[way], room.states, UNITS, gates, _GATES)
        reset = _sigmoid(load(gates, 0, UNITS) + load(gates, _GATES, UNITS))
        update = _sigmoid(load(gates, UNITS, UNITS) + load(gates, _GATES + UNITS, UNITS))
        new = _tanh(load(gates, 2 * UNITS, UNITS) + reset * load(gates, _GATES + 2 * UNITS, UNITS))
        state = new + update * (state - new)
        highest = maximum(highest, state)
        if room.distances[place] == FARTHEST:
            marked, marks = marked + state, marks + 1
    store(room.summary, way * UNITS, marked / max(marks, 1))
    store(room.summary, (2 + way) * UNITS, highest)


@kernel
def _decide(reading: Reading, text: int, tone: np.ndarray, weights: _Weights, room: _Room) -> None:
    summary, hidden, out = room.summary, reading.features[text], room.outputs
    total = load(weights.hidden, SUMMARY * HIDDEN, HIDDEN)
    for place in range(SUMMARY):
        total = total + load(weights.hidden, place * HIDDEN, HIDDEN) * summary[place]
    store(hidden, 0, maximum(total, np.float32(0)))
    outputs = load(weights.outputs, HIDDEN * OUTPUTS, OUTPUTS)
    for place in range(HIDDEN):
        outputs = outputs + load(weights.outputs, place * OUTPUTS, OUTPUTS) * hidden[place]
    store(out, 0, outputs)
    same, opposite = 1 / (1 + np.exp(-out[SAME])), 1 / (1 + np.exp(-out[OPPOSITE]))
    reading.are_plain[text] = out[PLAINNESS] > 0
    for label in range(TONES):
        reading.logits[text, label] = out[label] + same * tone[label] + opposite * tone[TONES - 1 - label]
        hidden[HIDDEN + label] = tone[label]


@kernel
def _read_text(
    words: np.ndarray,
    start: int,
    end: int,
    mark: int,
    image: Image,
    vectors: np.ndarray,
    weights: _Weights,
    room: _Room,
) -> None:
    start, count = excerpt(words, start, end, mark, room.distances)
    for place in range(count + SPAN - 1):
        word = words[start + place - (SPAN - 2)]
        room.words[place] = UNKNOWN_ID if word == mark else word
    _embed(words[start:], count, image, vectors, weights, room)
    for way in range(2):
        _recur(way, count, weights, room)


@compiled
def _read(
    reading: Reading,
    begins: np.ndarray,
    words: np.ndarray,
    tones: np.ndarray,
    mark: int,
    image: Image,
    vectors: np.ndarray,
    weights: _Weights,
) -> None:
    room = _Room(
        np.empty(MOST_WORDS + SPAN, np.uint32),
        np.empty(MOST_WORDS, np.int64),
        np.empty(WIDTH, np.float32),
        np.empty((MOST_WORDS, INPUTS), np.float32),
        np.empty(2 * _GATES, np.float32),
        np.empty(UNITS, np.float32),
        np.empty(SUMMARY, np.float32),
        np.empty(OUTPUTS, np.float32),
    )
    for text in range(len(tones)):
        _read_text(words, begins[text] + SPAN - 1, begins[text + 1], mark, image, vectors, weights, room)
        _decide(reading, text, tones[text], weights, room)
