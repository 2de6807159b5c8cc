"""Runs the speed benchmarks one after another, each in a process of its own."""

import subprocess
import sys

from tests.support import DATA

BENCHMARKS = ["models", "interfaces", "classify", "worker", "steady", "swaps", "replay", "ingest"]
BENCHMARKS += ["trends_rate", "trends_backlog", "dashboard", "review", "history", "toward"]

if not DATA.is_dir():
    sys.exit(f"The benchmarks need real tweets, and there are none at {DATA}: set SKIPSTREAM_DATA")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
