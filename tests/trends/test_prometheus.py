"""A real Prometheus scrapes a worker and a feed, and answers every query that deploy/ makes."""

import json
import math
import re
import signal
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

import pytest
import yaml

from skipstream.streams.demo.story import DATA, POSTS
from skipstream.streams.kafka.apache import free_port
from tests.feeds.servers import jetstream
from tests.streams.cluster import environment, records, wait_until
from tests.streams.workers import Worker, wait_committed
from tests.support import ROOT, SKIPSTREAM

VARIABLES = {"$__rate_interval": "4s", "$__range": "1h", "$topic": ".*"}
STEP = 0.25
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def discovered(folder, job, ports):
    (folder / "next").write_text(json.dumps([{"targets": [f"127.0.0.1:{port}" for port in ports]}]))
    return (folder / "next").replace(folder / f"{job}.json")


@contextmanager
def prometheus(folder, **jobs):
    """Gives a function that calls its HTTP API. It discovers each job's ports in a file."""
    targets = []
    for name, ports in jobs.items():
        files = [str(discovered(folder, name, ports))]
        targets.append({"job_name": f"skipstream-{name}", "file_sd_configs": [{"files": files}]})
    config, address = folder / "prometheus.yml", f"127.0.0.1:{free_port()}"
    config.write_text(json.dumps({"global": {"scrape_interval": "500ms"}, "scrape_configs": targets}))

    def ask(path, **parameters):
        with OPENER.open(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as response:
            return json.load(response)["data"]

    def scraping():
        with suppress(OSError):
            return len(ask("query", query="count_over_time((up == 1)[1m:500ms]) > 3")["result"]) == sum(
                map(len, jobs.values())
            )

    options = (
        f"--config.file={config}",
        f"--storage.tsdb.path={folder}/tsdb",
        f"--web.listen-address={address}",
    )
    with running("prometheus", *options, "--log.level=error"):
        wait_until(scraping)
        yield ask


def panel_queries():
    for path in sorted((ROOT / "deploy" / "grafana").glob("*.json")):
        for panel in json.loads(path.read_text())["panels"]:
            for target in panel["targets"]:
                query = re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], target["expr"])
                yield (panel["title"], target["legendFormat"]), query


def test_every_panel_has_data_that_is_true_and_does_not_go_stale(connection, tmp_path):
    env, feed_port = environment(connection), free_port()
    with ExitStack() as stack:
        worker = Worker(connection, tmp_path, "--watch", DATA / "story.toml")
        stack.callback(worker.kill)
        server = stack.enter_context(jetstream([]))
        feed = "ingest", "bluesky", "--url", server.url, "--metrics-port", feed_port
        stack.enter_context(running(*SKIPSTREAM, *feed, env=env))
        view = stack.enter_context(running(*SKIPSTREAM, "watch", env=env, stdout=subprocess.PIPE, text=True))
        ask = stack.enter_context(prometheus(tmp_path, worker=[worker.port], feed=[feed_port]))

        start = time.time()
        with running(*SKIPSTREAM, "replay", POSTS, "--loop", "--rate", 500, env=env) as replay:
            worker.wait_for(lambda: worker.metric("skipstream_topic_tweets_total", topic="all") > 1000)
            replay.send_signal(signal.SIGINT)
            replay.wait()
        wait_committed(connection, worker)
        queries, sent = dict(panel_queries()), len(records(connection, "raw"))
        wait_until(
            lambda: (
                [r["value"][1] for r in ask("query", query=queries["Throughput", "out"])["result"]] == ["0"]
            )
        )

        def values(query):
            series = ask("query_range", query=query, start=start, end=time.time(), step=STEP)["result"]
            return [float(value) for one in series for _, value in one["values"] if value != "NaN"]

        assert [name for name, query in queries.items() if not any(map(math.isfinite, values(query)))] == []
        for direction in ("in", "out"):
            assert sum(values(queries["Throughput", direction])) * STEP == pytest.approx(sent, rel=0.05)
        assert set(ask("label/topic/values")) >= {"all", "Zephyrnet", "Salt & Static"}
        rules = (ROOT / "deploy" / "prometheus" / "rules.yml").read_text()
        assert set(re.findall(r"skipstream_\w+", rules)) <= set(ask("label/__name__/values"))
        for port in (worker.port, feed_port):
            with OPENER.open(f"http://127.0.0.1:{port}/metrics") as response:
                subprocess.run(["promtool", "check", "metrics"], input=response.read(), check=True)

        view.send_signal(signal.SIGINT)
        last_line = view.communicate()[0].splitlines()[-1]
        assert view.returncode == 0
        assert f"{sent:,} labelled   lag 0   1 worker   model {worker.versions()['en']}" in last_line

        def now(query):
            return [series["value"][1] for series in ask("query", query=query)["result"]]

        wait_until(lambda: set(now(queries["Net sentiment in the last window", "{{topic}}"])) == {"NaN"})

        # As under Compose, where a dead container leaves DNS.
        conditions = {rule["alert"]: rule["expr"] for rule in yaml.safe_load(rules)["groups"][0]["rules"]}
        down, silent = conditions["SkipstreamWorkerDown"], conditions["SkipstreamFeedSilent"]
        ready = queries["Workers ready", "workers"]
        assert (now(down), now(silent), now(ready)) == ([], [], ["1"])
        for job in ("worker", "feed"):
            discovered(tmp_path, job, [])
        wait_until(lambda: now(down) and now(silent) and now(ready) == ["0"])
