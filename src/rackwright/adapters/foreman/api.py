"""Foreman's API, for what its Ansible collection does not do."""

from typing import Any

import apypie
import requests
from apypie.exceptions import DocLoadingError

from rackwright.base.errors import RackwrightError

_TIMEOUT_S = 900  # Setting a host to build has the proxy fetch its kernel.
LOGIN = {
    "url": {"type": "str", "required": True},
    "user": {"type": "str", "required": True},
    "password": {"type": "str", "required": True, "no_log": True},
    "ca_file": {"type": "str", "default": ""},
}
"""As an action's arguments."""


class ForemanError(RackwrightError):
    """Foreman could not be reached, or refused."""


class NotFoundError(ForemanError):
    """It has no such object."""


class _Session(requests.Session):
    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        return super().request(*arguments, **{"timeout": (15, _TIMEOUT_S), **options})


class Foreman:
    def __init__(self, url: str, user: str, password: str, ca_file: str = "") -> None:
        self._url, login = url, {"username": user.encode(), "password": password.encode()}
        self._api = apypie.Api(uri=url, api_version=2, verify_ssl=ca_file or True, session=_Session(), **login)

    def call(self, resource: str, action: str, **params: Any) -> Any:
        try:
            return self._api.call(resource, action, params)
        except requests.HTTPError as error:
            response: Any = error.response
            status, said = response.status_code, " ".join(response.text.split())[:500]
            kind = NotFoundError if status == 404 else ForemanError
            raise kind(f"Foreman answers {action} of {resource} with HTTP {status}: {said}") from None
        except (OSError, DocLoadingError) as error:
            raise ForemanError(f"cannot use Foreman at {self._url}: {error}") from None

    def every(self, resource: str) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = []
        for page in range(1, 10_000):
            answer = self.call(resource, "index", page=page)
            entries += answer["results"]
            if not answer["results"] or len(entries) >= answer["subtotal"]:
                break
        return entries

    def host(self, name: str) -> dict[str, Any] | None:
        try:
            found: dict[str, Any] = self.call("hosts", "show", id=name)
        except NotFoundError:
            return None
        return found
