"""The one decoder for payloads, on the raw topic and in files alike."""

from .base import REASONS
from .decoder import MAX_PAYLOAD_BYTES, Decoded, Rejection, decode_batch
from .fields import Fields
from .formats import NOTICES
from .messages import Messages
from .times import epoch_seconds

__all__ = [
    "MAX_PAYLOAD_BYTES",
    "NOTICES",
    "REASONS",
    "Decoded",
    "Fields",
    "Messages",
    "Rejection",
    "decode_batch",
    "epoch_seconds",
]
