"""Reads the sheet of posts in an Excel or OpenDocument workbook."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, cast

from ..errors import import_extra
from ..payloads.fields import rank
from .columns import SAMPLE_ROWS
from .layout import Layout, Row, Sample, find_layout
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows
from .tables import read_table, with_some_text

# The memory that a workbook may take: this much, and this many bytes more for each of its own.
_FREE_BYTES, _MAX_RATIO = 512 << 20, 50


def read_workbook(path: Path, options: FileOptions, counter: RowCounter, labelled: bool) -> Iterator[Rows]:
    import_extra("python_calamine", "excel")
    limit = _FREE_BYTES + _MAX_RATIO * path.stat().st_size
    program = [sys.executable, "-P", str(Path(__file__).with_name("sheet_process.py"))]
    arguments = [str(path), str(limit), str(SAMPLE_ROWS), options.sheet or ""]
    with Popen([*program, *arguments], bufsize=1 << 20, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
        questions, answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        try:
            name, layout = _choose_sheet(_receive(answers, limit), options, labelled)
            pickle.dump(name, questions)
            questions.flush()
            stretches = iter(lambda: _receive(answers, limit), None)
            yield from with_some_text(read_table(stretches, layout, options, counter), layout)
        finally:
            process.kill()


def _receive(answers: IO[bytes], limit: int) -> Any:
    try:
        answer = pickle.load(answers)
    except (EOFError, pickle.UnpicklingError):
        cause = (
            f"it needs more than the limit of {limit >> 20:,} MiB for a workbook of its size, or is damaged"
        )
        raise FileFault(f"{cause}: save its posts as CSV") from None
    if isinstance(answer, str):
        raise FileFault(f"it cannot be read as an Excel workbook: {answer[:200]}")
    return answer


def _choose_sheet(sheets: dict[str, list[Row]], options: FileOptions, labelled: bool) -> tuple[str, Layout]:
    """The one that was named, or the only one with cells, or the only one with a column of texts."""
    listed = ", ".join(map(repr, list(sheets)[:12]))
    if options.sheet and options.sheet not in sheets:
        raise FileFault(f"--sheet {options.sheet} is not among its sheets: {listed}")
    samples = {name: sample for name, rows in sheets.items() if (sample := Sample(rows)).rows}
    if not samples:
        raise FileFault("it is empty")
    if len(samples) == 1:
        ((name, sample),) = samples.items()
        return name, find_layout(sample, options, labelled)
    found = []
    for name, sample in samples.items():
        with suppress(FileFault):
            if any((layout := find_layout(sample, options, labelled)).names):
                found.append((name, layout))
    usual = [
        (name, layout)
        for name, layout in found
        if rank(layout.choice.columns["text"].name, "text") is not None
    ]
    if len(usual or found) != 1:
        raise FileFault(f"it has several sheets ({listed}): choose with --sheet")
    name, layout = (usual or found)[0]
    return name, layout
