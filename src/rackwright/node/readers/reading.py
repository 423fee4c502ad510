"""What every reader returns."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_OPENING = re.compile(r"^[ \t]*\{", re.MULTILINE)
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE_AND_TIME = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_TIME}(?:Z| ?[-+]\d\d:?\d\d| UTC)?"
_SYSLOG_TIME = rf"[A-Z][a-z]{{2}} [ \d]\d {_TIME}"
# What kubectl logs, a container runtime, journalctl, ts and CI servers put before each line.
_TIMESTAMP = re.compile(
    rf"^(?:\[pod/\S+\] )?(?:(?:{_DATE_AND_TIME}|{_SYSLOG_TIME})(?: std(?:out|err) F| \S+ \S+\[\d+\]:|:)?|{_TIME}"
    rf"|\[(?:{_DATE_AND_TIME}|{_TIME}| *\d+\.\d+)\])(?:[ \t]|(?=\r?$))|^\[pod/\S+\] ",
    re.MULTILINE,
)


@dataclass
class Reading:
    figures: dict[str, Any] = field(default_factory=dict)
    """Numbers, with their units in the keys."""
    errors: list[str] = field(default_factory=list)
    """What the tool reported, and whether its output is cut short."""


def split_json(text: str, tool: str) -> tuple[list[Any], str, list[str]]:
    """Return the JSON objects that start a line, the text around them, and an error for a broken or absent one."""
    documents: list[Any] = []
    around, position = [], 0
    while start := _OPENING.search(text, position):
        around.append(text[position : start.start()])
        try:
            document, position = json.JSONDecoder().raw_decode(text, start.end() - 1)
        except json.JSONDecodeError as error:
            return documents, "".join(around), [f"line {error.lineno}: the JSON is cut short or damaged: {error.msg}"]
        except RecursionError:
            return documents, "".join(around), ["the JSON is nested too deeply to be a tool's output"]
        documents.append(document)
    errors = [] if documents else [f"there is no JSON: the output is cut short, or {tool} was not asked for JSON"]
    return documents, "".join(around) + text[position:], errors


def without_timestamps(text: str) -> str:
    return _TIMESTAMP.sub("", text)


def number(word: str) -> float | None:
    """As C prints it, 1.6e+07 included. JSON has no place for inf and nan."""
    return float(word) if re.fullmatch(r"[0-9]{1,20}(\.[0-9]{0,20})?(e[-+][0-9]{1,2})?", word) else None
