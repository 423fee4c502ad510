"""Declares routes with no web framework, so that a laptop can call them without loading one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

API, PAGES = "/v1", "/ui"
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Route:
    """The function takes the Caller, and then values from the path and the query. A pydantic model is the body."""

    method: str
    path: str
    function: Callable[..., Any]
    tag: str
    reply: type | None  # What the answer holds, if the function returns it as JSON already.


class Router:
    def __init__(self, tag: str, prefix: str = API) -> None:
        self._tag, self._prefix = tag, prefix
        self.routes: list[Route] = []

    def _declare(self, method: str, path: str, reply: type | None = None) -> Callable[[F], F]:
        def declare(function: F) -> F:
            self.routes.append(Route(method, self._prefix + path, function, self._tag, reply))
            return function

        return declare

    def get(self, path: str, reply: type | None = None) -> Callable[[F], F]:
        return self._declare("GET", path, reply)

    def post(self, path: str) -> Callable[[F], F]:
        return self._declare("POST", path)

    def put(self, path: str) -> Callable[[F], F]:
        return self._declare("PUT", path)

    def patch(self, path: str) -> Callable[[F], F]:
        return self._declare("PATCH", path)


_MODULES = {
    API: (
        *("volumes", "folders", "uploads", "builds", "current", "lineage", "stale", "promotion", "rights"),
        *("erasures", "runs", "composing"),
    ),
    PAGES: ("pages.runs", "pages.volumes"),
}


@cache
def _routes_of(module: str) -> list[Route]:
    return list(import_module(f"rwmeta.service.{module}").router.routes)


def routes_under(prefix: str) -> Iterator[Route]:
    """Each module is loaded when its turn comes."""
    for name in _MODULES[prefix]:
        yield from _routes_of(name)
