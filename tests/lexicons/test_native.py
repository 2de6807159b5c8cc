"""Guards for the private parts of numba that the compiled loops rest on."""

import inspect
import os
import subprocess
import sys

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary

from skipstream.lexicons.native import caching, keytable, linking
from tests.support import ROOT

KERNELS = {
    "__init__.py": "",
    "inner.py": """
from skipstream.lexicons.native.compiled import kernel

@kernel
def step():
    return 1
""",
    "outer.py": """
from skipstream.lexicons.native.compiled import compiled
from .inner import step

@compiled
def run():
    return step() + 1
""",
    "help.py": "TEXT = 'old'",
}


def test_the_cache_overrides_a_method_of_its_shape():
    ours, theirs = (inspect.signature(kind.load_overload) for kind in (caching.Cache, FunctionCache))
    assert len(ours.parameters) == len(theirs.parameters)


def test_each_method_of_a_library_overrides_one_of_numbas():
    for kind in linking._Library, linking._Whole, linking._Part:
        assert {name for name, value in vars(kind).items() if callable(value)} <= set(dir(JITCodeLibrary))


def test_a_kernel_is_not_assembled_for_compiled_callers_alone():
    keys = np.array([7, 9], np.uint64)
    assert keytable.find_all(keytable.build_table(keys), keys).tolist() == [1, 2]
    assert (len(keytable._place.signatures), keytable._slot.signatures) == (1, [])


def test_only_a_change_to_what_a_kernel_imports_compiles_it_again(tmp_path):
    (package := tmp_path / "kernels").mkdir()
    for name, source in KERNELS.items():
        (package / name).write_text(source)

    def run():
        command = [sys.executable, "-B", "-c", "from kernels.outer import run; print(run())"]
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True
        )
        return int(done.stdout), caching.COMPILING in done.stderr

    assert run() == (2, True)
    (package / "help.py").write_text("TEXT = 'new'")
    assert run() == (2, False)
    (package / "inner.py").write_text(KERNELS["inner.py"].replace("1", "5"))
    assert run() == (6, True)


def test_numba_is_imported_nowhere_else():
    files = [file for folder in ("core", "lexicons", "streams") for file in (ROOT / folder).rglob("*.py")]
    imports = ("import numba", "from numba", "from llvmlite")
    users = {file.parent for file in files if any(line in file.read_text() for line in imports)}
    assert users == {ROOT / "lexicons" / "native"}
