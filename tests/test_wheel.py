"""A built wheel works from an empty folder, read-only, for a user who is not root."""

import base64
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.streams.cluster import send, wait_until
from tests.support import ROOT

# Root becomes nobody, who may still read everything: the interpreter can be in root's home.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
AS_NOBODY += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


def uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], check=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With the wheel installed in it. Not under pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        home, build = Path(folder), tmp_path_factory.mktemp("wheel")
        home.chmod(0o777)
        source, environment = build / "source", home / "environment"
        leave_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "kafka-data")
        shutil.copytree(ROOT, source, ignore=leave_out)
        uv("build", "--wheel", "--out-dir", build, source)
        uv("venv", "--python", sys.executable, environment)
        uv("pip", "install", "--python", environment, *build.glob("*.whl"))
        shutil.rmtree(source)
        for package in environment.glob("lib/*/site-packages/skipstream/**/"):
            package.chmod(0o555)
        yield home


@contextmanager
def running(home, *arguments, **variables):
    command = [*AS_NOBODY * (os.geteuid() == 0), home / "environment/bin/skipstream", *arguments]
    variables |= {"HOME": str(home), "TMPDIR": str(home), "PATH": "/usr/bin:/bin"}
    variables["PYTHONPYCACHEPREFIX"] = str(home / "bytecode")  # or each process compiles every library
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=home, env=variables, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def skipstream(home, *arguments, text=""):
    with running(home, *arguments) as process:
        output, messages = process.communicate(text)
    assert process.returncode == 0, messages
    return json.loads(output), messages


def assert_it_serves_the_page_and_tweets(process):
    said = process.stdout.readline()
    assert said.startswith("The dashboard is at "), process.stderr.read()
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    opener.open(process.stdout.readline().removeprefix("Sign in at ").strip())

    def get(path):
        with opener.open(said.split()[-1] + path, timeout=120) as response:
            return response.read().decode()

    files = re.findall(r'"([\w/]+\.(?:js|css))"', get(""))
    assert len(files) >= 3 and all(map(get, files))
    assert wait_until(lambda: json.loads(get("api/tweets"))["tweets"])[0]["text"]


def test_classify_compiles_only_once(home):
    tweet, messages = skipstream(home, "classify", text="I love it\n")
    assert tweet["label"] == "positive"
    assert "compiling for this machine" in messages
    assert skipstream(home, "classify", text="I hate it\n")[1] == ""


def test_the_report(home):
    report, _ = skipstream(home, "report", "-", "--json", "--out", "page.html", text="I love it\nOh no\n")
    assert report["topics"]["all"]["tweets"] == 2
    page = (home / "page.html").read_text()
    packed = re.search(r'"packed":"([^"]+)"', page)[1]
    assert b"I love it" in gzip.decompress(base64.b64decode(packed)) and "Plotly" in page


@pytest.mark.usefixtures("demo_port")
def test_the_demo(home):
    with running(home, "demo") as process:
        assert_it_serves_the_page_and_tweets(process)
        process.terminate()
        assert process.wait() == 0


def test_the_dashboard(home, connection):
    tweet, _ = skipstream(home, "classify", text="I love it\n")
    send(connection, "labelled", [json.dumps(tweet).encode()])
    with running(home, "dashboard", "--port=0", **connection.environment()) as process:
        assert_it_serves_the_page_and_tweets(process)
