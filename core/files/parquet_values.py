"""A Parquet file's rows as JSON values, so that paths reach its nested columns."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from .json_values import Values
from .rows import FileFault

_BATCH_ROWS = 2048
_encode = msgspec.json.Encoder(enc_hook=str).encode


def parquet_values(path: Path) -> Iterator[Values]:
    import pyarrow as arrow  # slow to import, and most files are not Parquet
    from pyarrow import parquet

    def readable(column: arrow.Array) -> arrow.Array:
        if arrow.types.is_timestamp(column.type):  # Python's times end at microseconds
            return column.cast(arrow.timestamp("us", column.type.tz), safe=False)
        with suppress(arrow.ArrowInvalid):  # some writers do not mark their strings as such
            return column.cast(arrow.string()) if arrow.types.is_binary(column.type) else column
        return column

    count = 0
    try:
        for batch in parquet.ParquetFile(path).iter_batches(_BATCH_ROWS):
            records = arrow.record_batch(list(map(readable, batch.columns)), batch.schema.names).to_pylist()
            yield range(count + 1, count + len(records) + 1), list(map(_encode, records))
            count += len(records)
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise FileFault(f"it cannot be read as Parquet: {str(error)[:200]}") from None
