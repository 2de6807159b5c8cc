"""What comes around or inside a message that is nearly JSON."""

import re
from codecs import BOM_UTF8

# A schema registry's header: Confluent's, Apicurio's with its longer id, and AWS Glue's.
_HEADER = rb"\x00.{4}(?:.{4})??|\x03\x00.{16}"
_FRAMED_JSON = re.compile(rb'(?:%b)(?=\[?\s*\{\s*["}])' % _HEADER, re.DOTALL)
_BINARY = re.compile(
    rb"%b|\x03\x05.{16}|Obj\x01|\xc3\x01" % _HEADER, re.DOTALL
)  # the last two are Avro's own
# An escaped backslash, a whole surrogate pair, or (captured) half of one.
_SURROGATES = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][\da-f]{2})", re.IGNORECASE)
_STRING_OR_NOT_FINITE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)')

is_avro_or_protobuf = _BINARY.match


def unframed(value: bytes | None) -> bytes | None:
    """JSON without a schema registry's header; anything else as it is."""
    return value[header.end() :] if value and (header := _FRAMED_JSON.match(value)) else value


def mended(value: bytes) -> bytes:
    """Forgive a header, a byte-order mark, Python's NaN, and the half emoji left by a cut in UTF-16."""
    value = bytes(unframed(value) or b"")
    if b"NaN" in value or b"Infinity" in value:
        value = _STRING_OR_NOT_FINITE.sub(lambda match: b"null" if match[1] else match[0], value)
    return _SURROGATES.sub(lambda match: rb"\ufffd" if match[1] else match[0], value.removeprefix(BOM_UTF8))
