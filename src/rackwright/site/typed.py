"""Gives a parsed document its types, and says what does not fit.

What does not fit is then fixed or left out, so that the rules can still judge the rest and
one run of ``check`` reports everything.
"""

import re
import typing
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rackwright.site.document import Document
from rackwright.site.extend import extend_profiles
from rackwright.site.model import FORMAT, Cluster
from rackwright.site.problems import InvalidSiteError, Place, Problem, closest, suggest
from rackwright.site.unsupported import remedy_for

_PLACEHOLDERS = {"format": FORMAT, "name": "x", "domain": "x", "state_url": "/x", "networks": {}, "groups": {}}


def to_cluster(document: Document) -> tuple[Cluster, list[Problem]]:
    """Return as much of the cluster as is valid, and the problems with the rest."""
    data = document.data
    if not isinstance(data, dict):
        remedy = "Start from what `rackwright init` writes."
        raise InvalidSiteError([document.problem((), "the file holds no keys and values", remedy)])
    written = str(data.get("format"))
    if written.isdecimal() and len(written) < 9 and int(written) > FORMAT:
        message = f"format {written} is newer than this release, which reads format {FORMAT}"
        raise InvalidSiteError([document.problem(("format",), message, "Upgrade Rackwright.")])

    if data.get("slurm", {}) is None:  # The section needs no key, and is not to count as absent.
        data["slurm"] = {}
    problems = extend_profiles(document)
    left_out: set[Place] = set()
    while True:
        try:
            return Cluster.model_validate(data), problems
        except ValidationError as failure:
            errors = failure.errors()
        # A misspelt key also makes the right one look missing, so unknown keys go first.
        errors = [error for error in errors if _is_unknown_key(error)] or errors
        for error in reversed(errors):
            place = _place(error)
            if _is_unknown_key(error):
                problems.append(_rename_or_drop(document, place))
                continue
            if place not in left_out:
                problems.append(_describe(document, place, error))
            if len(place) == 1 and place[0] in _PLACEHOLDERS:
                data[place[0]] = _PLACEHOLDERS[str(place[0])]
            else:
                left_out.add(_leave_out(data, place[:-1] if error["type"] == "missing" else place))


def _place(error: ErrorDetails) -> Place:
    return error["loc"][:-1] if error["loc"][-1] == "[key]" else error["loc"]


def _is_unknown_key(error: ErrorDetails) -> bool:
    return error["type"] == "extra_forbidden" or (error["type"] == "literal_error" and error["loc"][-1] == "[key]")


def _enclosing(data: Any, place: Place) -> tuple[Any, Place]:
    """The container that holds ``place``, or its nearest ancestor that the document really has."""
    for depth, step in enumerate(place[:-1]):
        inner = data.get(step) if isinstance(data, dict) else data[step] if int(step) < len(data) else None
        if not isinstance(inner, dict | list):
            return data, place[: depth + 1]
        data = inner
    return data, place


def _leave_out(data: Any, place: Place) -> Place:
    container, place = _enclosing(data, place)
    if isinstance(container, dict):
        container.pop(place[-1], None)
    else:
        del container[int(place[-1]) : int(place[-1]) + 1]
    return place


def _rename_or_drop(document: Document, place: Place) -> Problem:
    container, _ = _enclosing(document.data, place)
    key, known = str(place[-1]), _keys_at(Cluster, place[:-1])
    value = container.pop(key)
    if (meant := closest(key, known)) and container.get(meant) is None:
        container[meant] = value
        document.lines[(*place[:-1], meant)] = document.line(place)
    where = f" in {_dotted(place[:-1])}" if place[:-1] else ""
    return document.problem(place, f"unknown key {key[:80]!r}{where}", suggest(key, known), f"unknown key {key}")


def _keys_at(annotation: Any, place: Place) -> list[str]:
    """The keys that the model allows in the mapping at ``place``."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return _keys_at(fields[str(place[0])].annotation, place[1:]) if place else list(fields)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin not in (dict, list):  # `X | None` and Annotated[X, ...]
        return _keys_at(arguments[0], place)
    return _keys_at(arguments[-1], place[1:]) if place else list(typing.get_args(arguments[0]))


def _describe(document: Document, place: Place, error: ErrorDetails) -> Problem:
    if error["type"] == "missing":
        example = f" with the value {FORMAT}" if place == ("format",) else ""
        remedy = f"Add the key '{place[-1]}'{example}."
        return document.problem(place, f"{_dotted(place)} is missing", remedy, kind=remedy)
    value = error["input"]
    shown = repr(value[:80]) if isinstance(value, str) else "empty" if value is None else "a list or a mapping"
    key = next(step for step in reversed(place) if isinstance(step, str))
    if error["type"] == "literal_error":
        remedy = remedy_for(key, str(value), error["ctx"]["expected"].split("'")[1::2])
    elif re.fullmatch(r"[0-9a-f:]*::[0-9a-f:]*(/\d+)?", str(value)[:80].lower()) and "IPv4" in error["msg"]:
        remedy = "IPv6 is unsupported. Use IPv4."
    elif error["type"] in ("model_type", "dict_type"):
        remedy = "Expected keys and values, indented under it."
    else:
        cause = error["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        remedy = f"{cause[0].upper()}{cause[1:]}."
    return document.problem(place, f"{_dotted(place)} cannot be {shown}", remedy, kind=f"{place[0]}: {remedy}")


def _dotted(place: Place) -> str:
    return ".".join(str(step)[:80] for step in place)
