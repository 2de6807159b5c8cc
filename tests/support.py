"""What tests and benchmarks share."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SKIPSTREAM_DATA", ROOT.parent / "shared" / "data"))
SKIPSTREAM = [str(Path(sys.executable).with_name("skipstream"))]


def skipstream(*arguments, check=True, **options):
    """Run the command as a user would, and return the finished process."""
    from skipstream.lexicons.native.caching import COMPILING

    process = subprocess.run([*SKIPSTREAM, *map(str, arguments)], capture_output=True, text=True, **options)
    process.stderr = process.stderr.replace(f"{COMPILING}\n", "")  # only on a machine's first run
    assert not check or process.returncode == 0, process.stderr
    return process
