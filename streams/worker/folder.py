"""A worker's own folder. It holds only copies of topics, so a doubtful one is emptied and recovered."""

import fcntl
import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rocksdict import Options, Rdict

from ..logs import log


@contextmanager
def claim_folder(data_dir: Path, prefix: str) -> Iterator[Path]:
    """The first folder under `data_dir` that no running worker holds."""
    for number in itertools.count():
        folder = data_dir / f"{prefix}-{number}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder
            return


def check_tables(folder: Path, origin: str) -> None:
    """Empty the tables unless they can be read whole and were copied from the topics that `origin` names."""
    tables, stamp = folder / "tables", folder / "origin"
    if tables.exists() and (doubt := _doubt(tables, stamp, origin)):
        log.warning("the tables in %s %s; recovering them from Kafka", folder, doubt)
        shutil.rmtree(tables)
    stamp.write_text(origin)


def distrust_tables(folder: Path) -> None:
    (folder / "origin").unlink(missing_ok=True)


def _doubt(tables: Path, stamp: Path, origin: str) -> str | None:
    if not stamp.exists() or not set(origin.encode().splitlines()) <= set(stamp.read_bytes().splitlines()):
        return "may not match their topics"
    for path in tables.glob("*.db"):
        try:
            _read_whole(path)
        except Exception as error:  # rocksdict raises no narrower kind
            return f"are damaged ({error})"
    return None


def _read_whole(path: Path) -> None:
    options = Options(raw_mode=True)
    options.create_if_missing(False)
    with Rdict(str(path), options) as database:
        cursor = database.iter()
        cursor.seek_to_first()
        while cursor.valid():
            cursor.next()
        cursor.status()
        del cursor  # it would keep the database open
