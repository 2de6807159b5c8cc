"""The manual's examples run, and its links lead somewhere."""

import doctest
import gzip
import json
import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from skipstream.core.search.watchlist import watch_list_of
from skipstream.streams.cli.app import skipstream
from tests.core.examples import labelled_tweets, write_examples
from tests.streams.cluster import environment, new_connection, send
from tests.streams.toy import JARGON, toy_tweets
from tests.streams.workers import Worker
from tests.support import ROOT, SKIPSTREAM

# The README comes first, because it trains the model that other pages use.
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "teaching" / "README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
# These run without end, take minutes, or need a terminal or the network. Each has tests of its own.
ONLY_PARSED = re.compile(
    r"skipstream (demo|broker|worker|watch\b|dashboard|notify|label|ingest|distill|build-stem)"
    r"|skipstream reproduce|--window-lexicon"
)


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    return [
        line
        for line in "".join(blocks).replace("\\\n", "").splitlines()
        if re.search(r"(^|\| )skipstream ", line)
    ]


def write_files(folder):
    """The files that the examples name."""
    rows = list(zip(*labelled_tweets(), strict=True))
    for name in ("labelled.csv", "test.csv", "tweets.csv"):
        (folder / name).write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    for name in ("twitter-2016train-A.tsv", "twitter-2016test-A.tsv"):
        write_examples(folder / name)
    (folder / "capture.jsonl.gz").write_bytes(gzip.compress(json.dumps({"id": "1", "text": "hi"}).encode()))
    answers = [{"id": str(at), "text": text, "label": label} for at, (text, label) in enumerate(rows)]
    (folder / "tweets.labels.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    (folder / "watch.toml").write_text('[topics.Trains]\nterms = ["train"]\n')
    codes = {"negative": 0, "neutral": 2, "positive": 4}
    (folder / "s140.csv").write_text(
        "".join(f"{codes[label]},1,today,NO_QUERY,ann,{text}\n" for text, label in rows)
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_is_sound(page):
    for line in commands(page):
        words = shlex.split(re.sub(r".*\| | >.*", "", line), comments=True)[1:]
        assert CliRunner().invoke(skipstream, [*words, "--help"]).exit_code == 0, line
    for watch_list in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S):
        watch_list_of(tomllib.loads(watch_list))
    assert not doctest.testfile(str(page), module_relative=False).failed
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_pages_that_code_and_messages_name_exist():
    folders = (ROOT / name for name in ("core", "streams", "lexicons", "deploy"))
    for path in (path for folder in folders for path in folder.rglob("*")):
        if path.suffix in (".py", ".js", ".toml", ".yaml", ".yml"):
            for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text()):
                assert (ROOT / page).exists(), f"{path} names {page}"


def test_the_commands_run(kafka, tmp_path):
    write_files(tmp_path)
    connection = new_connection(kafka)
    variables = environment(connection) | {"PATH": f"{Path(SKIPSTREAM[0]).parent}:{os.environ['PATH']}"}
    answers = [
        {"id": str(at), "text": f"{text} {at}", "label": label}
        for at, (text, label) in enumerate(zip(*toy_tweets(150, 1, JARGON), strict=True))
    ]
    keys = [answer["id"].encode() for answer in answers]
    send(connection, "feedback", [json.dumps(answer).encode() for answer in answers], keys)
    with Worker(connection, tmp_path):
        for line in dict.fromkeys(line for page in PAGES for line in commands(page)):
            if not ONLY_PARSED.search(line.partition(" # ")[0]):
                done = subprocess.run(
                    line, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True
                )
                assert done.returncode == 0, f"{line}\n{done.stderr}"
