"""The real nginx with the role's own configuration, on loopback, for the tests and a benchmark."""

import datetime
import ipaddress
import os
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import jinja2
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tooling.environments import METADATA, install_program
from tooling.servers import await_start, free_port

_TEMPLATE = METADATA.parent / "roles/blob_cache/templates/nginx.conf.j2"


def _write_certificate(folder: Path) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=cache")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(90))
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    (folder / "server.crt").write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.key").write_bytes(private)


class RackCache:
    """It differs from a node's in its paths and its user, in having no log, and in a store that has no TLS."""

    def __init__(self, store_url: str) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="rwmeta-nginx-")
        self.folder, port = Path(self._scratch.name), free_port()
        self.url, self.ca_file = f"https://127.0.0.1:{port}", str(self.folder / "server.crt")
        self.variables = {"RWMETA_BLOB_CACHES": self.url, "RWMETA_CA_FILE": self.ca_file}
        self._program = install_program("nginx", self.folder / "prefix") / "nginx"
        _write_certificate(self.folder)
        settings = {"address": "127.0.0.1", "port": port, "folder": self.folder, "size_gib": 10, "store_name": "s3"}
        settings |= {"certificate": {"fingerprint": ""}, "store_servers": [urlsplit(store_url).netloc]}
        template = jinja2.Template(_TEMPLATE.read_text(), undefined=jinja2.StrictUndefined)
        text = template.render({f"blob_cache_{name}": value for name, value in settings.items()})
        for theirs, ours in {
            "user rackwright-cache": "user root" if os.geteuid() == 0 else "#",
            "/etc/rackwright/blob-cache": str(self.folder),
            "/run/rackwright-blob-cache.pid": f"{self.folder}/pid",
            "access_log syslog": "access_log off; #",
            "https://store": "http://store",
        }.items():
            text = text.replace(theirs, ours)
        (self.folder / "nginx.conf").write_text(text)

    def __enter__(self) -> Self:
        command = [str(self._program), "-e", "stderr", "-c", f"{self.folder}/nginx.conf"]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
        with urllib3.PoolManager(ca_certs=self.ca_file, retries=False) as pool:
            await_start(self.process, lambda: pool.request("GET", self.url).status)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        self._scratch.cleanup()


class Meter:
    """Passes TCP on to a server, and counts the bytes that it sends. It lasts as long as this process."""

    def __init__(self, url: str) -> None:
        self._port, self._listener = urlsplit(url).port or 80, socket.create_server(("127.0.0.1", 0))
        self.url, self.sent = f"http://127.0.0.1:{self._listener.getsockname()[1]}", 0
        self._lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            client, server = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
            for ends in ((client, server, False), (server, client, True)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                with self._lock:
                    self.sent += len(data) * counted
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)
