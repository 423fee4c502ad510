"""Parses YAML into plain data, and remembers the line of every key.

Every scalar stays a string until the model gives it a type. So ``off``, ``no``, ``1.30`` and
``10:20:30:40:50:59`` mean what was typed, not what YAML 1.1 would make of them.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from rackwright.site.problems import InvalidSiteError, Place, Problem

MAX_DEPTH = 16
MAX_VALUES = 200_000
_NULLS = {"", "~", "null", "Null", "NULL"}


@dataclass
class Document:
    file: str
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    duplicates: list[Problem] = field(default_factory=list)

    def line(self, place: Place) -> int:
        """The line of the value at ``place``, or of the nearest one that encloses it."""
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)

    def problem(self, place: Place, message: str, remedy: str, kind: str = "") -> Problem:
        return Problem(self.file, self.line(place), message, remedy, kind)


def parse(text: str, file: str) -> Document:
    document = Document(file)
    try:
        # Composing recurses in C, so the depth is measured on the event stream first.
        _limit_depth(text, file)
        root = yaml.compose(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise InvalidSiteError([_syntax_problem(error, text, file)]) from error
    document.data = _Builder(document).build(root, ()) if root else None
    return document


def _limit_depth(text: str, file: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            message = f"values are nested deeper than the limit of {MAX_DEPTH} levels"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InvalidSiteError([Problem(file, line, message, "Flatten them.")])


def _syntax_problem(error: yaml.YAMLError, text: str, file: str) -> Problem:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        line = text.encode()[: getattr(error, "position", 0)].count(b"\n") + 1
        return Problem(file, line, f"not valid YAML: {str(error).splitlines()[0]}", "Remove that character.")
    mark = error.problem_mark
    source = "".join(text.splitlines()[mark.line : mark.line + 1])
    if "\t" in source:
        remedy = "This line holds a tab: use spaces."
    elif "\xa0" in text:
        line = text[: text.index("\xa0")].count("\n") + 1
        remedy = f"Line {line} holds a no-break space, as text from a web page does: use plain spaces."
    elif re.fullmatch(r"[\w-]\[", source[mark.column - 1 : mark.column + 1]):
        remedy = 'Inside { } or [ ], a range needs quotes: "gpu[001-128]".'
    else:
        remedy = "Check the indentation, quotes and colons on this line and the one before."
    cause = " ".join(filter(None, [error.context, error.problem]))
    return Problem(file, mark.line + 1, f"not valid YAML: {cause}", remedy)


class _Builder:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.values = 0

    def build(self, node: yaml.Node, place: Place) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or len(place) > MAX_DEPTH:
            message = (
                f"with its aliases expanded, the file is past the limit of {MAX_VALUES} values or {MAX_DEPTH} levels"
            )
            raise self._refusal(node, message, "Use ranges, and no alias inside what it refers to.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.document.lines[(*place, index)] = item.start_mark.line + 1
            return [self.build(item, (*place, index)) for index, item in enumerate(node.value)]
        return None if node.value in _NULLS and not getattr(node, "style", None) else node.value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._refusal(key_node, "a key must be plain text", "Put it in quotes.")
            key, line = key_node.value, key_node.start_mark.line + 1
            if key == "<<":
                value = self.build(value_node, (*place, key))
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise self._refusal(key_node, "'<<' needs a mapping", "Point it at an anchored mapping.")
                    merged = {**source, **merged}
            elif key in own:
                message = f"duplicate key '{key}', first given on line {self.document.line((*place, key))}"
                self.document.duplicates.append(Problem(self.document.file, line, message, "Keep one of the two."))
            else:
                self.document.lines[(*place, key)] = line
                own[key] = self.build(value_node, (*place, key))
        return {**merged, **own}

    def _refusal(self, node: yaml.Node, message: str, remedy: str) -> InvalidSiteError:
        return InvalidSiteError([Problem(self.document.file, node.start_mark.line + 1, message, remedy)])
