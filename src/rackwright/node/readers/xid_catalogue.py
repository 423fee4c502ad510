"""What NVIDIA's catalogue says to do about an Xid. The facts are in xid_catalogue.json."""

import json
import pkgutil
import re
from typing import Any

_CATALOGUE = json.loads(pkgutil.get_data(__name__, "xid_catalogue.json") or b"")
_ACTIONS: dict[int, str] = {xid: action for action, xids in _CATALOGUE["actions"].items() for xid in xids}
MEANINGS: dict[int, str] = {int(xid): meaning for xid, meaning in _CATALOGUE["meanings"].items()}
HARMLESS = ("ignore", "restart_program")
"""The actions that leave the GPU in service."""
INVESTIGATE = "investigate"
_RECOVERY_CHANGED = 154
# An NVLink 5 error gives its unit, its severity, and then the registers IntrInfo and ErrorStatus.
_SUB_CODE = re.compile(r"\b([A-Z][A-Z0-9_/]+) +(Nonfatal|Fatal)\b[^(]*\((0x[0-9a-fA-F]{1,8}) +(0x[0-9a-fA-F]{8})\b")


def _matches(rule: dict[str, Any], units: list[str], is_fatal: bool, intr_info: int, status: int) -> bool:
    if set(units).isdisjoint(rule["units"]) or (is_fatal and not rule.get("fatal_too")):
        return False
    if "intr_info" in rule and not any(intr_info & int(mask, 16) == int(bits, 16) for mask, bits in rule["intr_info"]):
        return False
    return status in rule["statuses"] if "statuses" in rule else bool(status & int(rule["status_bits"], 16))


def _sub_code_action(xid: int, unit: str, severity: str, intr_info: int, status: int) -> str:
    """Where the status is a set of bits, each bit is an error of its own, and all must be listed."""
    line = unit.split("/"), severity == "Fatal", intr_info, status
    rules = [rule for rule in _CATALOGUE["sub_codes"] if rule["xid"] == xid and _matches(rule, *line)]
    listed = sum(int(rule["status_bits"], 16) if "status_bits" in rule else status for rule in rules)
    if not rules or status & ~listed:
        return "reset_gpu" if severity == "Fatal" else INVESTIGATE
    return str(max((rule["action"] for rule in rules), key=HARMLESS.index))


def action(xid: int, details: str = "") -> str:
    """Return the action for an Xid. ``details`` is what follows its number in the log."""
    if xid == _RECOVERY_CHANGED:
        return "ignore" if re.search(r"\bto 0x0+ \(None\)", details) else "reset_gpu"
    if xid not in _ACTIONS and (found := _SUB_CODE.search(details)):
        return _sub_code_action(xid, found[1], found[2], int(found[3], 16), int(found[4], 16))
    return _ACTIONS.get(xid, INVESTIGATE)
