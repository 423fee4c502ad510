"""Shows the service's pages on a loopback port, so that the browser needs neither the token nor the site's CA."""

import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from re import fullmatch
from urllib.parse import parse_qsl

from rwmeta.api import PAGE_HEADERS
from rwmeta.client.connection import Connection
from rwmeta.errors import NotFound, RwmetaError


class Viewer(ThreadingHTTPServer):
    """Its address has a random part, which keeps out the machine's other users, and other sites in the browser."""

    def __init__(self, connection: Connection, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self._connection, self._key = connection, secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self._key}/ui/"

    def page(self, target: str) -> bytes:
        match = fullmatch(r"/(\w+)(/ui/[a-z]*)(?:\?(.*))?", target)
        if not (match and secrets.compare_digest(match[1].encode(), self._key.encode())):
            raise NotFound("open the address that `rwmeta ui` has printed")
        return self._connection.exchange("GET", match[2], dict(parse_qsl(match[3] or "")))


class _Handler(BaseHTTPRequestHandler):
    server: Viewer

    def do_GET(self) -> None:
        try:
            status, kind, body = 200, "text/html", self.server.page(self.path)
        except RwmetaError as error:
            status, kind, body = error.http_status, "text/plain", str(error).encode(errors="replace")
        self.send_response(status)
        for name, value in (PAGE_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged, since each path has the key."""
