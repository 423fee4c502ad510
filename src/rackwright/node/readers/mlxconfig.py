"""Reads ``mlxconfig -e query`` of one adapter, and ``mstconfig``, which is the same program in mstflint."""

import re

from rackwright.node.readers.reading import Reading

_HEADING = re.compile(r"^[ \t]*Configurations: +Default +Current +Next Boot *$", re.MULTILINE)
# A row may start with * if its values differ, and with RO if it is read-only.
_ROW = re.compile(r"^[* ]*(?:RO +)?([A-Z][\w\[\].]*) +(\S+) +(\S+) +(\S+) *$", re.MULTILINE)


def read(text: str) -> Reading:
    errors = re.findall(r"^-E- *(.+)", text, re.MULTILINE)
    _, *tables = _HEADING.split(text)
    if len(tables) != 1 or not (rows := _ROW.findall(tables[0])):
        return Reading({}, errors or ["this is no output of `mlxconfig -d DEVICE -e query` for one adapter"])
    if not text.endswith(("\n", "value.")):
        errors.append("the output is cut short")
    current = {name: now for name, _, now, _ in rows}
    return Reading(
        {"current": current, "next_boot": {name: then for name, _, now, then in rows if then != now}}, errors
    )
