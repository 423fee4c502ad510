"""Reads ``ibstat``."""

import re
from typing import Any

from rackwright.node.readers.reading import Reading

_WORDS = {"State": "state", "Physical state": "physical_state", "Port GUID": "guid", "Link layer": "link_layer"}
_NUMBERS = {"Rate": "rate_gbits_s", "Base lid": "lid", "LMC": "lmc", "SM lid": "sm_lid"}


def read(text: str) -> Reading:
    """A port that is down is a figure and no error, since only the plan says which should be up."""
    errors: list[str] = []
    ports: list[dict[str, Any]] = []
    expected: dict[str, int] = {}
    device: dict[str, str] = {}
    port: dict[str, Any] = {}
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip()
        key, _, value = (part.strip() for part in line.partition(":"))
        if name := re.fullmatch(r"(?:CA|Switch):? '(.+)'", line):
            device, port = {"device": name[1]}, {}
            expected[name[1]] = 1
        elif re.search(r"ibpanic|ibwarn|iberror", line):
            errors.append(f"line {number}: {line}")
        elif (start := re.fullmatch(r"Port (\d{1,3})", key)) and device:
            ports.append(port := {**device, "port": int(start[1])})
        elif key == "Firmware version" and device:
            device["firmware"] = value
        elif key == "Number of ports" and device and re.fullmatch(r"[0-9]{1,3}", value):
            expected[device["device"]] = int(value)
        elif key in _WORDS and port:
            port[_WORDS[key]] = value
        elif key in _NUMBERS and port and (figure := re.match(r"[0-9]{1,6}(\.[0-9]+)?", value)):
            port[_NUMBERS[key]] = float(figure[0]) if figure[1] else int(figure[0])
    layers = ("InfiniBand", "IB", "Ethernet", "Unknown")
    whole = [port for port in ports if port.get("link_layer") in layers and port.get("state")]
    for name_of, count in expected.items():
        if sum(port["device"] == name_of for port in whole) < count:
            errors.append(f"the output is cut short in {name_of}")
    errors += [
        f"{port['device']} port {port['port']} has a link, and is {port['state']}: no subnet manager has activated it"
        for port in whole
        if port["state"] in ("Initializing", "Init", "Armed")
    ]
    errors += [
        f"{port['device']} port {port['port']} is recovering from link errors"
        for port in whole
        if port.get("physical_state") == "LinkErrorRecovery"
    ]
    if not (expected or errors):
        errors.append("there is no adapter in it: the driver is not loaded, or this is no output of ibstat")
    figures: dict[str, Any] = {"adapters": len(expected)}
    for layer, spellings in (("infiniband", ("InfiniBand", "IB")), ("ethernet", ("Ethernet",))):
        members = [port for port in whole if port["link_layer"] in spellings]
        figures[f"{layer}_ports"] = len(members)
        figures[f"{layer}_ports_active"] = sum(port.get("state") == "Active" for port in members)
    return Reading({**figures, "ports": ports}, errors)
