import os
import sys
from pathlib import Path

import pytest

# Every test, and every process a test starts, runs compiled code with its bounds checked.
# numba's cache does not record that setting, so such code is cached apart.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(sys.prefix) / "numba-checked"))

from tests.support import DATA

pytest_plugins = ["tests.streams.fixtures"]


@pytest.fixture(scope="session")
def data():
    """The folder of corpora."""
    if not DATA.is_dir():
        pytest.skip(f"no corpora at {DATA}: set SKIPSTREAM_DATA")
    return DATA
