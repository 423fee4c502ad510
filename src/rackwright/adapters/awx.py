"""AWX's API, version 2."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from rackwright.base.errors import RackwrightError, UsageError

TOKEN = "CONTROLLER_OAUTH_TOKEN"
ACTIVE = ("new", "pending", "waiting", "running")
RETRIES = Retry(8, other=0, backoff_factor=1, status_forcelist=(502, 503, 504), allowed_methods=("GET",))
Record = dict[str, Any]


class AwxError(RackwrightError):
    """AWX refused, or did not answer."""


class Api:
    POLL_S = 3.0

    def __init__(self, url: str, ca_file: Path | None) -> None:
        if not (token := os.environ.get(TOKEN, "").strip()):
            raise UsageError(f"set {TOKEN} to a token of AWX with the scope write")
        if not (token.isascii() and token.isprintable()):  # The library's own message would quote it.
            raise UsageError(f"{TOKEN} holds more than a token")
        if ca_file and not ca_file.is_file():
            raise UsageError(f"automation.ca_file: there is no {ca_file}")
        self.url, self._verify, self._session = url.rstrip("/"), str(ca_file) if ca_file else True, requests.Session()
        self._session.headers["Authorization"] = f"Bearer {token}"

    def bear_outages(self) -> None:
        """From now on, ask again for some minutes, as while AWX restarts. Nothing that writes is sent twice."""
        self._session.mount("https://", HTTPAdapter(max_retries=RETRIES))

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        url = f"{self.url}/api/v2/{path}/"
        try:
            reply = self._session.request(
                method, url, verify=self._verify, timeout=(10, 120), allow_redirects=False, **options
            )
        except requests.RequestException as error:
            raise AwxError(f"no answer from {url}: {error}") from None
        if reply.status_code >= 300:
            raise AwxError(f"{method} {url} gave {reply.status_code}: {reply.text[:1000]}")
        return reply

    def call(self, method: str, path: str, body: Record | None = None, **query: Any) -> Record:
        reply = self._send(method, path, json=body, params=query)
        try:
            return dict(reply.json()) if reply.content else {}
        except ValueError:
            raise AwxError(f"{reply.url} gave no JSON. Is that AWX's address?") from None

    def get(self, path: str) -> Record:
        return self.call("GET", path)

    def each(self, path: str, **query: Any) -> Iterator[Record]:
        for page in count(1):
            found = self.call("GET", path, page=page, page_size=200, **query)
            yield from found["results"]
            if not found["next"]:
                return

    def first(self, path: str, **query: Any) -> Record | None:
        return next(self.each(path, **query), None)

    def output(self, job: str) -> str:
        return self._send("GET", f"{job}/stdout", params={"format": "txt_download"}).content.decode(errors="replace")
