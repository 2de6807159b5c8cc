"""A dashboard process, and a browser to look at it with."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

from tests.streams.cluster import environment, wait_until
from tests.support import SKIPSTREAM

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Dashboard:
    """As a context manager it starts, waits until it listens, and is killed at the end."""

    def __init__(self, connection, folder, *arguments, token=""):
        self._command = [*SKIPSTREAM, "dashboard", "--port=0", f"--data-dir={folder}", *arguments]
        self._environment = environment(connection) | {"SKIPSTREAM_TOKEN": token}
        self.log = folder / "dashboard.log"
        self.token = token

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self._command, env=self._environment, stdout=log, stderr=log)
        try:
            self.address = self.wait_for(lambda: re.search(r"is at (\S+)\n", self.log.read_text()))[1]
            self.token = self.token or re.search(r"Sign in at \S+\?token=(\S+)\n", self.log.read_text())[1]
            self.headers = {"Authorization": f"Bearer {self.token}"}
            self.link = f"{self.address}?{urllib.parse.urlencode({'token': self.token})}"
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def wait_for(self, condition, seconds=180):
        def check():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_until(check, seconds)

    def request(self, path, body=None, headers=()):
        """The status and the text of the answer."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, content, self.headers | dict(headers))
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=120
            ) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def get(self, path, **values):
        status, text = self.request(f"api/{path}?{urllib.parse.urlencode(values)}")
        assert status == 200, text
        return json.loads(text)

    def counts(self, start=0, end=2**32):
        """For each topic: negative, neutral, positive, skipped and flood."""
        return {
            topic["name"]: topic["counts"] for topic in self.get("overview", start=start, end=end)["topics"]
        }


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    # The whole browser spends two seconds on its address bar for each new tab.
    path = next(
        filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser"])), None
    )
    assert path, "these tests need chromium on the PATH: run `make system`"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def tab(browser, address, **settings):
    """Fails at the end if a script threw, broke the page's policy, or asked anything of another address."""
    defaults = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US", "timezone_id": "UTC"}
    with browser.new_context(**defaults | settings) as context:
        context.set_default_timeout(60_000)
        page, faults = context.new_page(), []
        own = (re.split("[?#]", address)[0], "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(address)
        try:
            yield page
        finally:
            assert faults == [], faults[:3]
        assert page.evaluate("window.hacked") is None
