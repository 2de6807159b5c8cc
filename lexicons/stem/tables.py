"""The tab-separated tables in this folder, and the sources that they are built from."""

import lzma
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from ..errors import LexiconError

DATA = Path(__file__).parent
Row = TypeVar("Row")


def read_lines(path: Path) -> list[str]:
    content = path.read_bytes()
    try:
        text = (lzma.decompress(content) if path.suffix == ".xz" else content).decode("utf-8-sig")
    except (lzma.LZMAError, UnicodeDecodeError) as error:
        raise LexiconError(f"{path} is not UTF-8 text, plain or in .xz: {error}") from error
    return (
        unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").rstrip("\n").split("\n")
    )


def read_rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in read_lines(path)]


def parse_source(path: Path, parse: Callable[..., Row], expected: str) -> list[Row]:
    """`parse(*columns)` for each line of a user's file."""
    parsed = []
    for number, columns in enumerate(read_rows(path), 1):
        try:
            parsed.append(parse(*columns))
        except (TypeError, ValueError) as error:
            raise LexiconError(f"{path}, line {number}: expected {expected}") from error
    return parsed


def parse_score(text: str, lowest: float, highest: float) -> float:
    if not lowest <= float(text) <= highest:
        raise ValueError(text)
    return float(text)


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    lines = sorted("\t".join(map(str, row)) + "\n" for row in rows)
    if not lines:
        raise LexiconError(f"the source has no words for {path.name}")
    path.write_bytes(lzma.compress("".join(lines).encode()))
