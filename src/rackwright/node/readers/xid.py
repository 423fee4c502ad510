"""Reads the NVIDIA driver's Xid lines in a kernel log, whatever stands before them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rackwright.node.readers import xid_catalogue
from rackwright.node.readers.nvidia_smi import pci_address
from rackwright.node.readers.reading import Reading
from rackwright.node.readers.xid_catalogue import HARMLESS, MEANINGS

FELL_OFF = 79
# Under MIG the GPU instance and the compute instance follow the address.
_XID = re.compile(r"\b(S?Xid) \((?:PCI:)?([0-9a-fA-F:.]{5,20})(?: GPU-C?I:\w+){0,2}\): ([0-9]{1,6}),(.*)")
_CAUSE = re.compile(r"caused by previous Xid ([0-9]{1,6})")
_PCI = r"((?:[0-9a-fA-F]{4,8}:)?[0-9a-fA-F:]{5}\.0)"
_FELL_OFF = re.compile(rf"NVRM: (?:The NVIDIA )?GPU (?:at )?{_PCI}.{{0,120}}fallen off the bus")
# The first of three lines about a GPU that had fallen off before the driver loaded. No other message starts so.
_GONE_AT_LOAD = re.compile(rf"NVRM: The NVIDIA GPU {_PCI}\s*$")
_NOT_STARTED = re.compile(rf"NVRM: (?:GPU {_PCI}: )?RmInitAdapter failed")
_DAMAGED = re.compile(r"NVRM: Xi|\bSXid \(|NVRM:.*fallen off the bus(?! and is not)")
_REFUSAL = re.compile(
    r"\s*(?:(?:dmesg|journalctl|sudo|ssh|cat|grep|-?(?:ba|z)?sh): |-- No entries --|No journal files were"
    r"|Hint: You are currently not seeing|Failed to open (?:files|journal))"
)
# A kernel log has times, the word kernel, or messages that start with a driver and its device.
_OF_A_KERNEL = re.compile(
    r"^(?:<\d+>)?\[[\w :.+-]*\d\]|^\d+,\d+,\d+,|\d\d:\d\d:\d\d|\bkern(?:el)? *:|NVRM|nvidia|Linux version|^\S+ \S*\d: ",
    re.MULTILINE,
)


class _Entry(NamedTuple):
    line: int
    pci: str
    xid: int
    action: str
    nvswitch: bool = False
    is_inferred: bool = False
    """Another line names it as its cause."""


def kind(event: dict[str, Any]) -> str:
    """Return the end of the event's fault code."""
    return "missing" if event["xid"] == FELL_OFF and not event["nvswitch"] else "xid"


def describe(event: dict[str, Any]) -> str:
    if event["nvswitch"]:
        return f"logged SXid {event['xid']}"
    return f"logged Xid {event['xid']}" + (f" ({MEANINGS[event['xid']]})" if event["xid"] in MEANINGS else "")


def _entries(number: int, line: str) -> Iterator[_Entry]:
    if found := _XID.search(line):
        pci, xid, details = pci_address(found[2]), int(found[3]), found[4].strip()
        if found[1] == "SXid":
            yield _Entry(number, pci, xid, "reset_gpu" if details.startswith("Fatal") else "ignore", nvswitch=True)
            return
        yield _Entry(number, pci, xid, xid_catalogue.action(xid, details))
        if cause := _CAUSE.search(details):
            yield _Entry(number, pci, int(cause[1]), xid_catalogue.action(int(cause[1])), is_inferred=True)
    elif found := _FELL_OFF.search(line) or _GONE_AT_LOAD.search(line):
        yield _Entry(number, pci_address(found[1]), FELL_OFF, xid_catalogue.action(FELL_OFF))


def _events(entries: list[_Entry]) -> list[dict[str, Any]]:
    """One for each device and Xid, with its gravest action. A cause that has its own line is judged by that line."""
    logged = {(entry.pci, entry.xid) for entry in entries if not entry.is_inferred}
    events: dict[tuple[str, int], dict[str, Any]] = {}
    for line, pci, xid, action, nvswitch, is_inferred in entries:
        if is_inferred and (pci, xid) in logged:
            continue
        first = {"pci": pci, "xid": xid, "nvswitch": nvswitch, "action": action, "hardware": False}
        event = events.setdefault((pci, xid), first | {"count": 0, "line": line})
        event["count"] = 1 if is_inferred else event["count"] + 1
        if action not in HARMLESS and not event["hardware"]:
            event |= {"action": action, "hardware": True, "line": line}
    return list(events.values())


def read(text: str) -> Reading:
    """A kernel log with no Xid is a healthy one. No log at all is an error."""
    entries, errors = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if found := list(_entries(number, line)):
            entries += found
        elif _DAMAGED.search(line):
            errors.append(f"line {number} is cut short")
        elif _REFUSAL.match(line):
            errors.append(f"line {number}: the log was not read: {line.strip()[:200]}")
    if not (errors or entries or _OF_A_KERNEL.search(text)):
        errors.append("there is no line of a kernel log in it. Give the whole output of dmesg")
    whole, events = not errors, _events(entries)
    faults = [event for event in events if event["hardware"]]
    errors += [f"line {event['line']}: {event['pci']} {describe(event)}" for event in faults]
    errors += [f"the driver failed to start {pci or 'a GPU'}" for pci in sorted(set(_NOT_STARTED.findall(text)))]
    total, hardware_total = (sum(event["count"] for event in some) for some in (events, faults))
    figures = {"xids": total, "hardware_xids": hardware_total, "application_xids": total - hardware_total}
    return Reading({**figures, "whole": whole, "events": events}, errors)


def read_filtered(logs: list[dict[str, Any]]) -> Reading:
    """Read what the GPU probe kept of the journal and of dmesg, which comes last. Mostly that is nothing.

    The journal is needed only for the lines that the kernel's own buffer has dropped.
    """
    kept = "\n".join(log["text"] for log in logs if log["status"] == 0)
    reading = read(kept) if kept.strip() else Reading({"whole": True, "events": []})
    needed = logs[-1:] if logs and logs[-1].get("from_boot") is True else logs
    gaps = [log["text"].strip()[-300:] or "it gave no output" for log in needed if log["status"] != 0]
    if not (gaps or any(log.get("lines", 1) for log in logs)):
        gaps.append("it is empty")
    return Reading(reading.figures | {"whole": reading.figures["whole"] and not gaps}, gaps + reading.errors)
