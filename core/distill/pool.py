"""A pool: texts with a teacher's logits, as tab-separated `source negative neutral positive text`."""

import lzma
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ..errors import SkipstreamError
from ..labels import LABELS

VARIATION = "variation"  # the source of texts that were made up from others
_HEADER = "\t".join(("source", *LABELS, "text")) + "\n"


class Pool(NamedTuple):
    sources: list[str]
    logits: np.ndarray
    texts: list[str]

    def originals(self) -> list[str]:
        return [text for source, text in zip(self.sources, self.texts, strict=True) if source != VARIATION]


def _open(path: Path, mode: str, encoding: str | None = None) -> IO:
    opener: Callable[..., IO] = lzma.open if path.suffix == ".xz" else open
    return opener(path, mode, encoding=encoding)


def is_pool(path: Path) -> bool:
    with _open(path, "rb") as file:
        return _HEADER.strip().encode() in file.readline(100)


def read_pool(paths: Iterable[Path]) -> Pool:
    sources, logits, texts = [], [], []
    for path in paths:
        try:
            with _open(path, "rt", "utf-8-sig") as file:
                if file.readline() != _HEADER:
                    raise ValueError(f"its first line is not {_HEADER.strip()!r}")
                for line in filter(str.strip, file):
                    source, negative, neutral, positive, text = line.rstrip("\n").split("\t", 4)
                    logits.append((float(negative), float(neutral), float(positive)))
                    sources.append(source)
                    texts.append(text)
        except (ValueError, EOFError, lzma.LZMAError) as error:
            raise SkipstreamError(f"{path}: not a model-labelled pool: {error}") from error
    return Pool(sources, np.array(logits, np.float32).reshape(-1, len(LABELS)), texts)


def write_pool(parts: Iterable[Pool], path: Path) -> None:
    with _open(path, "wt", "utf-8") as file:
        file.write(_HEADER)
        for part in parts:
            for source, logits, text in zip(part.sources, part.logits.tolist(), part.texts, strict=True):
                print(source, *map("{:.2f}".format, logits), " ".join(text.split()), sep="\t", file=file)
