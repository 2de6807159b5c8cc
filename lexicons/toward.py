"""The network that reads a text's sentiment toward one marked word of it.

Each word's input is its window-lexicon vector, the window that ends just after it, and its distance from the
mark. A two-way GRU (Cho and others, 2014) reads those. One layer takes its states at the marks, their maxima
over the text, and the tone of the whole text, to log-odds, and to how much of that tone is added to them.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .arrays import checked
from .native.compiled import at, compiled, kernel
from .native.intrinsics import load, maximum, minimum, pair_products, prefetch, shorten, splat, store, widen
from .native.keytable import build_table, find_all
from .window import SPAN, UNKNOWN_ID, WIDTH, Image, WindowLexicon, aligned_zeros, window_at

BUNDLED_TOWARD_NETWORK = Path(__file__).parent / "data" / "toward.safetensors"
INPUTS = UNITS = 32  # in each direction
HIDDEN = 64
FARTHEST = 8  # words from a mark; all beyond are alike
MOST_WORDS = 64  # that are read, around the first mark
TONES = 3
# After each label's log-odds come those of the tone counting, of its opposite counting, as it does for the
# loser of a comparison, and of the text being about its topic alone.
SAME, OPPOSITE, PLAINNESS, OUTPUTS = 3, 4, 5, 6
SUMMARY = 4 * UNITS + TONES
FEATURES = HIDDEN + TONES

_BOTH_WAYS = 2 * UNITS
_GATES = 3 * UNITS  # reset, update and new, in PyTorch's order
# The products for each word are of 16-bit integers, which is twice as fast. These stand for 1.
_VALUE_ONE, _GATE_ONE, _WINDOW_ONE = 1024, 2048, 32768
_PAIRED = 2 * UNITS


class _Weights(NamedTuple):
    """A stored matrix has a row for each of its inputs, and then one of biases."""

    windows: np.ndarray  # `_in_pairs`
    distances: np.ndarray  # a row for each, with the biases of `windows`
    gates: np.ndarray  # `_in_pairs`: from the inputs in each direction, and then from the states
    gate_biases: np.ndarray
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
    windows: np.ndarray
    inputs: np.ndarray
    from_inputs: np.ndarray  # to the gates, for each word and direction
    from_states: np.ndarray
    states: np.ndarray
    whole_states: np.ndarray
    summary: np.ndarray
    outputs: np.ndarray


class Reading(NamedTuple):
    """A row for each text."""

    logits: np.ndarray
    are_plain: np.ndarray  # whether it is about its topic and nothing else, whatever its tone
    features: np.ndarray  # the hidden layer, then the tone


class TowardNetwork:
    def __init__(self, arrays: Mapping[str, np.ndarray], lexicon: WindowLexicon) -> None:
        self._windows, self._arrays = lexicon, arrays
        self.mark = len(lexicon.words)  # the id of the rarest word, which is lent for the purpose
        windows, distances, from_inputs, from_states, hidden, outputs = (
            checked(arrays, f"toward_{name}", np.float32, *shape) for name, shape in _SHAPES.items()
        )
        gates = np.concatenate((from_inputs, from_states))
        weights = _Weights(
            _in_pairs(windows[:-1], _WINDOW_ONE),
            distances + windows[-1],
            _in_pairs(gates[:, :-1].reshape(-1, _GATES), _GATE_ONE),
            gates[:, -1],
            hidden,
            outputs,
        )
        self._weights = _Weights._make(map(_aligned, weights))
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


def _in_pairs(matrix: np.ndarray, one: int) -> np.ndarray:
    """As `pair_products` takes it: each two rows, interleaved."""
    whole = np.rint(np.clip(matrix * one, -32767, 32767)).astype(np.int16)
    return np.stack((whole[::2], whole[1::2]), axis=-1)


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(1, array.size, array.dtype.type).reshape(array.shape)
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
def _clipped(x: np.ndarray, most: float) -> np.ndarray:
    return minimum(maximum(x, np.float32(-most)), np.float32(most))


@kernel
def _tanh(x: np.ndarray) -> np.ndarray:
    """Its Padé approximant, which is within 0.002."""
    x = _clipped(x, 3.64)
    square = x * x
    return x * ((square + 105) * square + 945) / ((square * 15 + 420) * square + 945)


@kernel
def _sigmoid(x: np.ndarray) -> np.ndarray:
    return _tanh(x * 0.5) * 0.5 + 0.5


@kernel
def _gates(weights: _Weights, matrix: int, values: np.ndarray, start: int, out: np.ndarray, to: int) -> None:
    """A matrix times UNITS values. LLVM is ten times as slow with one vector for all three gates."""
    reset = update = new = splat(np.int32(0), UNITS)
    for place in range(0, UNITS, 2):
        pair, row = load(values, start + place, 2), (matrix * UNITS + place) * _GATES
        reset = reset + pair_products(load(weights.gates, row, _PAIRED), pair)
        update = update + pair_products(load(weights.gates, row + _PAIRED, _PAIRED), pair)
        new = new + pair_products(load(weights.gates, row + 2 * _PAIRED, _PAIRED), pair)
    biases, step = matrix * _GATES, 1 / (_VALUE_ONE * _GATE_ONE)
    store(out, to, widen(reset, np.float32) * step + load(weights.gate_biases, biases, UNITS))
    store(
        out, to + UNITS, widen(update, np.float32) * step + load(weights.gate_biases, biases + UNITS, UNITS)
    )
    store(
        out, to + _PAIRED, widen(new, np.float32) * step + load(weights.gate_biases, biases + _PAIRED, UNITS)
    )


@kernel
def _embed(
    words: np.ndarray, count: int, image: Image, vectors: np.ndarray, weights: _Weights, room: _Room
) -> None:
    for place in range(count):  # first, so that the waits for memory overlap
        prefetch(vectors, words[place] * INPUTS)
        prefetch(vectors, words[place] * INPUTS + INPUTS // 2)
        store(room.windows, place * WIDTH, window_at(image, room.words, place))
    for place in range(count):
        total = splat(np.int32(0), INPUTS)
        for unit in range(0, WIDTH, 2):
            pair = load(room.windows, place * WIDTH + unit, 2)
            total = total + pair_products(load(weights.windows, unit * INPUTS, _PAIRED), pair)
        own = load(vectors, words[place] * INPUTS, INPUTS)
        own = own + load(weights.distances, room.distances[place] * INPUTS, INPUTS)
        inputs = widen(total, np.float32) * (1 / _WINDOW_ONE) + own
        store(room.inputs, place * INPUTS, shorten(_clipped(inputs * _VALUE_ONE, 32767)))


@kernel
def _step(way: int, place: int, room: _Room) -> None:
    """Take one direction's state over a word, and add it to the summary."""
    word, own, gates = (2 * place + way) * _GATES, way * _GATES, room.from_states
    reset = _sigmoid(load(room.from_inputs, word, UNITS) + load(gates, own, UNITS))
    update = _sigmoid(load(room.from_inputs, word + UNITS, UNITS) + load(gates, own + UNITS, UNITS))
    new = _tanh(load(room.from_inputs, word + 2 * UNITS, UNITS) + reset * load(gates, own + 2 * UNITS, UNITS))
    state = new + update * (load(room.states, way * UNITS, UNITS) - new)
    store(room.states, way * UNITS, state)
    store(room.whole_states, way * UNITS, shorten(state * _VALUE_ONE))
    store(room.summary, (2 + way) * UNITS, maximum(load(room.summary, (2 + way) * UNITS, UNITS), state))
    if room.distances[at(place)] == FARTHEST:
        store(room.summary, way * UNITS, load(room.summary, way * UNITS, UNITS) + state)


@kernel
def _recur(count: int, weights: _Weights, room: _Room) -> None:
    """The summary is each direction's mean state at the marks, and then its highest of all.

    The directions take turns, so that each works while the other waits for its last result.
    """
    zeros, marks = splat(np.float32(0), _BOTH_WAYS), 0
    store(room.states, 0, zeros)
    store(room.whole_states, 0, shorten(zeros))
    store(room.summary, 0, zeros)
    store(room.summary, _BOTH_WAYS, zeros - 1)
    for place in range(count):
        marks += room.distances[place] == FARTHEST
        for way in range(2):
            _gates(weights, way, room.inputs, place * INPUTS, room.from_inputs, (2 * place + way) * _GATES)
    for place in range(count):
        for way in range(2):
            _gates(weights, 2 + way, room.whole_states, way * UNITS, room.from_states, way * _GATES)
        _step(0, place, room)
        _step(1, count - 1 - place, room)
    store(room.summary, 0, load(room.summary, 0, _BOTH_WAYS) / max(marks, 1))


@kernel
def _decide(reading: Reading, text: int, tone: np.ndarray, weights: _Weights, room: _Room) -> None:
    summary, hidden, out = room.summary, reading.features[text], room.outputs
    for label in range(TONES):
        summary[SUMMARY - TONES + label] = hidden[HIDDEN + label] = tone[label]
    total = load(weights.hidden, SUMMARY * HIDDEN, HIDDEN)
    for place in range(SUMMARY):
        total = total + load(weights.hidden, place * HIDDEN, HIDDEN) * summary[place]
    store(hidden, 0, maximum(total, np.float32(0)))
    for first in range(0, OUTPUTS, 2):
        outputs = load(weights.outputs, HIDDEN * OUTPUTS + first, 2)
        for place in range(HIDDEN):
            outputs = outputs + load(weights.outputs, place * OUTPUTS + first, 2) * hidden[place]
        store(out, first, outputs)
    same, opposite = 1 / (1 + np.exp(-out[SAME])), 1 / (1 + np.exp(-out[OPPOSITE]))
    reading.are_plain[text] = out[PLAINNESS] > 0
    for label in range(TONES):
        reading.logits[text, label] = out[label] + same * tone[label] + opposite * tone[TONES - 1 - label]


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
    _recur(count, weights, room)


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
        np.empty(MOST_WORDS * WIDTH, np.int16),
        np.empty(MOST_WORDS * INPUTS, np.int16),
        np.empty(MOST_WORDS * 2 * _GATES, np.float32),
        np.empty(2 * _GATES, np.float32),
        np.empty(_BOTH_WAYS, np.float32),
        np.empty(_BOTH_WAYS, np.int16),
        np.empty(SUMMARY, np.float32),
        np.empty(OUTPUTS, np.float32),
    )
    for text in range(len(tones)):
        _read_text(words, begins[text] + SPAN - 1, begins[text + 1], mark, image, vectors, weights, room)
        _decide(reading, text, tones[text], weights, room)
