"""Reads JSON values through the payload decoder. Keys are found by name, as a table's columns are."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

import msgspec

from ..payloads import decode_batch
from .columns import find_by_name, require_by_name
from .json_values import Values
from .options import FileOptions
from .rows import FileFault, Rows

_decode_record = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_ROLES = ("text", "id", "lang", "created_at")
_DECODER_READS = {*_ROLES, "full_text", "id_str"}


def read_json(
    blocks: Iterable[Values], options: FileOptions, numbers: Iterator[int], labelled: bool
) -> Iterator[Rows]:
    renaming: dict[str, str] | None = None
    for lines, values in blocks:
        if renaming is None and (first := next(filter(None, map(_record, values)), None)):
            renaming = _find_keys(first, options)
        payloads = [_renamed(value, renaming, options) for value in values] if renaming else values
        decoded = decode_batch(payloads, missing_id=lambda index: str(next(numbers)))
        rows = Rows(decoded.tweets, notices=decoded.notices)
        for index, reason, detail in decoded.rejected:
            if reason == "invalid_utf8":
                detail += ": name the file's encoding with --encoding"
            elif reason == "no_text" and not options.text_column and b'"text"' not in payloads[index]:
                detail += ": name the key that holds it with --text-column"
            rows.rejected.append((lines[index], detail))
        if labelled:
            sources = range(len(values)) if decoded.sources is None else decoded.sources
            rows.labels = [(lines[index], _label(values[index], options)) for index in sources]
        yield rows


def _record(value: bytes) -> dict[str, msgspec.Raw]:
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _decode_record(value)
    return {}


def _find_keys(record: dict[str, msgspec.Raw], options: FileOptions) -> dict[str, str]:
    """The key for each field of a plain tweet; nothing if the decoder can read such records as they are."""
    names = [name for name, value in record.items() if bytes(value)[:1] not in b"[{"]
    found = {role: find_by_name(names, role, options) for role in _ROLES}
    keys = {role: names[index] for role, index in found.items() if index is not None}
    is_unusual = options.text_column or options.id_column or {*keys.values()} - _DECODER_READS
    return keys if "text" in keys and is_unusual else {}


def _renamed(value: bytes, keys: dict[str, str], options: FileOptions) -> bytes:
    record = _record(value)
    if not record or not (keys["text"] in record or options.text_column):
        return value
    renamed = {role: record[key] for role, key in keys.items() if key in record}
    if keys["text"] in _DECODER_READS and not options.text_column:  # its whole text may lie deeper
        renamed = {key: value for key, value in record.items() if key != "id_str"} | renamed
    return msgspec.json.encode(renamed)


def _label(value: bytes, options: FileOptions) -> str:
    record = _record(value)
    try:
        label = msgspec.json.decode(record[_label_key(tuple(record), options)])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FileFault(f"a label cannot be read: {error}") from None
    return "" if label is None else str(label)


@lru_cache(maxsize=64)
def _label_key(names: tuple[str, ...], options: FileOptions) -> str:
    return names[require_by_name(names, "label", options)]
