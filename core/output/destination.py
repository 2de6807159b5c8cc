"""The file that a command is to write, checked before the work that would be lost."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import SkipstreamError


def check_destination(out: Path, inputs: Iterable[Path | str | None]) -> None:
    """Refuse a file that is one of the command's inputs, or whose folder is missing."""
    if out.exists() and any(path and Path(path).exists() and out.samefile(path) for path in inputs):
        raise SkipstreamError(f"the output would overwrite {out}, which is an input")
    if not out.parent.is_dir():
        raise SkipstreamError(f"cannot write {out}: there is no folder {out.parent}")
