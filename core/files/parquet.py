"""Reads Parquet, in batches that are sized by their bytes."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import pyarrow as pa
from pyarrow import compute, parquet

from ..batch import from_strings
from ..payloads.formats import candidates
from ..tweet import MAX_TEXT_LENGTH
from .columns import SAMPLE_ROWS, choose_columns, sample_columns
from .csv_records import Grid
from .json_rows import read_json
from .json_values import Values
from .layout import Layout
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows
from .source import CHUNK_BYTES
from .tables import columns_to_keep, rows_of, with_some_text

_BATCH_ROWS, _BATCH_BYTES = 8_192, 16 << 20  # the most that is read at once
# A file may unpack to this many bytes, and to this many more for each byte of its own, as gzip can.
_FREE_BYTES, _MAX_RATIO = 256 << 20, 1_000
_open = partial(parquet.ParquetFile, buffer_size=CHUNK_BYTES, pre_buffer=False)  # not whole columns at once
_encode = msgspec.json.Encoder(enc_hook=str).encode


def read_parquet(path: Path, options: FileOptions, counter: RowCounter, labelled: bool) -> Iterator[Rows]:
    """As a table if it can be. Payloads, and texts in nested columns, are read as JSON records are."""
    try:
        schema = parquet.read_schema(path)
        if layout := _layout(path, schema, options, labelled):
            yield from with_some_text(_read_table(path, layout, options, counter), layout)
        else:
            yield from read_json(_as_json(path), options, counter, labelled)
    except (pa.ArrowException, OSError, KeyError, ValueError, OverflowError) as error:
        raise FileFault(f"it cannot be read as Parquet: {str(error)[:200]}") from None


def _layout(path: Path, schema: pa.Schema, options: FileOptions, labelled: bool) -> Layout | None:
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    is_nested, names = len(flat) < len(schema), schema.names
    if is_nested and (candidates(frozenset(names)) or {*options.columns.values(), *options.keep} - {*flat}):
        return None
    sample = next(_batches(path, flat, SAMPLE_ROWS), None)
    cells: Iterator[list[str]] = (
        _strings(sample[name]).to_pylist() if sample and name in flat else [] for name in names
    )
    try:
        choice = choose_columns(sample_columns(names, cells), options, labelled)
    except FileFault:
        if not is_nested:
            raise
        return None
    is_flat = all(column.name in flat for column in choice.columns.values())
    is_complete = "time" in choice.columns and not choice.remarks
    has_records = any("struct" in str(field.type) for field in schema)  # which may hold a likelier column
    return Layout(names, choice) if is_flat and (is_complete or not has_records) else None


def _read_table(path: Path, layout: Layout, options: FileOptions, counter: RowCounter) -> Iterator[Rows]:
    to_keep, names, line = columns_to_keep(layout.names, options), layout.names, 1
    used = {column.position for column in layout.choice.columns.values()}
    for batch in _batches(path, [names[at] for at in {*to_keep.values(), *used}], _BATCH_ROWS):
        kept = pa.record_batch({name: batch[names[at]] for name, at in to_keep.items()})
        if any(field.type != pa.string() for field in kept.schema):
            kept = [msgspec.Raw(_encode(record)) for record in kept.to_pylist()]
        columns = [_strings(batch[name]) if at in used else None for at, name in enumerate(names)]
        yield rows_of(
            Grid(range(line, line + len(batch)), columns), layout, options, counter, kept if to_keep else None
        )
        line += len(batch)


def _as_json(path: Path) -> Iterator[Values]:
    line = 1
    for batch in _batches(path, None, _BATCH_ROWS):
        yield Values(list(map(_encode, batch.to_pylist())), partial(range, line, line + len(batch)))
        line += len(batch)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_timestamp(column.type):  # Python's times end at microseconds
        return column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if "binary" in str(column.type) and not pa.types.is_nested(column.type):
        with suppress(pa.ArrowInvalid):  # some writers do not mark their strings as such
            return column.cast(pa.string())
    return column


def _strings(column: pa.Array) -> pa.StringArray:
    """A null is an empty cell, as it would be in a CSV file."""
    try:
        strings = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # such as pictures
        strings = pa.nulls(len(column), pa.string())
    if pa.types.is_timestamp(column.type):
        strings = compute.binary_replace_slice(strings, 10, 11, "T")
        strings = compute.replace_substring(strings, ".000000", "")
    return compute.coalesce(strings, from_strings([""])[0]) if strings.null_count else strings


def _batches(path: Path, names: list[str] | None, most_rows: int) -> Iterator[pa.RecordBatch]:
    """A few bytes can stand for any number of copies of a long value, so sizes are known before reading."""
    file, limit = _open(path), _FREE_BYTES + _MAX_RATIO * path.stat().st_size
    too_large = FileFault(f"it unpacks to more than the limit of {limit:,} bytes for a file of its size")
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    chunks = [list(map(group.column, range(group.num_columns))) for group in groups]
    if sum(chunk.total_uncompressed_size + chunk.num_values for own in chunks for chunk in own) > limit:
        raise too_large
    room = limit
    for number, group in enumerate(groups):
        wanted = (chunk for chunk in chunks[number] if names is None or chunk.path_in_schema in names)
        size = sum(_value_bytes(path, file, number, chunk) * chunk.num_values for chunk in wanted)
        rows = min(max(_BATCH_BYTES * group.num_rows // (size + 1), 1), most_rows)
        for batch in file.iter_batches(rows, [number], names, use_threads=False):
            batch = pa.record_batch(list(map(_plain, batch.columns)), batch.schema.names)
            if (room := room - batch.nbytes) < 0:
                raise too_large
            step = max(len(batch) * CHUNK_BYTES // (batch.nbytes + 1), 1)
            yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _value_bytes(
    path: Path, file: parquet.ParquetFile, group: int, chunk: parquet.ColumnChunkMetaData
) -> int:
    """What to allow for each value of a column: the longest that may be repeated, or else the average."""
    size, name = chunk.total_uncompressed_size, chunk.path_in_schema
    longest = max(size // max(chunk.num_values, 1), 8)
    if "DELTA_BYTE_ARRAY" in chunk.encodings or chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
        return min(size, MAX_TEXT_LENGTH * size // max(chunk.total_compressed_size, 1) // 10)
    if chunk.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in each for each in chunk.encodings):
        encoded = _open(path, metadata=file.metadata, read_dictionary=[name])
        for batch in encoded.iter_batches(SAMPLE_ROWS, [group], [name], use_threads=False):
            values = batch.column(0)
            while pa.types.is_nested(values.type):
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            if not pa.types.is_dictionary(values.type):
                break
            if len(values.dictionary):
                return max(longest, compute.max(compute.binary_length(values.dictionary)).as_py())
    return longest
