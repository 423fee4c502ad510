"""Reads ``perfquery``: the plain, extended and detailed counters of any number of ports."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading

# The plain counters stop at the top of their width, and do not wrap.
CEILINGS = {
    **dict.fromkeys(("LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors"), 15),
    **dict.fromkeys(("LinkErrorRecoveryCounter", "LinkDownedCounter"), 255),
    **dict.fromkeys(("PortXmitConstraintErrors", "PortRcvConstraintErrors"), 255),
    **dict.fromkeys(("SymbolErrorCounter", "PortRcvErrors", "PortRcvRemotePhysicalErrors"), 65535),
    **dict.fromkeys(("PortRcvSwitchRelayErrors", "PortXmitDiscards", "VL15Dropped"), 65535),
}
# The extended counters are wider, and pass 15 or 255 on their way. One at exactly 65535 is taken to have stopped.
_EXTENDED_CEILINGS = {name: top for name, top in CEILINGS.items() if top == 65535}
# These count what goes wrong on the link itself. The others count congestion, or errors that came from further up.
LINK_ERRORS = (
    *("SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors"),
    *("LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors"),
)
_HEADER = re.compile(r"# (.{1,60}?):? Lid (\d{1,6}) port (\d{1,3})")
_COUNTER = re.compile(r"(\w+):\.*(0x[0-9a-fA-F]{1,16}|[0-9]{1,20})")
_LAST = {
    "Port counters": "PortRcvPkts",
    "Port extended counters": "PortMulticastRcvPkts",
    "PortRcvErrorDetails counters": "PortLoopingErrors",
}


def read(text: str) -> Reading:
    """A count is a figure, since one reading does not say how old it is. A link error at its ceiling is an error."""
    errors: list[str] = []
    ports: list[dict[str, Any]] = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip()
        if (counter := _COUNTER.fullmatch(line)) and ports:
            if "Select" not in counter[1]:
                ports[-1]["counters"][counter[1]] = int(counter[2], 16 if "x" in counter[2] else 10)
        elif header := _HEADER.match(line):
            ports.append({"kind": header[1], "lid": int(header[2]), "port": int(header[3]), "counters": {}})
        elif re.search(r"ibwarn|ibpanic|iberror|failed", line):
            errors.append(f"line {number}: {line}")
        elif ports and re.fullmatch(r"\w+:\.*", line):
            errors.append(f"line {number} is cut short")
    for port in ports:
        counters, last = port["counters"], _LAST.get(port["kind"])
        if "extended" in port["kind"] and "SymbolErrorCounter" in counters:
            last = "VL15Dropped"
        if not counters or (last and last not in counters):
            errors.append(f"the counters of LID {port['lid']} port {port['port']} are cut short")
        narrow = _EXTENDED_CEILINGS if "extended" in port["kind"] else CEILINGS
        port["saturated"] = [name for name, value in counters.items() if value == narrow.get(name)]
        if stuck := [name for name in port["saturated"] if name in LINK_ERRORS]:
            errors.append(f"{', '.join(stuck)} is at its ceiling on LID {port['lid']} port {port['port']}")
    if not (ports or errors):
        errors.append("there are no counters in it, so it is no output of perfquery")
    return Reading({"ports": ports}, errors)
