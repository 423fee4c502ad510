"""Reads a workflow from YAML or Python. A problem is given with its file, line and cause."""

import os
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from rwmeta import limits
from rwmeta.errors import Invalid
from rwmeta.fields import explain
from rwmeta.workflow import values
from rwmeta.workflow.model import Workflow


@contextmanager
def files_read() -> Iterator[set[Path]]:
    """Collect the files that Python opens for reading meanwhile, such as a workflow's settings."""
    found: set[Path] = set()
    is_listening = True

    def listen(event: str, details: tuple[Any, ...]) -> None:
        if is_listening and event == "open" and not (isinstance(details[0], int) or details[2] & os.O_WRONLY):
            found.add(Path(os.fsdecode(details[0])).absolute())

    sys.addaudithook(listen)  # Python cannot remove one.
    try:
        yield found
    finally:
        is_listening = False


def load(file: Path) -> Workflow:
    if not file.is_file():
        raise Invalid(f"{file} is not a file")
    if file.stat().st_size > limits.WORKFLOW_BYTES:
        raise Invalid(f"{file} is larger than {limits.WORKFLOW_BYTES} bytes")
    return _from_python(file) if file.suffix == ".py" else _from_yaml(file)


def _from_python(file: Path) -> Workflow:
    sys.path.insert(0, folder := str(file.parent.resolve()))
    try:
        workflow = runpy.run_path(str(file)).get("workflow")
    except Exception as error:
        lines = [
            f":{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        cause = "; ".join(map(explain, error.errors())) if isinstance(error, ValidationError) else repr(error)
        raise Invalid(f"{file}{''.join(lines[-1:])}: {cause}") from error
    finally:
        sys.path.remove(folder)
    if not isinstance(workflow, Workflow):
        raise Invalid(f"{file} must set the variable 'workflow' to a rwmeta.Workflow")
    return workflow


def _from_yaml(file: Path) -> Workflow:
    data = file.read_bytes()
    try:
        yaml = YAML(typ="safe", pure=True)
        yaml.Composer = _CountingComposer
        root = yaml.compose(data)
        if not isinstance(root, MappingNode):
            raise Invalid(f"{file}: a workflow is a mapping with a name and tasks")
        described = values.build(root, yaml.constructor)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Invalid(f"{file}{f':{mark.line + 1}' if mark else ''}: {getattr(error, 'problem', error)}") from None
    try:
        return Workflow.model_validate(described)
    except ValidationError as error:
        lines = []
        for problem in error.errors()[:20]:
            place = (*problem["loc"], *getattr(problem.get("ctx", {}).get("error"), "place", ()))
            lines.append(f"{file}:{_line(root, place)}: {explain({**problem, 'loc': place})}")
        raise Invalid("\n".join(lines)) from None


class _CountingComposer(Composer):
    """Counts the values that a file has once its aliases are expanded, without expanding them."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._count = self._depth = 0
        self._sizes: dict[str | None, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.parser.peek_event(), self._count
        opens = isinstance(event, events.CollectionStartEvent)
        self._count += self._sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1 + opens
        self._depth += opens
        if self._count > limits.WORKFLOW_VALUES or self._depth > limits.WORKFLOW_DEPTH:
            problem = f"a workflow may have {limits.WORKFLOW_VALUES} values, nested {limits.WORKFLOW_DEPTH} deep"
            raise ComposerError(problem=problem, problem_mark=event.start_mark)
        if not opens:
            return super().compose_node(parent, index)
        self._sizes[event.anchor] = limits.WORKFLOW_VALUES  # An alias inside its own anchor has no end.
        node = super().compose_node(parent, index)
        self._sizes[event.anchor] = self._count - before
        self._depth -= 1
        return node


def _line(node: Any, place: Sequence[str | int]) -> int:
    line = node.start_mark.line
    for step in place:
        if isinstance(node, MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == step]):
            line, node = pairs[0][0].start_mark.line, pairs[0][1]
        elif isinstance(node, SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1
