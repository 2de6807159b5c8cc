"""The model file: a signature, a format version, a SHA-256, then plain arrays and a JSON header.

The arrays are in safetensors form. Nothing in the file is ever run.
"""

import hashlib
from typing import Annotated

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ...lexicons.arrays import checked
from ..errors import ModelError, lexicon_errors_as
from ..labels import Label
from ..recipes.base import Arrays
from ..recipes.known import RECIPES
from ..recipes.options import TrainOptions

FORMAT = 3
MAX_MODEL_BYTES = 2**31
_SIGNATURE = b"skipstream model"
_CHECKSUM = slice(len(_SIGNATURE) + 8, len(_SIGNATURE) + 8 + hashlib.sha256().digest_size)


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """What a model was made from, and how well it did."""

    tweets: int
    label_counts: dict[str, int]
    credits: str = ""
    scores: dict[str, float] = {}


class Calibration(msgspec.Struct, frozen=True):
    """A glossed text's log-odds get `neutral` added to that label's, and are then multiplied by `scale`."""

    scale: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 1.0
    neutral: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.0


class Header(msgspec.Struct, frozen=True, kw_only=True):
    options: TrainOptions
    card: Card
    stand_ins: dict[Label, str]  # for each label, a word that carries it
    corrections: dict[str, Label] = {}
    # The corrected terms, oldest first. Format 1 lacks it, and applies every correction without a check.
    correction_order: tuple[str, ...] = ()
    two_labels: bool = False  # negative and positive alone
    glosses: dict[Annotated[str, msgspec.Meta(pattern="^[a-z]{2,3}$")], Calibration] = {}  # by language


def encode(header: Header, arrays: Arrays) -> bytes:
    stored = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    stored["header"] = np.frombuffer(msgspec.json.encode(header, order="sorted"), np.uint8)
    content = safetensors.numpy.save(stored)
    return _SIGNATURE + FORMAT.to_bytes(8, "little") + hashlib.sha256(content).digest() + content


@lexicon_errors_as(ModelError)
def decode(file: bytes) -> tuple[Header, Arrays]:
    if not file.startswith(_SIGNATURE):
        raise ModelError("not a skipstream model")
    version = int.from_bytes(file[len(_SIGNATURE) : _CHECKSUM.start], "little")
    if not 1 <= version <= FORMAT:
        raise ModelError(f"the model has format {version}, and this release reads up to {FORMAT}")
    content = file[_CHECKSUM.stop :]
    if hashlib.sha256(content).digest() != file[_CHECKSUM]:
        raise ModelError("the model is damaged or cut short: its checksum does not match")
    try:
        arrays = safetensors.numpy.load(content)
        header = msgspec.json.decode(checked(arrays, "header", np.uint8, None).tobytes(), type=Header)
    except (SafetensorError, KeyError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"the model is malformed: {error}") from error
    if header.options.recipe not in RECIPES:
        raise ModelError(f"the model has the unknown recipe {header.options.recipe!r}")
    in_order = sorted(header.correction_order or header.corrections) == sorted(header.corrections)
    if not in_order or not set(header.corrections.values()) <= header.stand_ins.keys():
        raise ModelError("the model has a correction that it cannot apply")
    del arrays["header"]
    return header, _from_format_1(header, arrays) if version == 1 else arrays


def _from_format_1(header: Header, arrays: Arrays) -> Arrays:
    renamed = {
        "inverse_temperatures" if name == "sharpness" else name: array for name, array in arrays.items()
    }
    if header.options.recipe == "default":  # its skipgram scores already hold the polarity scores' share
        renamed["polarity_weights"] = np.zeros((3, 3), np.float32)
    return renamed


def version_of(file: bytes) -> str:
    """A model's version is the start of its checksum."""
    return file[_CHECKSUM].hex()[:12]
