"""Serves a bundle to the nodes: its files by their paths, and its images as a registry that can only be read.

The role `bundle` runs it on a host that has only the standard library.
"""

import argparse
import json
import re
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from rackwright.base import manifest
from rackwright.base.errors import RackwrightError

NAME = "org.opencontainers.image.ref.name"
_INDEX, _BLOBS = "images/index.json", "images/blobs/sha256"
_LARGEST_MANIFEST = 4 << 20  # As in registries.
_PULL = re.compile(r"/v2/(?P<repository>.+)/(?P<kind>manifests|blobs)/(?P<name>[^/]+)")


def media_type(document: bytes) -> str:
    """OCI's documents need not name their own type."""
    fields = json.loads(document)
    kind = "index" if "manifests" in fields else "manifest"
    return str(fields.get("mediaType") or f"application/vnd.oci.image.{kind}.v1+json")


class Server(ThreadingHTTPServer):
    request_queue_size = 1024  # All nodes come at once.

    def __init__(self, folder: Path, address: tuple[str, int]) -> None:
        self.folder, self.files = folder, manifest.read(folder).files
        images = json.loads((folder / _INDEX).read_bytes())["manifests"] if _INDEX in self.files else []
        self.digests: dict[str, str] = {image["annotations"][NAME]: image["digest"] for image in images}
        super().__init__(address, _Handler)

    def has(self, path: str) -> bool:
        return path in self.files and manifest.is_inside(self.folder, path)

    def digest(self, repository: str, name: str) -> str:
        """That of a tag, or the digest itself."""
        return self.digests.get(f"{repository}:{name}", name)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = 300

    def _answer(self, status: HTTPStatus, length: int = 0, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def _find(self, asked: str) -> tuple[str, dict[str, str]]:
        """The path in the bundle, and its headers."""
        headers = {"Content-Type": "application/octet-stream"}
        if not (pull := _PULL.fullmatch(asked)):
            return asked.replace("/./", "/").removeprefix("/"), headers  # apt asks a flat repository for ./FILE.
        digest = headers["Docker-Content-Digest"] = self.server.digest(pull["repository"], pull["name"])
        path = f"{_BLOBS}/{digest.removeprefix('sha256:')}"
        if pull["kind"] == "blobs":
            return path, headers
        if self.server.has(path) and self.server.files[path].size_bytes <= _LARGEST_MANIFEST:
            with suppress(ValueError):  # A layer.
                return path, headers | {"Content-Type": media_type((self.server.folder / path).read_bytes())}
        return "", {}

    def do_GET(self) -> None:
        asked = unquote(self.path.partition("?")[0])
        path, headers = self._find(asked)
        if not self.server.has(path):
            self._answer(HTTPStatus.OK if asked == "/v2/" else HTTPStatus.NOT_FOUND)
            return
        file = self.server.folder / path
        with file.open("rb") as content:
            self._answer(HTTPStatus.OK, file.stat().st_size, headers)
            if self.command == "GET":
                self.connection.sendfile(content)

    def do_HEAD(self) -> None:
        self.do_GET()


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description="Verifies a bundle, or serves it.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--listen", nargs=2, metavar=("ADDRESS", "PORT"), help="without it, only verify")
    options = parser.parse_args(arguments)
    try:
        if options.listen:
            Server(options.folder, (options.listen[0], int(options.listen[1]))).serve_forever()
        elif problems := manifest.problems(options.folder, manifest.read(options.folder)):
            raise RackwrightError("\n".join(map(str, problems)))
    except RackwrightError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
