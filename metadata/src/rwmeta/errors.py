"""Errors with an HTTP status for the service and an exit status for the command line."""

from collections.abc import Iterator
from contextlib import contextmanager


class RwmetaError(Exception):
    """Something went wrong that the message explains."""

    exit_status = 1
    http_status = 503


class Invalid(RwmetaError):
    """Bad input or usage."""

    exit_status = 2
    http_status = 422


class NotFound(Invalid):
    """It does not exist, or it is another team's."""

    http_status = 404


class NoSuchPath(NotFound):
    """A version has nothing at a path."""

    def __init__(self, message: str, path: str) -> None:
        super().__init__(message)
        self.path = path


class Denied(Invalid):
    """The token is missing or unknown."""

    http_status = 401


class Forbidden(Denied):
    """The token's holder lacks a right."""

    http_status = 403


class Conflict(RwmetaError):
    """The request is well formed, but what is stored does not allow it."""

    http_status = 409


class Damaged(RwmetaError):
    """Stored bytes are missing or differ from their digest."""


class TaskFailed(RwmetaError):
    """A workflow's task did not succeed."""


class Preempted(TaskFailed):
    """The cluster took a task's node away. That uses up none of its retries."""


class Cancelled(RwmetaError):
    """A run was cancelled."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Invalid(f"{purpose} needs {error.name}: install rwmeta with its '{extra}' extra") from error
