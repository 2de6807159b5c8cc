"""Apache Kafka's jars, fetched once by Maven into the user's cache."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ...core.errors import SkipstreamError

_POM = Path(__file__).parent / "pom.xml"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_OPTIONS = ("--batch-mode", "--quiet", "-DoutputDirectory=jars", "-DincludeScope=runtime")


def program(name: str, package: str) -> str:
    if path := shutil.which(name):
        return path
    raise SkipstreamError(f"{name} is not on the PATH: the broker needs {package}")


def kafka_jars(pom: Path = _POM) -> Path:
    """The folder of jars. It appears whole or not at all."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skipstream"
    jars = cache / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if jars.is_dir():
        return jars
    maven = program("mvn", "Maven to fetch Apache Kafka")
    print(f"Fetching Apache Kafka into {jars}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        # Maven writes beside the pom, and site-packages may be read-only.
        shutil.copy(pom, Path(scratch, "pom.xml"))
        result = subprocess.run([maven, _COPY, *_OPTIONS], cwd=scratch, capture_output=True, text=True)
        if result.returncode:
            cause = (result.stdout + result.stderr).strip().partition("\n")[0]
            raise SkipstreamError(f"Maven could not fetch Apache Kafka: {cause}")
        with suppress(OSError):  # another process was first
            Path(scratch, "jars").rename(jars)
    return jars
