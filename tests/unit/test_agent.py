"""The agent of the benchmarks' pods and of MPI jobs, on loopback."""

import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rackwright.node.probes import agent


@pytest.fixture
def ask(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setattr(agent, "PORT", free.getsockname()[1])
    code = f"import agent; agent.PORT = {agent.PORT}; agent.serve('127.0.0.1')"
    env = {**os.environ, agent.TOKEN: "secret", agent.IDLE: "60"}
    with subprocess.Popen([sys.executable, "-Bc", code], cwd=Path(agent.__file__).parent, env=env) as server:
        while socket.socket().connect_ex(("127.0.0.1", agent.PORT)):
            assert server.poll() is None
            time.sleep(0.02)
        yield lambda command, token="secret", limit_s=30: agent.ask("127.0.0.1", token, command, limit_s)
        server.terminate()


def test_it_gives_the_output_and_the_status(ask):
    assert list(ask("echo out; printf error >&2; exit 3", limit_s=None)) == [b"out\n", b"error", 3]


def test_it_runs_nothing_without_the_token(ask, tmp_path):
    with pytest.raises(ConnectionError):
        list(ask(f"touch {tmp_path}/ran", token="guess"))
    with socket.create_connection(("127.0.0.1", agent.PORT)) as connection, connection.makefile("rb") as answer:
        connection.sendall(b"nonce\n")
        answer.readline()
        connection.sendall(answer.readline() + f'["touch {tmp_path}/ran", 5]\n'.encode())  # The server's own proof.
        assert answer.read() == b""
    assert not (tmp_path / "ran").exists()


def test_a_stranger_at_a_pods_address_learns_neither_the_token_nor_the_command(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as stranger, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(agent, "PORT", stranger.getsockname()[1])
        asked = pool.submit(list, agent.ask("127.0.0.1", "secret", "command", None))
        with stranger.accept()[0] as connection, connection.makefile("rb") as heard:
            connection.sendall(b"nonce\nguess\n")
            assert re.fullmatch(rb"[0-9a-f]{64}\n", heard.read())
        with pytest.raises(ConnectionError, match="does not have this token"):
            asked.result()


def test_a_command_ends_at_its_limit_or_with_its_client(ask):
    *output, status = ask("sleep 60", limit_s=0)
    assert b"did not end within 0 s" in b"".join(output)
    assert status
    answer = ask("echo $$; exec sleep 60")
    process = Path(f"/proc/{int(next(answer))}")
    answer.close()
    deadline = time.monotonic() + 30
    while process.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_log_is_condensed_without_losing_the_start_of_a_row():
    note, row = "node0:1:1 [0] NCCL INFO Connected all rings\n", "     2097152  524288  float  sum  -1"
    code = "import sys, job_pods; print(job_pods.condensed(sys.argv[1]), end='')"
    command = [sys.executable, "-Bc", code, 40 * note + row + note]
    assert subprocess.check_output(command, cwd=Path(agent.__file__).parent, text=True) == 16 * note + row + note
