import os
import sys
from concurrent.futures import ThreadPoolExecutor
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

from skipstream.streams.kafka.apache import kafka_jars
from tests.support import DATA, skipstream

pytest_plugins = ["tests.streams.fixtures"]

# These start first, so that none is left to run alone at the end.
SLOWEST = "faults test_wheel worker trends dashboard test_docs demo review kafka models notify".split()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{path}") for path in SLOWEST])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fetch Kafka and compile the loops once, not in every process. If either fails, the tests say why."""
    with ThreadPoolExecutor() as pool:
        pool.submit(kafka_jars)
        pool.submit(skipstream, "demo", "--once", "--json", timeout=300)


@pytest.fixture(scope="session")
def data():
    """The folder of corpora."""
    if not DATA.is_dir():
        pytest.skip(f"no corpora at {DATA}: set SKIPSTREAM_DATA")
    return DATA
