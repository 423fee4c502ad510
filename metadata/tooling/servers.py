"""PostgreSQL, MinIO and the service on loopback, for the tests and the benchmarks."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import boto3
import psycopg
import urllib3

from rackwright.toolchain.downloads import program
from rackwright.toolchain.install import installers
from tooling.environments import install_program

NO_CALLS_OUT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DVC_NO_ANALYTICS": "true",
    "DO_NOT_TRACK": "true",
    "MINIO_UPDATE": "off",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_start(process: subprocess.Popen[bytes], probe: Callable[[], object]) -> None:
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(psycopg.OperationalError, urllib3.exceptions.HTTPError):
            if probe():
                return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args!r} did not start")


def _answers(url: str) -> Callable[[], bool]:
    return lambda: urllib3.request("GET", url, retries=False).status == 200


@contextmanager
def _running(command: list[Any], probe: Callable[[], object], **options: Any) -> Iterator[None]:
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options)
    try:
        await_start(process, probe)
        yield
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


@contextmanager
def postgresql(*settings: str) -> Iterator[Callable[[], str]]:
    """Yield a function that makes an empty database and returns its URL."""
    port, password = free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="rwmeta-postgresql-") as scratch:
        options: dict[str, Any] = {"cwd": scratch}
        (Path(scratch) / "password").write_text(password)
        # PostgreSQL refuses root, and no other user can enter root's cache, so it is installed beside its data.
        folder = install_program("postgresql", Path(scratch) / "prefix")
        if os.geteuid() == 0:
            shutil.chown(scratch, 65534, 65534)
            options |= {"user": 65534, "group": 65534, "extra_groups": [], "umask": 0o22}
        initdb: list[Any] = [folder / "initdb", "-Ddata", "-Urwmeta", "-EUTF8", "--no-locale", "--no-sync"]
        initdb += ["--auth=scram-sha-256", "--pwfile=password"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        server = f"postgresql://rwmeta:{password}@127.0.0.1:{port}"

        def create() -> str:
            name = f"d{secrets.token_hex(6)}"
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"{server}/{name}"

        command = [folder / "postgres", "-Ddata", f"-p{port}", "-h127.0.0.1", "-k", "", "-clog_min_messages=panic"]
        with _running([*command, *(f"-c{setting}" for setting in settings)], create, **options):
            yield create


@contextmanager
def minio() -> Iterator[dict[str, str]]:
    """Yield the variables with which an S3 client reaches a MinIO of one drive."""
    installers()
    address, password = f"127.0.0.1:{free_port()}", secrets.token_hex(16)
    env = {"MINIO_ROOT_USER": "rwmeta", "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off", **NO_CALLS_OUT}
    with tempfile.TemporaryDirectory(prefix="rwmeta-minio-") as scratch:
        command = [program("minio"), "server", "--quiet", "--address", address, f"{scratch}/drive"]
        with _running(command, _answers(f"http://{address}/minio/health/cluster"), env={**env, "HOME": scratch}):
            yield {
                "AWS_ENDPOINT_URL": f"http://{address}",
                "AWS_ACCESS_KEY_ID": "rwmeta",
                "AWS_SECRET_ACCESS_KEY": password,
                "AWS_DEFAULT_REGION": "us-east-1",
                **NO_CALLS_OUT,
            }


def new_bucket() -> str:
    """Make a bucket in the MinIO that the environment names."""
    name = f"b{secrets.token_hex(6)}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return name


class ServiceProcess:
    """``rwmeta serve`` in a process of its own, which can be killed and started again on the same port."""

    def __init__(self, database_url: str, store: str) -> None:
        self.env = {**os.environ, "RWMETA_DATABASE_URL": database_url, "RWMETA_STORE": store}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        self.process = subprocess.Popen(["rwmeta", "serve", "--port", str(self.port)], env=self.env)
        await_start(self.process, _answers(f"{self.url}/healthz"))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def token(self, team: str) -> str:
        command = ["rwmeta", "admin", "add-token", "--team", team, "--name", "tests"]
        return subprocess.check_output(command, env=self.env, text=True).strip()

    def __enter__(self) -> "ServiceProcess":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
