"""Sends JSON to a service that knows this node by a client certificate."""

import json
import ssl
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Client:
    ca: Path
    certificate: Path
    """Its key is beside it, and ends in .key."""

    def call(self, url: str, body: object = None, method: str | None = None, timeout: float = 60) -> Any:
        """Return the answer. Every failure is an OSError."""
        trust = ssl.create_default_context(cafile=self.ca)
        trust.load_cert_chain(self.certificate, self.certificate.with_suffix(".key"))
        handlers = (urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust))
        request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), method=method)
        try:
            with urllib.request.build_opener(*handlers).open(request, timeout=timeout) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise OSError(f"{url} refused: {error.read().decode(errors='replace')[:500]}") from error
        except OSError as error:
            raise OSError(f"{url} does not answer: {error}") from error
