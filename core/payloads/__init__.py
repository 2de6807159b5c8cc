"""The one decoder for payloads, on the raw topic and in files alike."""

from .decoder import MAX_PAYLOAD_BYTES, NOTICES, REASONS, Decoded, Rejection, decode_batch

__all__ = ["MAX_PAYLOAD_BYTES", "NOTICES", "REASONS", "Decoded", "Rejection", "decode_batch"]
