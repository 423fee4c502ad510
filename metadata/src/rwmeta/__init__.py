"""Immutable datasets, lineage and workflows. The names here, and the types of ``rwmeta.api``, are public."""

from rwmeta.client.core import Client
from rwmeta.errors import Conflict, Damaged, Denied, Forbidden, Invalid, NotFound, RwmetaError, TaskFailed
from rwmeta.workflow.engine import Engine
from rwmeta.workflow.model import Choice, Defaults, Input, Output, Range, Search, Task, Workflow

__all__ = [
    "Choice",
    "Client",
    "Conflict",
    "Damaged",
    "Defaults",
    "Denied",
    "Engine",
    "Forbidden",
    "Input",
    "Invalid",
    "NotFound",
    "Output",
    "Range",
    "RwmetaError",
    "Search",
    "Task",
    "TaskFailed",
    "Workflow",
]
