import re
import subprocess

import psutil

from tests.streams.cluster import new_connection, records, send
from tests.support import SKIPSTREAM, skipstream


def test_the_broker_command_serves_on_loopback_and_leaves_nothing_running(tmp_path):
    command = [*SKIPSTREAM, "broker", "--port", "0", "--data-dir", tmp_path / "my data"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = next(line for line in process.stderr if not line.startswith("Fetching"))
            address, port = re.search(r"ready on (127\.0\.0\.1:(\d+))", ready).groups()
            (java,) = psutil.Process(process.pid).children()
            listening = [socket for socket in java.net_connections() if socket.status == psutil.CONN_LISTEN]
            assert {socket.laddr.ip for socket in listening} == {"127.0.0.1"}

            connection = new_connection(address)
            send(connection, "raw", [b"hello"])
            assert [record.value for record in records(connection, "raw")] == [b"hello"]

            second = skipstream("broker", "--port", port, "--data-dir", tmp_path / "other", check=False)
            assert second.stderr == f"skipstream: cannot listen on {address}: Address already in use\n"
            third = skipstream("broker", "--port", 0, "--data-dir", tmp_path / "my data", check=False)
            assert re.fullmatch("skipstream: another broker is using .*my data\n", third.stderr)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not java.is_running()
