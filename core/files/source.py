"""A file or standard input as UTF-8, in chunks that are passed on as soon as they arrive."""

import codecs
import gzip
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase, BufferedReader
from itertools import chain
from pathlib import Path
from typing import cast

import pyarrow as pa

from ..batch import from_texts, line_spans
from ..payloads import MAX_PAYLOAD_BYTES
from .rows import FileFault

Source = Path | zipfile.Path
CHUNK_BYTES = 1 << 20  # enough tweets that Python's share of each batch is small
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook, which is read only from a file of its own",
    b"\xd0\xcf\x11\xe0": "an Excel workbook, which is read only from a file of its own",
    b"PAR1\x15": "a Parquet file, which is read only from a file of its own",
    b"Obj\x01": "an Avro file",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
_ENCODING_HINT = "name its encoding with --encoding, such as cp1252 or utf-16"


def read_chunks(path: Source, encoding: str | None) -> Iterator[bytes]:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as raw:
        file = cast(BufferedReader, raw)
        is_gzip = file.peek(1)[:1] == b"\x1f"
        chunks = _raw_chunks(gzip.GzipFile(fileobj=file, mode="rb") if is_gzip else file, file.seekable())
        head = next(chunks)
        for magic, kind in _NOT_TEXT.items():
            if head.startswith(magic):
                raise FileFault(f"it is {kind}: save or unpack it as CSV, JSON Lines or plain text")
        chunks = chain([head], chunks)
        if encoding or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            chunks = _transcode(chunks, encoding or "utf-16")
        head = next(chunks, b"")
        if b"\0" in head[:4]:
            raise FileFault(f"it is not {encoding or 'UTF-8'} text: {_ENCODING_HINT}")
        yield head.removeprefix(codecs.BOM_UTF8)
        yield from chunks


def _raw_chunks(file: BufferedIOBase, is_at_rest: bool) -> Iterator[bytes]:
    """Large chunks of a file on disk; whatever a pipe has, without waiting for more."""
    chunk, size = b"", CHUNK_BYTES // 4  # the first has the header, and is read the slow way
    try:
        while more := file.read1(size):
            chunk += more
            if len(chunk) >= size or not is_at_rest:
                yield chunk
                chunk, size = b"", CHUNK_BYTES
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        yield chunk
        raise FileFault(f"its compressed data is damaged or cut off ({error})") from None
    yield chunk


def _transcode(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        "".encode(encoding)  # refuses the codecs that are not for text
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except LookupError:
        raise FileFault(f"--encoding {encoding} is no known encoding") from None
    except UnicodeError as error:
        raise FileFault(f"it is not {encoding} ({error}): {_ENCODING_HINT}") from None


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that each stop after a line's ending, which may be LF, CRLF or CR."""
    pending = bytearray()
    after_return = False
    for chunk in filter(None, chunks):
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        end = chunk.rfind(b"\n") + 1
        if end := chunk.rfind(b"\r", end) + 1 or end:
            yield b"".join((pending, memoryview(chunk)[:end]))
            pending.clear()
        pending += chunk[end:]
        if len(pending) > MAX_PAYLOAD_BYTES:
            raise FileFault(f"it has a line longer than the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if pending:
        yield bytes(pending) + b"\n"


def with_newlines(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def decode_lines(block: bytes, first_line: int) -> list[str]:
    """The lines of a block, without their endings."""
    return _decoded(with_newlines(block), first_line).split("\n")[:-1]


def line_array(block: bytes, first_line: int) -> pa.StringArray:
    _decoded(block := with_newlines(block), first_line)
    return from_texts(line_spans(block))


def _decoded(block: bytes, first_line: int) -> str:
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise FileFault(f"line {line} is not UTF-8: {_ENCODING_HINT}") from None
