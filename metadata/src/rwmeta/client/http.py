"""HTTP to the service and to S3. Every request is safe to repeat, so each outlasts a restart of either."""

import json
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import urllib3

from rwmeta.api import LAST_ERASURE
from rwmeta.client.connection import THREADS, Connection
from rwmeta.errors import Conflict, Denied, Forbidden, Invalid, NotFound, RwmetaError

_ERRORS = {kind.http_status: kind for kind in (Invalid, NotFound, Denied, Forbidden, Conflict)} | {413: Invalid}


class Http(Connection):
    def __init__(self, url: str, token: str, retries: int, ca_file: Path | str | None = None) -> None:
        """The authority in ``ca_file`` is trusted beside the machine's own."""
        super().__init__()
        if not url.startswith(("http://", "https://")):
            raise Invalid(f"the service's address must start with https:// or http://, and it is {url!r}")
        if not (token.isascii() and token.isprintable()):
            raise Invalid("the token has characters that no token has")
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}".strip(), "Content-Type": "application/json"}
        retry = urllib3.Retry(
            retries,
            allowed_methods=None,
            status_forcelist=(502, 503, 504),
            backoff_factor=0.1,
            backoff_max=2,
            raise_on_status=False,
        )
        # Sealing millions of files takes minutes.
        timeout = urllib3.Timeout(connect=10, read=1800)
        trust = ssl.create_default_context() if ca_file else None
        if trust:
            trust.load_verify_locations(ca_file)
        self._pool = urllib3.PoolManager(
            maxsize=2 * THREADS, retries=retry, timeout=timeout, blocksize=1 << 20, ssl_context=trust
        )

    def close(self) -> None:
        self._pool.clear()

    def request(self, method: str, url: str, **options: Any) -> urllib3.BaseHTTPResponse:
        parts = urlsplit(url)
        try:
            # PoolManager.request would parse a long signed URL twice more, which costs as much as the request.
            pool = self._pool.connection_from_url(f"{parts.scheme}://{parts.netloc}")
            return pool.urlopen(method, f"{parts.path}?{parts.query}", redirect=False, **options)
        except urllib3.exceptions.HTTPError as error:
            # The query of a signed URL is a secret.
            raise RwmetaError(f"cannot reach {url.partition('?')[0]}: {getattr(error, 'reason', error)}") from None

    def exchange(self, method: str, path: str, query: dict[str, str], body: bytes | None = None) -> bytes:
        reply = self.request(method, f"{self._url}{path}?{urlencode(query)}", body=body, headers=self._headers)
        self._note_erasure(reply.headers.get(LAST_ERASURE))
        if reply.status == 200:
            return reply.data
        try:
            detail = json.loads(reply.data)["detail"]
        except (ValueError, KeyError, TypeError):
            raise RwmetaError(f"{self._url} answered {reply.status} {reply.reason}") from None
        raise _ERRORS.get(reply.status, RwmetaError)(detail)
