"""Turns YAML's nodes into a workflow's values, each as it was typed. YAML's own rules would make 3.10 into 3.1."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from rwmeta.errors import Invalid
from rwmeta.fields import spelled
from rwmeta.workflow.model import Typed

_NOT_TEXT = {"format", "version", "gpus", "completions", "trials", "seed", "low", "high", "log", "cpus", "retries"}
_NOT_TEXT |= {"parallel", "depth", "after_trials", "after_step"}
_CORE = re.compile(r"tag:yaml\.org,2002:(str|null|bool|int|float|timestamp|value|merge|map|seq)")
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
# A number whose digits do not look like a version, an id or a hash: 2.5, 2.0, 0.50, 1e-3 and 10e-4, but not 3.10.
_REAL = re.compile(r"-?(0?\.[0-9]+|[1-9][0-9]*\.(0|[0-9]*[1-9])|[0-9](\.[0-9]*)?[eE][-+]?[0-9]{1,2}|[0-9]+[eE]-[0-9]+)")


def _refusal(node: Node, problem: str) -> ConstructorError:
    return ConstructorError(problem=problem, problem_mark=node.start_mark)


def _pairs(node: MappingNode) -> dict[str, Node]:
    """A mapping's own keys, over those that `<<` brings."""
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise _refusal(key, "a key must be plain text: put it in quotes")
        if key.value in own:
            raise _refusal(key, f'found duplicate key "{key.value}"')
        own[key.value] = value
    if merge := own.pop("<<", None):
        for source in merge.value if isinstance(merge, SequenceNode) else [merge]:
            if not isinstance(source, MappingNode):
                raise _refusal(source, "'<<' needs a mapping")
            merged = _pairs(source) | merged
    return merged | own


def _parameter(node: ScalarNode) -> object:
    text = str(node.value)
    if str(node.tag).endswith(":str") and (node.style or not _REAL.fullmatch(text)):
        return text
    if _WHOLE.fullmatch(text):
        return int(text)
    if _REAL.fullmatch(text) and Decimal(repr(float(text))) == Decimal(text):
        return float(text)
    return {"true": True, "false": False, "": None}.get(text.lower(), text)


def build(node: Node, constructor: SafeConstructor, place: tuple[str | int, ...] = ()) -> Any:
    if not _CORE.fullmatch(str(node.tag)):
        raise _refusal(node, f"could not determine a constructor for the tag {node.tag!r}")
    if isinstance(node, SequenceNode):
        return [build(item, constructor, (*place, index)) for index, item in enumerate(node.value)]
    if isinstance(node, MappingNode):
        built = {key: build(value, constructor, (*place, key)) for key, value in _pairs(node).items()}
        if len(place) == 2 and place[0] == "tasks" and (spellings := _spellings(node)):
            built["spellings"] = spellings
        return built
    assert isinstance(node, ScalarNode)
    if place[-2:-1] in (("params",), ("choices",)) or (len(place) == 5 and place[2] == "params"):
        return _parameter(node)
    is_word = isinstance(place[-1], int) or place[-2:-1] == ("env",)
    if not is_word and (place[-1] in _NOT_TEXT or str(node.tag).endswith(":null")):
        return constructor.construct_object(node)
    return node.value


def _under(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        node = _pairs(node).get(key) if isinstance(node, MappingNode) else None
    return node


def _spellings(task: MappingNode) -> dict[str, dict[str, str]]:
    """How the task's numbers and booleans were typed, where that is not how they print."""
    given: list[tuple[str, Node]] = []
    if isinstance(params := _under(task, "params"), MappingNode):
        for name, value in _pairs(params).items():
            given += [(name, item) for item in (value.value if isinstance(value, SequenceNode) else [value])]
    if isinstance(space := _under(task, "search", "space"), MappingNode):
        for name in _pairs(space):
            if isinstance(choices := _under(space, name, "choices"), SequenceNode):
                given += [(name, choice) for choice in choices.value]
    return _unusual(given)


def _unusual(given: list[tuple[str, Node]]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for name, node in given:
        if isinstance(node, ScalarNode) and (printed := spelled(_parameter(node))) != node.value:
            found.setdefault(name, {})[printed] = node.value
    return found


def typed(text: str) -> Typed:
    """Read a value from a command line as a file's would be read. What YAML would read as anything else is text."""
    node = None
    with suppress(YAMLError, RecursionError):
        node = YAML(typ="safe", pure=True).compose(text)
    if text.startswith("["):
        if not (isinstance(node, SequenceNode) and all(isinstance(item, ScalarNode) for item in node.value)):
            raise Invalid(f"{text[:100]!r} is not a list such as [a, b]. To make it text, put it in quotes")
        return Typed(list(map(_parameter, node.value)), _unusual([("", item) for item in node.value]).get("", {}))
    if isinstance(node, ScalarNode) and text and (node.value == text or node.style in ("'", '"')):
        return Typed(_parameter(node), _unusual([("", node)]).get("", {}))
    return Typed(text, {})
