"""Runs the real MinIO on loopback behind the minio role's proxy and verifier, for tests and benchmarks. It needs root.

On a node the firewall leads a server's port to its proxy. Here MinIO has the port on 127.0.0.1, and the proxy has it
on 127.0.0.2.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rackwright.base.paths import content_root
from rackwright.lab import image
from rackwright.toolchain.downloads import program

DIRECT, PROXY = "127.0.0.1", "127.0.0.2"
ROOT_USER, ROOT_KEY = "root", "root-key"
_ROLE = content_root() / "roles/minio"
_RESTART_ALWAYS = ("/bin/sh", "-c", 'while :; do "$@"; sleep 3; done', "-")  # As the role's units do.


def debian_root() -> Path:
    return image.extracted(("base-files", "haproxy", "nftables"))


def render(template: str, **variables: object) -> str:
    templates = Environment(loader=FileSystemLoader(_ROLE / "templates"), undefined=StrictUndefined, trim_blocks=True)
    return templates.get_template(template).render(variables) + "\n"


@dataclass(frozen=True)
class Pool:
    folder: Path
    host: str
    ports: list[int]

    @property
    def addresses(self) -> list[str]:
        return [f"{self.host}:{port}" for port in self.ports]

    @property
    def ca_file(self) -> str:
        return str(self.folder / "CAs/site.crt")

    def client(self, access_key: str, secret: str, address: str = "", **settings: Any) -> Any:
        return boto3.session.Session(access_key, secret, region_name="us-east-1").client(
            "s3", endpoint_url=f"https://{address or self.addresses[0]}", verify=self.ca_file, config=Config(**settings)
        )


def _make_certificate(folder: Path) -> None:
    (folder / "CAs").mkdir(parents=True)
    request = "openssl req -x509 -newkey rsa -nodes -subj /CN=test -keyout private.key -out public.crt -addext"
    names = f"subjectAltName=DNS:localhost,IP:{DIRECT},IP:{PROXY}"
    subprocess.run([*request.split(), names], cwd=folder, check=True, capture_output=True)
    (folder / "CAs/site.crt").hardlink_to(folder / "public.crt")
    (folder / "public.crt.key").symlink_to("private.key")


def _proxy_commands(pool: Pool, port: int) -> tuple[list[str | Path], list[str | Path]]:
    """The commands of one server's verifier and proxy."""
    listener, settings = pool.folder / f"{port}.sock", pool.folder / f"{port}.cfg"
    settings.write_text(
        render(
            "proxy.cfg.j2",
            minio_certificate={"fingerprint": ""},
            minio_certs_folder=pool.folder,
            minio_name="localhost",
            minio_port=port,
            minio_proxy_bind=f"{PROXY}:{port}",
            minio_proxy_folder=_ROLE / "files",
            minio_root_user=ROOT_USER,
            minio_verifier_socket=listener,
        )
    )
    verifier: list[str | Path] = [sys.executable, "-I", _ROLE / "files/minio_verifier.py", "--socket", listener]
    verifier += ["--name=localhost", f"--port={port}", f"--ca-file={pool.ca_file}"]
    libraries = debian_root() / "usr/lib/x86_64-linux-gnu"
    loader: list[str | Path] = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return verifier, [*loader, debian_root() / "usr/sbin/haproxy", "-n", "1000", "-f", settings]


@contextmanager
def pool(folder: Path, servers: int = 1, proxied: bool = True) -> Iterator[Pool]:
    """Start the servers with two drives each. They may not serve yet when this returns. All write to FOLDER/log."""
    _make_certificate(folder)
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server((DIRECT, 0))).getsockname()[1] for _ in range(servers)]
    made = Pool(folder, PROXY if proxied else DIRECT, ports)
    origins = {port: f"https://{made.host}:{port}" if servers > 1 else "" for port in ports}
    drives = [f"{origins[port]}{folder}/{port}-{drive}" for port in ports for drive in (1, 2)]
    env = {"HOME": str(folder), "MINIO_ROOT_USER": ROOT_USER, "MINIO_ROOT_PASSWORD": ROOT_KEY}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CI_CD": "on"}  # With the last, folders are drives.
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("wb"))

        def start(command: Sequence[str | Path], **extra: str) -> None:
            process = subprocess.Popen(
                [*_RESTART_ALWAYS, *command], env=env | extra, stdout=log, stderr=log, start_new_session=True
            )
            stack.enter_context(process)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)

        for port in ports:
            if proxied:
                for command in _proxy_commands(made, port):
                    start(command)
            options: list[str | Path] = ["--quiet", "--address", f"{DIRECT}:{port}", "--certs-dir", folder]
            # In a container, MinIO must be told that a loopback address is its own.
            start([program("minio"), "server", *options, *drives], _MINIO_SERVER_LOCAL=f"{made.host}:{port}")
        deadline = time.monotonic() + 60
        while proxied and not all((folder / f"{port}.sock").exists() for port in ports):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the verifiers did not start. See {log.name}.")
            time.sleep(0.1)
        yield made
