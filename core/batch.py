"""A batch of posts as Arrow columns: what readers give, and what the labeller, writers and store take.

Arrays are made from buffers here, because `pyarrow.array` and `to_numpy` import pandas if it is installed,
which takes as long as the rest of a command's start.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from ..lexicons.native.compiled import at, kernel, signed
from .text.batch import STRIDE, TextBatch, array_start, copy_bytes, pack, padded, string_at, well_formed
from .tweet import Tweet

SCHEMA = pa.schema(
    (name, pa.bool_() if name == "retweet" else pa.string()) for name in Tweet.__struct_fields__
)
_SPARE = bytes(STRIDE)
_TEXT, _RETWEET = map(SCHEMA.names.index, ("text", "retweet"))
_R, _T, _SPACE, _AT = b"RT @"
# A field's number, by the last letter and the length of its name.
_FIELD_OF = np.zeros((256, 16), np.uint8)
_FIELD_OF[[ord(name[-1]) for name in SCHEMA.names], list(map(len, SCHEMA.names))] = range(len(SCHEMA))


def batch_of(tweets: list[Tweet]) -> pa.RecordBatch:
    """The tweets as columns.

    >>> batch_of([Tweet("1", "hi", "en")]).select(["text", "lang"]).to_pylist()
    [{'text': 'hi', 'lang': 'en'}]
    """
    # As in `pack`, MessagePack is the quickest way from objects to one buffer.
    try:
        packed = msgspec.msgpack.encode((tweets, _SPARE))
    except UnicodeEncodeError:  # half a surrogate pair
        packed = msgspec.msgpack.encode(
            ([replace(tweet, text=well_formed(tweet.text)) for tweet in tweets], _SPARE)
        )
    data, size = np.frombuffer(packed, np.uint8)[1:], len(tweets)
    spans, are_null = np.zeros((len(SCHEMA), 2, size), np.int64), np.ones((len(SCHEMA), size), bool)
    counts = np.zeros(len(SCHEMA), np.int64)
    _find_fields(data, spans, are_null, counts)
    columns = [
        from_texts(TextBatch(data, *spans[field]), are_null[field] if count < size else None)
        if count and field != _RETWEET
        else pa.nulls(size, pa.string())
        for field, count in enumerate(counts.tolist())
    ]
    columns[_RETWEET] = _retweets(TextBatch(data, *spans[_TEXT]), ~are_null[_RETWEET])
    return pa.RecordBatch.from_arrays(columns, schema=SCHEMA)


def batch_from(retweets: np.ndarray, **columns: pa.Array) -> pa.RecordBatch:
    """A batch of these columns, which include `id` and `text`. The rest are null."""
    absent = dict.fromkeys(SCHEMA.names, pa.nulls(len(retweets), pa.string()))
    columns["retweet"] = _retweets(to_texts(columns["text"]), retweets)
    return pa.RecordBatch.from_arrays(list((absent | columns).values()), schema=SCHEMA)


def _retweets(texts: TextBatch, flags: np.ndarray) -> pa.BooleanArray:
    """Many exports mark a retweet only in its text."""
    _flag_retweets(*texts, flags)
    return from_numpy(flags)


def tweets_in(posts: pa.RecordBatch) -> list[Tweet]:
    columns = (
        [None] * len(each) if each.null_count == len(each) else each.to_pylist() for each in posts.columns
    )
    return list(map(Tweet, *columns))


def id_and_text(posts: pa.RecordBatch, row: int) -> tuple[str, str]:
    return posts["id"][row].as_py(), posts["text"][row].as_py()


def to_texts(strings: pa.StringArray) -> TextBatch:
    """A column's own buffer, for compiled code. A null is an empty text."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset).astype(np.int64)
    letters = np.frombuffer(data or b"", np.uint8)
    if strings.offset:  # a slice of a longer column
        letters, bounds = letters[bounds[0] :], bounds - bounds[0]
    letters = letters[: bounds[-1] + STRIDE]
    letters.flags.writeable = False  # or numba would compile each loop for both kinds
    ends = np.where(nulls_in(strings), bounds[:-1], bounds[1:]) if strings.null_count else bounds[1:]
    return TextBatch(letters, bounds[:-1], ends)


def line_spans(lines: bytes) -> TextBatch:
    """The lines without their newlines, and with no Python object for each."""
    data = np.frombuffer(lines, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    return TextBatch(data, np.concatenate(([0], ends + 1))[:-1], ends)


def to_numpy(column: pa.Array) -> np.ndarray:
    """A column of numbers or booleans that has no nulls."""
    return _unpacked_bits(column, 1) if column.type == pa.bool_() else np.from_dlpack(column)


def nulls_in(column: pa.Array) -> np.ndarray:
    if column.null_count in (0, len(column)):
        return np.full(len(column), column.null_count > 0)
    return ~_unpacked_bits(column, 0)


def from_strings(values: list[str | None]) -> pa.StringArray:
    if all(values):
        return from_texts(pack(values))  # type: ignore[arg-type]
    if values[0] is None and values.count(None) == len(values):
        return pa.nulls(len(values), pa.string())
    nulls = np.frombuffer(bytes([value is None for value in values]), bool)
    return from_texts(pack([value or "" for value in values]), nulls)


def take(strings: pa.StringArray, rows: Sequence[int]) -> pa.StringArray:
    """Of a column with no nulls. Arrow's own would import its functions, which slows a short command."""
    (data, starts, ends), chosen = to_texts(strings), np.array(rows, np.int64)
    return from_texts(TextBatch(data, starts[chosen], ends[chosen]))


def from_texts(texts: TextBatch, nulls: np.ndarray | None = None) -> pa.StringArray:
    """Its buffer has a stride to spare, so that no writer has to copy it."""
    offsets = np.empty(len(texts.starts) + 1, np.int32)
    joined = np.empty(_fill_offsets(texts.starts, texts.ends, offsets) + STRIDE, np.uint8)
    _join(*padded(texts), joined)
    return _array(pa.string(), len(texts.starts), nulls, offsets, joined)


def from_choices(values: Sequence[str], codes: np.ndarray) -> pa.StringArray:
    """Row i has `values[codes[i]]`, or null for the code -1."""
    data, starts, ends = pack([*values, ""])
    return from_texts(TextBatch(data, starts[codes], ends[codes]), codes < 0)


def from_numpy(values: np.ndarray, nulls: np.ndarray | None = None) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return _array(pa.from_numpy_dtype(values.dtype), len(values), nulls, data)


def _array(kind: pa.DataType, size: int, nulls: np.ndarray | None, *buffers: np.ndarray) -> pa.Array:
    validity = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(kind, size, [validity, *map(pa.py_buffer, buffers)])


def _unpacked_bits(column: pa.Array, buffer: int) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(column.buffers()[buffer], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(bool)


@kernel
def _find_fields(data: np.ndarray, spans: np.ndarray, are_null: np.ndarray, counts: np.ndarray) -> None:
    """Walk a MessagePack array of tweets. Each is a map without its defaults, so a `retweet` is true."""
    position = array_start(spans.shape[2])
    for row in range(spans.shape[2]):
        fields, position = signed(data[at(position)]) & 15, position + 1
        for _ in range(fields):
            length = signed(data[at(position)]) & 15
            field, position = _FIELD_OF[data[at(position + length)], at(length)], position + length + 1
            are_null[field, row] = False
            counts[field] += 1
            if field == _RETWEET:
                position += 1
            else:
                spans[field, 0, row], position = string_at(data, position)
                spans[field, 1, row] = position


@kernel
def _flag_retweets(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, flags: np.ndarray) -> None:
    for row in range(len(flags)):
        start = starts[row]
        if ends[row] - start >= 4 and data[start] == _R:
            flags[row] |= (data[start + 1], data[start + 2], data[start + 3]) == (_T, _SPACE, _AT)


@kernel
def _fill_offsets(starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> int:
    offsets[0] = size = 0
    for row in range(len(starts)):
        size += ends[row] - starts[row]
        offsets[row + 1] = size
    return size


@kernel
def _join(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    size = 0
    for row in range(len(starts)):
        size = copy_bytes(data, starts[row], ends[row], out, size)
