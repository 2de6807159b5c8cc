import os
import sys
from pathlib import Path

import pytest

# Every test, and every process a test starts, runs compiled code with its bounds checked.
# numba's cache does not record that setting, so such code is cached apart.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(sys.prefix) / "numba-checked"))
# Tests run side by side, and a library's threads spin while they wait for one that has no core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Some images turn bytecode off, and then each of hundreds of commands would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from tests.support import DATA

pytest_plugins = ["tests.streams.fixtures"]


@pytest.fixture(scope="session")
def data():
    """The folder of corpora."""
    if not DATA.is_dir():
        pytest.skip(f"no corpora at {DATA}: set SKIPSTREAM_DATA")
    return DATA
