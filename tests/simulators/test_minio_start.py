"""The first converge of three real MinIO servers on loopback. It needs no lab."""

import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest
import rackwright_minio as minio
from ansible.module_utils.rackwright_node import Work

from rackwright.toolchain.downloads import program

pytestmark = pytest.mark.full
RESTART_ALWAYS = ["/bin/sh", "-c", 'while :; do "$@"; sleep 3; done', "-"]  # As the role's unit does.


@pytest.fixture
def servers(tmp_path):
    """The module's arguments for each server."""
    certificate = tmp_path / "CAs/own.crt"
    certificate.parent.mkdir()
    request = "openssl req -x509 -newkey rsa -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", "private.key", "-out", certificate], cwd=tmp_path, check=True)
    (tmp_path / "public.crt").hardlink_to(certificate)
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
    addresses = [f"127.0.0.1:{port}" for port in ports]
    drives = [f"https://127.0.0.1:{port}{tmp_path}/{port}-{drive}" for port in ports for drive in (1, 2)]
    env = {"HOME": str(tmp_path), "MINIO_ROOT_USER": "root", "MINIO_ROOT_PASSWORD": "root-key", "MINIO_UPDATE": "off"}
    env["MINIO_CI_CD"] = "on"  # Folders serve as drives.
    with ExitStack() as stack:
        for address in addresses:
            command = [program("minio"), "server", "--quiet", "--address", address, "--certs-dir", tmp_path, *drives]
            # In a container, MinIO must be told that a loopback address is its own.
            own = {**env, "_MINIO_SERVER_LOCAL": address}
            server = stack.enter_context(subprocess.Popen([*RESTART_ALWAYS, *command], env=own, start_new_session=True))
            stack.callback(os.killpg, server.pid, signal.SIGKILL)
        params = {
            "mc": program("mc"),
            "ca_file": str(certificate),
            "root_user": "root",
            "root_password": "root-key",
            "buckets": [{"name": "kept", "versioning": True, "lock_mode": "governance", "lock_days": 1}],
            "users": [{"name": "tester", "writes": ["kept"], "reads": []}],
            "keys": {"tester": "user-key"},
            "wait_seconds": 60,
        }
        yield [{**params, "address": address} for address in addresses]


@pytest.mark.parametrize("start", range(5))  # MinIO draws the moment at random.
def test_buckets_are_made_after_the_last_clean_up_and_every_server_knows_them(tmp_path, servers, start):
    def folders():
        return {path: path.stat().st_ino for path in tmp_path.glob("*/.minio.sys/tmp")}

    class Watching(Work):
        def change(self, what, before, after):
            if what == "bucket kept":
                self.folders = folders()
            return super().change(what, before, after)

    minio.converge(servers[0], first := Watching(check_mode=False))
    time.sleep(2)
    assert len(first.folders) == 6
    assert folders() == first.folders
    for params in servers:
        minio.converge(params, again := Work(check_mode=False))
        assert again.diffs == []
