"""Typed calls to the service, over HTTP or within this process."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from rwmeta.api import Page
from rwmeta.errors import RwmetaError

if TYPE_CHECKING:
    import urllib3

M = TypeVar("M", bound=BaseModel)
THREADS = 8


def _parse(reply: type[M], text: bytes) -> M:
    """A wide answer makes so many objects that Python would stop to look for garbage, for longer than the parse."""
    if not gc.isenabled():
        return reply.model_validate_json(text)
    gc.disable()
    try:
        return reply.model_validate_json(text)
    finally:
        gc.enable()


class Connection(ABC):
    def __init__(self) -> None:
        self.after_erasure: Callable[[], object] = lambda: None
        self.last_erasure: str | None = None

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def exchange(self, method: str, path: str, query: dict[str, str], body: bytes | None = None) -> bytes:
        """Return the service's answer, or raise its error."""

    def request(self, method: str, url: str, **options: Any) -> "urllib3.BaseHTTPResponse":
        """Send a request to a blob's signed URL."""
        raise RwmetaError("a laptop's own store has no URLs")

    def together(self) -> AbstractContextManager[None]:
        """Let a laptop's database take this thread's calls in one commit. Other writers wait, so keep it short."""
        return nullcontext()

    def send(self, method: str, path: str, /, body: BaseModel | None = None, **query: object) -> bytes:
        given = {name: str(value) for name, value in query.items() if value is not None}
        return self.exchange(method, f"/v1{path}", given, body.model_dump_json().encode() if body else None)

    def _note_erasure(self, erasure: str | None) -> None:
        if erasure not in (None, self.last_erasure):
            self.last_erasure = erasure
            try:
                self.after_erasure()
            except BaseException:
                self.last_erasure = None
                raise

    def call(self, reply: type[M], method: str, path: str, /, body: BaseModel | None = None, **query: object) -> M:
        return _parse(reply, self.send(method, path, body, **query))

    def pages(self, item: type[M], path: str, after: object = None, **query: Any) -> Iterator[list[M]]:
        while True:
            page = self.call(Page[item], "GET", path, after=after, **query)  # type: ignore[valid-type]
            yield page.items
            if (after := page.next) is None:
                return

    def each(self, item: type[M], path: str, **query: Any) -> Iterator[M]:
        for page in self.pages(item, path, **query):
            yield from page
