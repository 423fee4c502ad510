"""Reads the -Y output of any Storage Scale command, and the text of a few that are used without it."""

import re
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from rackwright.node.readers import gpfs_text
from rackwright.node.readers.reading import Reading

Row = dict[str, str]
_HEALTHY = ("HEALTHY", "TIPS", "DISABLED")
_LINE = re.compile(r"mm\w+:\w*:(HEADER|\d*):")
_FIRST_FIELD = 6
# They only look like numbers.
_NAMES = re.compile(r"(?i).*name|directory|fileset|comment|clusterId|volumeId|diskUID")


def tables(text: str) -> tuple[dict[str, list[Row]], list[str]]:
    """The rows of each section by its header, such as mmdf:inode or mmlsfs:, and what is wrong with the output."""
    headers: dict[str, list[str]] = {}
    found: dict[str, list[Row]] = defaultdict(list)
    errors = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not _LINE.match(line):
            if re.match(r"mm\w+: .*(fail|6027-)|\[E\]", line):
                errors.append(f"line {number}: {line}")
            continue
        fields = line.split(":")
        section, values = ":".join(fields[:2]), fields[_FIRST_FIELD:]
        if fields[2] == "HEADER":
            headers[section] = values
            found.setdefault(section, [])
        elif section not in headers:
            errors.append(f"line {number}: a row of {section} has no HEADER before it")
        # Most tables end each line with a colon, which gives the header an empty last field.
        elif len(values) < len(headers[section]) or (headers[section][-1:] == [""] and values[-1]):
            errors.append(f"line {number}: the row is cut short")
        else:
            pairs = zip(headers[section], values, strict=False)
            found[section].append({key: unquote(value) for key, value in pairs if key not in ("reserved", "")})
    return dict(found), errors


def unhealthy(found: dict[str, list[Row]]) -> list[Row]:
    """The parts that mmhealth finds fault with, less the sums of other parts, each with its `events`."""
    states = [row for row in found.get("mmhealth:State", []) if row.get("status") not in _HEALTHY]
    detailed = {row.get("component") for row in states if row.get("entitytype") != "NODE"}
    causes = [row for row in states if row.get("entitytype") != "NODE" or row.get("component") not in detailed]
    causes = [row for row in causes if row.get("component") != "NODE"] or causes
    events = found.get("mmhealth:Event", [])
    return [
        {**row, "events": ", ".join(e.get("event", "") for e in events if e.get("component") == row.get("component"))}
        for row in causes
    ]


def describe(part: Row) -> str:
    events = f" ({part['events']})" if part["events"] else ""
    return f"{part.get('component')} {part.get('entityname')} is {part.get('status')}{events}"


def _faults(found: dict[str, list[Row]]) -> list[str]:
    faults = [describe(part) for part in unhealthy(found)]
    for row in found.get("mmgetstate:", []):
        if row.get("state") != "active":
            faults.append(f"{row.get('nodeName')} is {row.get('state')}")
    for row in found.get("mmlsdisk:", []):
        if row.get("availability") != "up":
            faults.append(f"disk {row.get('nsdName')} is {row.get('availability')}")
    for row in found.get("mmcesstate:", []):
        faults += [f"{key} on {row.get('NODE')} is {row[key]}" for key in row if row[key] in ("FAILED", "DEGRADED")]
    return faults


def _typed(row: Row) -> dict[str, Any]:
    return {k: int(v) if re.fullmatch(r"[0-9]{1,20}", v) and not _NAMES.fullmatch(k) else v for k, v in row.items()}


def read(text: str) -> Reading:
    found, errors = tables(text)
    if not found:
        found = gpfs_text.tables(text)
    if not any(found.values()):
        errors.append("there is no row in it: it is cut short, or no output of a Storage Scale command")
    errors += [f"RDMA is {row['status']}" for row in found.get("mmfsadm:verbs", []) if row["status"] != "started"]
    for row in found.get("mmlsmount:fileSystem", []):
        listed = sum(node["device"] == row["device"] for node in found.get("mmlsmount:node", []))
        if 0 < listed < int(row["nodes"]):
            errors.append(f"the nodes of {row['device']} are cut short")
    figures = {name.rstrip(":").replace(":", "_"): [_typed(row) for row in rows] for name, rows in found.items()}
    return Reading(figures, errors + _faults(found))
