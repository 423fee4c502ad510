"""Immutable datasets, lineage and workflows. The names here, and the types of ``rwmeta.api``, are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from rwmeta.client.compose import Source
from rwmeta.client.core import Client
from rwmeta.errors import Cancelled, Conflict, Damaged, Denied, Forbidden, Invalid, NotFound, RwmetaError, TaskFailed

if TYPE_CHECKING:
    from rwmeta.workflow.engine import Engine
    from rwmeta.workflow.model import Choice, Defaults, Foreach, Input, Output, Range, Search, StopEarly, Task, Workflow

__all__ = [
    "Cancelled",
    "Choice",
    "Client",
    "Conflict",
    "Damaged",
    "Defaults",
    "Denied",
    "Engine",
    "Forbidden",
    "Foreach",
    "Input",
    "Invalid",
    "NotFound",
    "Output",
    "Range",
    "RwmetaError",
    "Search",
    "Source",
    "StopEarly",
    "Task",
    "TaskFailed",
    "Workflow",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the classes of workflows when they are first used. Most commands need none."""
        if name not in __all__:
            raise AttributeError(f"module 'rwmeta' has no attribute {name!r}")
        return getattr(import_module(f"rwmeta.workflow.{'engine' if name == 'Engine' else 'model'}"), name)
