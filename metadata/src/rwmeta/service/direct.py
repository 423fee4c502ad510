"""Calls the service's routes in this process, so that a laptop runs a cluster's code with nothing to start."""

import inspect
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from rwmeta.client.connection import Connection
from rwmeta.errors import Invalid, NotFound, RwmetaError
from rwmeta.fields import explain
from rwmeta.service.backend import laptop_backend
from rwmeta.service.calls import Caller, last_erasure
from rwmeta.service.routes import API, PAGES, Route, routes_under


@cache
def _steps(route: Route) -> list[str]:
    return route.path.split("/")


def _match(route: Route, steps: list[str]) -> dict[str, str] | None:
    """Return the values that a path gives to the route's {names}, if it is the route's."""
    own = _steps(route)
    if len(own) != len(steps) or any(a != b and a[:1] != "{" for a, b in zip(own, steps, strict=True)):
        return None
    return {name[1:-1]: value for name, value in zip(own, steps, strict=True) if name[:1] == "{"}


@cache
def _parameters(route: Route) -> list[tuple[inspect.Parameter, TypeAdapter[Any], bool]]:
    """Each with its validator, and whether it is the body."""
    _, *parameters = inspect.signature(route.function).parameters.values()
    return [
        (one, TypeAdapter(one.annotation), BaseModel in getattr(one.annotation, "__mro__", ())) for one in parameters
    ]


def _arguments(route: Route, words: dict[str, str], body: bytes | None) -> dict[str, Any]:
    arguments = {}
    for parameter, adapter, is_body in _parameters(route):
        try:
            if is_body:
                arguments[parameter.name] = adapter.validate_json(body or b"")
            elif parameter.name in words or parameter.default is parameter.empty:
                arguments[parameter.name] = adapter.validate_python(words.get(parameter.name))
        except ValidationError as error:
            raise Invalid(f"{parameter.name}: {'; '.join(map(explain, error.errors()[:5]))}") from None
    return arguments


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sa.exc.OperationalError as error:
        raise RwmetaError(f"the database failed: {error.orig}") from None


class Direct(Connection):
    """Its one caller owns the files, and so holds every right."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        backend, name = laptop_backend(home), os.environ.get("USER") or f"uid-{os.getuid()}"
        self._call = Caller(backend.database, backend.store, "local", name, owns_all=True)
        self._looked = -math.inf

    def close(self) -> None:
        self._call.database.engine.dispose()

    @contextmanager
    def together(self) -> Iterator[None]:
        with _explained(), self._call.database.together():
            yield

    def _look_for_erasures(self) -> None:
        """Another process may have erased something. One look a second is enough, since it only tidies the cache."""
        if time.monotonic() > self._looked + 1 and not self._call.database.is_together:
            self._looked = time.monotonic()
            self._note_erasure(last_erasure(self._call.database))

    def exchange(self, method: str, path: str, query: dict[str, str], body: bytes | None = None) -> bytes:
        steps = path.split("/")
        for route in routes_under(PAGES if path.startswith(PAGES) else API):
            if route.method == method and (named := _match(route, steps)) is not None:
                with _explained():
                    self._look_for_erasures()
                    answer = route.function(self._call, **_arguments(route, query | named, body))
                return answer if isinstance(answer, bytes) else to_json(answer)
        raise NotFound(f"there is no {path}")
