"""What node descriptions say of their devices."""

import re
from typing import NamedTuple

_ADAPTER = re.compile(
    r"([a-z0-9][\w-]{0,62})(?:\.[\w.-]*)?(?: +([a-z][\w.-]{0,30}\d))?(?: +([0-9a-f]{4}:[0-9a-f:.]{7}))?", re.I | re.A
)
_SWITCH = re.compile(r"(?:MF0;)?([a-z0-9][\w.-]{0,62})(?::.*)?", re.I | re.A)
# What a host is called before it has a name of its own.
_NOBODY = {"localhost", "ubuntu", "debian", "none", "unknown", "dgx"}


class Label(NamedTuple):
    host: str | None = None
    device: str | None = None
    pci: str | None = None


def adapter_label(description: str) -> Label:
    """From ``HOST [DEVICE [PCI]]``. A factory description gives an empty label."""
    match = _ADAPTER.fullmatch(description)
    if not match or match[1].lower() in _NOBODY:
        return Label()
    return Label(match[1].lower(), match[2], match[3] and match[3].lower())


def switch_label(description: str) -> str | None:
    """The host name in ``MF0;NAME:MODEL/U1``, or a description that is only a name."""
    match = _SWITCH.fullmatch(description)
    return match[1].lower() if match else None


def port_name(device: str, port: int) -> str:
    return device if port == 1 else f"{device}/{port}"
