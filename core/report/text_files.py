"""Posts' text, in plain files beside the database, where it can be overwritten in place.

DuckDB leaves deleted rows legible in its blocks and its log until the whole file is written anew. Here
erasing a post costs one small write, however large the store is.

The files are one long sequence of bytes, and a text's address is its position in that. Each text comes after
a line break, and lies whole in the file in which it starts. Erasing turns both to zeros.
"""

import mmap
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FILE_BYTES = 2 << 20
_MARK = b"\n"


class TextFiles:
    """Any thread may read. One thread writes, and its changes are on disk when a call returns."""

    def __init__(self, folder: Path | None) -> None:
        """Without a `folder` there is one file with no name, which cannot outlive the process."""
        self._folder = folder
        self._unnamed = None if folder else TemporaryFile()  # noqa: SIM115
        self.file_bytes = FILE_BYTES if folder else 1 << 62
        if folder:
            folder.mkdir(mode=0o700, exist_ok=True)

    def close(self) -> None:
        if self._unnamed:
            self._unnamed.close()

    def size(self) -> int:
        return sum(path.stat().st_size for path in self._paths().values())

    def append(self, texts: pa.ChunkedArray, end: int) -> tuple[np.ndarray, np.ndarray, int]:
        """Write them from the address `end` on. Returns their addresses, their sizes and the new end."""
        marked = pc.binary_replace_slice(texts.cast(pa.large_binary()).combine_chunks(), 0, 0, _MARK)
        offsets = np.concatenate(([0], pc.binary_length(marked).to_numpy().cumsum()))
        for number, run in self._by_file(end + offsets[:-1]):
            with self._writing(number, create=True) as file:
                file.seek((end + offsets[run.start]) % self.file_bytes)
                file.write(marked.buffers()[2][offsets[run.start] : offsets[run.stop]])
        return end + offsets[:-1], np.diff(offsets) - len(_MARK), end + int(offsets[-1])

    def read(self, addresses: np.ndarray, sizes: np.ndarray) -> pa.Array:
        """The texts, with null for one that has been erased."""
        order = addresses.argsort()
        addresses, sizes = addresses[order], sizes[order]
        # A little at a time even from one large file, since all that is mapped counts as memory.
        runs = (run for _, run in self._by_file(addresses, min(self.file_bytes, 4 * FILE_BYTES)))
        parts = [self._read(addresses[run][0] // self.file_bytes, addresses[run], sizes[run]) for run in runs]
        return pa.concat_arrays([pa.nulls(0, pa.large_string()), *parts]).take(order.argsort())

    def erase(self, addresses: np.ndarray, sizes: np.ndarray) -> None:
        addresses, firsts = np.unique(addresses, return_index=True)
        for number, run in self._by_file(addresses):
            starts = addresses[run] % self.file_bytes
            ends = starts + len(_MARK) + sizes[firsts[run]]
            apart = starts[1:] != ends[:-1]  # neighbours take one write
            with suppress(FileNotFoundError), self._writing(number) as file:
                for start, end in zip(starts[np.r_[True, apart]], ends[np.r_[apart, True]], strict=True):
                    file.seek(start)
                    file.write(bytes(end - start))

    def keep_only(self, numbers: Collection[int]) -> None:
        """Remove the other files."""
        for number, path in self._paths().items():
            if number not in numbers:
                path.unlink()

    def truncate(self, end: int) -> None:
        """Remove what was written from the address `end` on, by a transaction that never finished."""
        for number, path in self._paths().items():
            if (kept := end - number * self.file_bytes) <= 0:
                path.unlink()
            elif kept < path.stat().st_size:
                os.truncate(path, kept)

    def _read(self, number: int, addresses: np.ndarray, sizes: np.ndarray) -> pa.Array:
        try:
            with self._open(number, os.O_RDONLY) as file:
                data = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        except (FileNotFoundError, ValueError):  # the second is for an empty file
            return pa.nulls(len(addresses), pa.large_string())
        marks = addresses % self.file_bytes
        # Every other item of this array is a text, and the rest are the gaps between them.
        bounds = (np.column_stack((marks, marks + sizes)).ravel() + len(_MARK)).clip(max=len(data))
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
        items = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
        texts = items.take(np.arange(0, len(items), 2))
        # The mark is read last, so a text that was erased while it was being copied counts as erased.
        is_whole = (data.take(marks, mode="clip") == ord(_MARK)) & (marks + sizes < len(data))
        return pc.if_else(is_whole, texts, None).cast(pa.large_string())

    def _by_file(self, addresses: np.ndarray, size: int = 0) -> Iterator[tuple[int, slice]]:
        """Each file's number, and which of the sorted addresses lie in it; or each stretch's, of `size`."""
        numbers, firsts = np.unique(addresses // (size or self.file_bytes), return_index=True)
        for number, run in zip(numbers.tolist(), pairwise([*firsts, len(addresses)]), strict=True):
            yield number, slice(*run)

    def _paths(self) -> dict[int, Path]:
        return {int(path.name): path for path in self._folder.glob("[0-9]" * 12)} if self._folder else {}

    def _open(self, number: int, flags: int) -> BinaryIO:
        if self._unnamed:
            return os.fdopen(os.dup(self._unnamed.fileno()), "wb")
        return os.fdopen(os.open(f"{self._folder}/{number:012}", flags, 0o600), "wb" if flags else "rb")

    @contextmanager
    def _writing(self, number: int, create: bool = False) -> Iterator[BinaryIO]:
        with self._open(number, os.O_WRONLY | os.O_CREAT * create) as file:
            yield file
            file.flush()
            if self._folder:
                os.fsync(file.fileno())
