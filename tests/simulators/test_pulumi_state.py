"""The real Pulumi with its state in a real MinIO on loopback. It needs no lab."""

import os
import socket
import subprocess
import time
from types import SimpleNamespace

import pytest

from rackwright.operations.deploy import stack
from rackwright.state.store import S3Store, StateError
from rackwright.toolchain.downloads import program

pytestmark = pytest.mark.full


@pytest.fixture
def state_url(tmp_path, monkeypatch):
    """A controller that has S3 keys and, like most on premises, no AWS region."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    keys = {"AWS_ACCESS_KEY_ID": "root", "AWS_SECRET_ACCESS_KEY": "root-key", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in {**keys, "AWS_CONFIG_FILE": os.devnull, "PULUMI_HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"HOME": str(tmp_path), "MINIO_ROOT_USER": "root", "MINIO_ROOT_PASSWORD": "root-key"}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    (tmp_path / "drive/state").mkdir(parents=True)
    command = [program("minio"), "server", "--quiet", "--address", f"127.0.0.1:{port}", tmp_path / "drive"]
    with subprocess.Popen(command, env=env) as server:
        try:
            url = f"s3://state/site?endpoint=http://127.0.0.1:{port}"
            deadline = time.monotonic() + 120
            while True:
                try:
                    S3Store(url).read("nothing")
                    break
                except StateError:
                    assert time.monotonic() < deadline
                    time.sleep(0.2)
            yield url
        finally:
            server.kill()


def test_a_stack_is_made_in_s3_and_found_again(state_url, tmp_path, monkeypatch):
    (tmp_path / "pulumi").mkdir()
    (tmp_path / "pulumi/Pulumi.yaml").write_bytes((stack.content_root() / "pulumi/Pulumi.yaml").read_bytes())
    monkeypatch.setattr(stack, "content_root", lambda: tmp_path)
    site = SimpleNamespace(folder=tmp_path, cluster=SimpleNamespace(name="mine", state_url=state_url))
    for _ in range(2):
        stack.select(site, {**os.environ, **stack.variables(site, "a passphrase")})
    keys = [entry["Key"] for entry in S3Store(state_url).client.list_objects_v2(Bucket="state")["Contents"]]
    assert any(key.startswith("site/.pulumi/stacks/") and key.endswith("/mine.json") for key in keys), keys
