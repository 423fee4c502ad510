"""Reads the BMC's event log, from ``ipmitool sel elist`` or ``sel list``."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading

_RECORD = re.compile(r" *([0-9a-f]{1,4}) \| (.+)")
_WITHOUT_SENSOR = re.compile(r"OEM record [0-9a-f]{2} \| |Linux kernel panic")
# The beginnings of ipmitool's own words for the IPMI specification's events, in include/ipmitool/ipmi_sel.h.
_FAULTS = re.compile(
    r"Lower (Critical|Non-recoverable) going low|Upper (Critical|Non-recoverable) going high"
    r"|Transition to (Critical|Non-recoverable|Degraded)|Predictive failure(?! Deasserted)|Failure detected|Failed$"
    r"|Redundancy (Lost|Degraded)|Non-Redundant: (Insufficient|Sufficient from Redundant)"
    r"|IERR|Thermal Trip|FRB[123]|Config(uration)? Error|SM BIOS Uncorrectable|Throttled|Critical Overtemperature"
    r"|(Unc|C)orrectable (ECC|machine check|memory error)|Parity(?! Check)|Memory (Scrub Failed|Device Disabled)"
    r"|(Power Supply )?AC (lost|out-of-range)|Drive Fault|In (Critical|Failed) Array|Fault Status"
    r"|PCI [PS]ERR|Bus (Uncorrectable|Fatal|Degraded|Timeout)|Fatal NMI"
    r"|Undetermined system hardware failure|Run-time critical stop|(Sensor|FRU) failure",
    re.IGNORECASE,
)
# Events that are faults only on some sensors, or when they end.
_BY_SENSOR = re.compile(
    r"(CATERR|IERR|MCERR|THERMTRIP)[^|]* \| State Asserted \| Asserted"
    r"|^(Power Supply|Drive Slot)[^|]* \| (Presence detected|Drive Present)[^|]* \| Deasserted"
    r"|^Watchdog[^|]* \| (Hard reset|Power down|Power cycle)[^|]* \| Asserted"
    r"|\| Fully Redundant \| Deasserted",
    re.IGNORECASE,
)


def _event(record: str, rest: str) -> dict[str, Any] | None:
    fields = [field.strip() for field in rest.split("|")]
    if _WITHOUT_SENSOR.search(rest):
        return {"id": record, "text": " | ".join(fields), "fault": "kernel panic" in rest}
    if len(fields) < 5 or fields[4] not in ("Asserted", "Deasserted"):
        return None
    is_fault = _BY_SENSOR.search(" | ".join(fields[2:5])) or (fields[4] == "Asserted" and _FAULTS.match(fields[3]))
    return {"id": record, "text": " | ".join(fields), "fault": bool(is_fault)}


def read(text: str) -> Reading:
    """An event that reports a fault is an error, however old. Validation judges only those of its own run."""
    events, errors = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if record := _RECORD.fullmatch(line.rstrip()):
            if event := _event(record[1], record[2]):
                events.append(event)
            else:
                errors.append(f"line {number} is cut short: {line[:200]}")
    if not (events or errors or "SEL has no entries" in text):
        errors.append(f"this is no output of `ipmitool sel elist`: {text.strip()[:200]}")
    whole = not errors
    errors += [f"event {event['id']}: {event['text']}" for event in events if event["fault"]]
    return Reading({"event_count": len(events), "whole": whole, "events": events}, errors)
