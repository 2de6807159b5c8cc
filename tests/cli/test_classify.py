import csv
import io
import json
import subprocess
import threading

import psutil

from skipstream.core import load_model
from tests.support import SKIPSTREAM, skipstream


def test_files_and_standard_input_come_out_in_order(tmp_path):
    texts = [f"{word} day number {n}" for n in range(10_000) for word in ("a great", "an awful")]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    piped = '{"id": 9223372036854775807, "text": "hallo", "lang": "nl"}\n{"id": 2\n'
    process = skipstream("classify", tmp_path / "a.txt", "-", input=piped)
    *rows, last = map(json.loads, process.stdout.splitlines())
    assert [row["text"] for row in rows] == texts
    assert [row["label"] for row in rows] == load_model().predict(texts).tolist()
    assert (last["id"], last["label"], last["skipped"]) == ("9223372036854775807", None, "language")
    assert "standard input: rejected line 2" in process.stderr


def test_csv_keeps_formulas_and_controls_as_text():
    texts = ["=1+1", "@you hi", "-2", " +3", "a\x1b[2J\x9b\u202e\rb", 'two\nlines, "quoted"']
    lines = "".join(json.dumps({"id": "=A1", "text": text}) + "\n" for text in texts)
    output = skipstream("classify", "--csv", input=lines).stdout
    rows = list(csv.DictReader(io.StringIO(output.removeprefix("\ufeff"))))
    assert [row["text"] for row in rows] == [
        "'=1+1",
        "'@you hi",
        "'-2",
        "' +3",
        r"a\x1b[2J\x9b\u202e\rb",
        texts[-1],
    ]
    assert {row["id"] for row in rows} == {"'=A1"}


def test_a_missing_file_is_one_line(tmp_path):
    process = skipstream("classify", tmp_path / "absent.csv", check=False)
    assert (process.returncode, process.stderr) == (
        1,
        f"skipstream: {tmp_path}/absent.csv: No such file or directory\n",
    )


def test_a_pipe_is_answered_line_by_line_in_constant_memory_and_may_close():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SKIPSTREAM, "classify"], **pipes) as process:

        def send(data):
            process.stdin.write(data)
            process.stdin.flush()

        def memory_after(count):
            sender = threading.Thread(target=send, args=[(b"1,so good" + b" " * 1000 + b"\n") * count])
            sender.start()
            assert all(process.stdout.readline() for _ in range(count))
            sender.join()
            return psutil.Process(process.pid).memory_info().rss

        send(b"id,text\n")
        for number in range(3):
            send(b'%d,"one, at a time"\n' % number)
            assert json.loads(process.stdout.readline())["id"] == str(number)
        settled = memory_after(10_000)
        assert memory_after(100_000) - settled < 30e6  # of 100 MB
        process.stdout.close()
        send(b"4,nobody reads this\n")
        process.stdin.close()
        assert process.stderr.read() == b""
