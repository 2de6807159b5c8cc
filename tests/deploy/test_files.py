import json
import subprocess

import click
import pytest
import yaml

from skipstream.core.search.watchlist import read_watch_list
from skipstream.streams.cli.app import skipstream
from tests.support import ROOT

DEPLOY = ROOT / "deploy"
RULE_TESTS = ROOT / "tests" / "deploy" / "rules.test.yml"


def load(path):
    return yaml.safe_load((DEPLOY / path).read_text())


@pytest.mark.parametrize(
    "arguments",
    [("check", "config", DEPLOY / "prometheus" / "prometheus.yml"), ("test", "rules", RULE_TESTS)],
)
def test_promtool_passes(arguments):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_rule_is_shown_to_fire():
    cases = [case for test in load(RULE_TESTS)["tests"] for case in test.get("alert_rule_test", [])]
    (group,) = load("prometheus/rules.yml")["groups"]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == {
        r["alert"] for r in group["rules"]
    }


def test_no_single_figure_on_a_dashboard_outlives_its_series():
    """Over a range, Grafana shows the last value that there was."""
    for path in (DEPLOY / "grafana").glob("*.json"):
        figures = [panel for panel in json.loads(path.read_text())["panels"] if panel["type"] != "timeseries"]
        assert figures and all(target.get("instant") for panel in figures for target in panel["targets"])


def test_compose_publishes_on_loopback_and_mounts_files_that_exist():
    compose = load("compose.yaml")
    for service in compose["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        for volume in service.get("volumes", []):
            source = volume.rpartition(":/")[0].rpartition(":-")[2].rstrip("}")
            assert source in compose["volumes"] or (DEPLOY / source).exists()


def test_every_command_line_parses(monkeypatch):
    monkeypatch.setenv("SKIPSTREAM_NOTIFY_URLS", "json://127.0.0.1")
    files = load("kubernetes/kustomization.yaml")["resources"]
    specs = [next(yaml.safe_load_all((DEPLOY / "kubernetes" / file).read_text()))["spec"] for file in files]
    pods = [(spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec)["template"] for spec in specs]
    lines = [pod["spec"]["containers"][0]["args"] for pod in pods]
    lines += [
        service["command"] for service in load("compose.yaml")["services"].values() if "build" in service
    ]
    for name, *arguments in json.loads(json.dumps(lines).replace("${RATE:-400}", "400")):
        skipstream.get_command(click.Context(skipstream), name).make_context(name, arguments)
    assert read_watch_list(DEPLOY / "kubernetes" / "watch.toml").topics
