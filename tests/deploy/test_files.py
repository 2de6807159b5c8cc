import json
import subprocess

import click
import pytest
import yaml

from skipstream.core.trends.watchlist import read_watch_list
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


def test_compose_publishes_on_loopback_and_mounts_files_that_exist():
    compose = load("compose.yaml")
    for service in compose["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        for volume in service.get("volumes", []):
            source = volume.rpartition(":/")[0].rpartition(":-")[2].rstrip("}")
            assert source in compose["volumes"] or (DEPLOY / source).exists()


def test_every_command_line_parses():
    pods = (
        load("kubernetes/workers.yaml")["spec"]["template"],
        load("kubernetes/retrain.yaml")["spec"]["jobTemplate"]["spec"]["template"],
    )
    lines = [pod["spec"]["containers"][0]["args"] for pod in pods]
    lines += [
        service["command"] for service in load("compose.yaml")["services"].values() if "build" in service
    ]
    for name, *arguments in json.loads(json.dumps(lines).replace("${RATE:-400}", "400")):
        skipstream.get_command(click.Context(skipstream), name).make_context(name, arguments)
    assert read_watch_list(DEPLOY / "kubernetes" / "watch.toml").topics
