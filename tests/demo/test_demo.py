import json
import os
import random
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager

import psutil
import pytest

from skipstream.core import load_model
from skipstream.streams.demo.story import POSTS
from skipstream.streams.kafka.embedded import PARTITION_BYTES
from tests.feeds.servers import jetstream, post
from tests.streams.cluster import wait_until
from tests.support import SKIPSTREAM, skipstream

NO_PROXY = urllib.request.ProxyHandler({})


@contextmanager
def demo(folder, *arguments):
    """With no Java or any other program on its path, and `folder` for its temporary files."""
    environment = os.environ | {"PATH": "", "TMPDIR": str(folder)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(
        [*SKIPSTREAM, "demo", *arguments], env=environment, start_new_session=True, **streams
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def read_until(process, wanted):
    assert any(wanted in line for line in process.stdout), process.stderr.read()


def complaints(stderr):
    return [line for line in stderr.splitlines() if "compiling" not in line]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module", autouse=True)
def story(tmp_path_factory, demo_port):
    """It mostly waits for its plot, so it runs beside the other tests."""
    folder = tmp_path_factory.mktemp("story")
    with demo(folder) as process:
        yield process, folder


def test_a_file_many_times_the_brokers_memory_loses_nothing(tmp_path):
    chance, path = random.Random(0), tmp_path / "tweets.jsonl"

    def noise(size):
        return chance.randbytes(size).hex().translate(str.maketrans("abcdef", "012345"))

    texts = [f"I love it {noise(100)}" for _ in range(100_000)]  # hard to compress
    texts += [f"I hate it {noise(20_000)}" for _ in range(400)]
    lines = [json.dumps({"id": str(number), "text": text, "lang": "en"}) for number, text in enumerate(texts)]
    path.write_text("\n".join([*lines, '{"id": "x", "text": "hallo", "lang": "nl"}']))
    assert path.stat().st_size > 7 * PARTITION_BYTES
    counts = json.loads(skipstream("demo", path, "--once", "--json").stdout)
    assert (counts["sent"], counts["labelled"], counts["skipped"], counts["rejected"]) == (
        100_401,
        100_401,
        1,
        0,
    )


def test_once_does_not_wait_for_the_clock_to_close_a_window(tmp_path):
    (watch := tmp_path / "watch.toml").write_text('window_seconds = 86400\n[topics.Tea]\nterms = ["tea"]')
    (path := tmp_path / "tweets.txt").write_text("I love this tea\nI hate this tea\n")
    assert "1 positive" in skipstream("demo", path, "--once", "--watch", watch, timeout=240).stdout


def test_a_live_feed_is_shown_and_even_kill_9_leaves_no_process(tmp_path):
    with (
        jetstream([post(number, "What a lovely day") for number in range(25)]) as server,
        demo(tmp_path, "--live", "bluesky", "--url", server.url) as process,
    ):
        read_until(process, "25 positive")
        children = process.children(recursive=True)
        process.kill()
        assert len(children) == 3
        wait_until(lambda: all(map(is_gone, children)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv: No such file"),
        ([os.devnull], "no tweets"),
        (["--watch", POSTS], "not valid TOML"),
        (["--live", "bluesky", "--url", "ws://127.0.0.1:1", "--once"], "--live is endless"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause):
    result = skipstream("demo", *arguments, check=False)
    assert (result.returncode, result.stdout, len(complaints(result.stderr))) == (1, "", 1)
    assert cause in result.stderr


def signed_in(process):
    """The dashboard's address, and a client that has followed the link that the demo printed."""
    address = process.stdout.readline().removeprefix("The dashboard is at ").strip()
    opener = urllib.request.build_opener(NO_PROXY, urllib.request.HTTPCookieProcessor())
    opener.open(process.stdout.readline().removeprefix("Sign in at ").strip())
    return address, opener


def test_a_model_larger_than_the_brokers_memory_takes_over_and_is_rolled_back(tmp_path):
    model = load_model().with_corrections({"outage": "neutral"})
    assert len(model.to_bytes()) > PARTITION_BYTES
    model.save(path := tmp_path / "mine.model")

    def labelling():
        return {tweet["model"] for tweet in json.load(opener.open(f"{address}api/tweets"))["tweets"]}

    with demo(tmp_path) as process:
        address, opener = signed_in(process)
        skipstream("models", "publish", path, env=process.children()[0].environ())
        wait_until(lambda: labelling() == {model.version})
        assert json.load(opener.open(f"{address}api/model"))["version"] == model.version
        opener.open(f"{address}api/rollback", b"{}")
        wait_until(lambda: labelling() == {load_model().version})


def test_the_story_raises_its_alert_and_ctrl_c_leaves_nothing(story):
    process, folder = story
    address, opener = signed_in(process)
    read_until(process, "Zephyrnet more negative")
    wait_until(lambda: b'"outage"' in opener.open(f"{address}api/themes?topic=Zephyrnet").read())
    first, end = json.load(opener.open(f"{address}api/state"))["span"]
    newest = json.load(opener.open(f"{address}api/tweets?end={end - 1}"))["tweets"]
    counted = json.load(opener.open(f"{address}api/overview?start={first}&end={end}"))["topics"][0]["counts"]
    assert sum(counted) >= max(
        int(tweet["id"]) for tweet in newest
    )  # ids count up from 1, so none was missed
    children = process.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert (complaints(process.communicate()[1]), process.returncode) == ([], 0)
    assert len(children) == 2 and all(map(is_gone, children))
    assert list(folder.iterdir()) == []


def test_a_port_that_is_taken_is_refused_before_anything_starts():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = skipstream("demo", "--json", "--port", port, check=False)
    assert result.returncode == 1 and f"cannot listen on 127.0.0.1:{port}" in result.stderr
