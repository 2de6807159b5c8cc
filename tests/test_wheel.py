"""A built wheel works from an empty folder, read-only, for a user who is not root."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT

# Root becomes nobody, who may still read everything: the interpreter can be in root's home.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
AS_NOBODY += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


def uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], check=True)


@pytest.fixture
def home():
    """Not under pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def test_the_wheel_runs_on_its_own(tmp_path, home):
    source, environment = tmp_path / "source", home / "environment"
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "kafka-data")
    shutil.copytree(ROOT, source, ignore=leave_out)
    uv("build", "--wheel", "--out-dir", tmp_path, source)
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, *tmp_path.glob("*.whl"))
    shutil.rmtree(source)
    for folder in environment.glob("lib/*/site-packages/skipstream/**/"):
        folder.chmod(0o555)

    def skipstream(*arguments, text=""):
        command = [*AS_NOBODY * (os.geteuid() == 0), environment / "bin/skipstream", *arguments]
        variables = {"HOME": str(home), "TMPDIR": str(home), "PATH": "/usr/bin:/bin"}
        process = subprocess.run(command, input=text, capture_output=True, text=True, cwd=home, env=variables)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout), process.stderr

    tweet, messages = skipstream("classify", text="I love it\n")
    assert tweet["label"] == "positive"
    assert "compiling for this machine" in messages
    assert skipstream("classify", text="I hate it\n")[1] == ""
    counts, _ = skipstream("demo", "--once", "--json")
    assert counts["labelled"] == counts["sent"] >= 200
