"""Did a node's BMC log a hardware fault during the run?"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from rackwright.acceptance.checks.check import CannotCheckError, Result, left_out, not_applicable, shaped
from rackwright.acceptance.checks.signs import Count, Fault, Output, Signs, on_each_node, said, whole
from rackwright.node.readers import sel

_WHAT, _RECORD_BYTES, _SHOWN = "the BMC's event log", 16, 5


class _Bmc(BaseModel):
    interface: Literal["open", "no driver", "none"]


class _Log(BaseModel):
    info: Output
    events: Output
    asked_for: Count


def _log(seen: dict[str, Any]) -> tuple[list[dict[str, Any]], bool]:
    """Return the last events, and whether the log is full."""
    info = said(shaped(seen, _Log, _WHAT)["info"], _WHAT, "ipmitool")
    if not (size := re.search(r"^Entries +: ([0-9]+)\nFree Space +: ([0-9]+) bytes", info, re.MULTILINE)):
        raise CannotCheckError("`ipmitool sel info` gives no number of entries")
    events = whole(sel.read(said(seen["events"], _WHAT, "ipmitool")), _WHAT)["events"]
    if len(events) < min(int(size[1]), seen["asked_for"]):
        raise CannotCheckError(f"{_WHAT} is cut short: ipmitool lists {len(events)} of its {size[1]} entries")
    return events, int(size[1]) > 0 and int(size[2]) < _RECORD_BYTES


def _faults(earlier: list[dict[str, Any]], later: list[dict[str, Any]], is_full: bool) -> Iterator[Fault]:
    # A BMC's clock is often wrong, so an event is new if the first reading lacks it.
    known = {(event["id"], event["text"]) for event in earlier}
    new = [event for event in later if (event["id"], event["text"]) not in known]
    if faults := [event["text"] for event in new if event["fault"]]:
        more = f", and {len(faults) - _SHOWN} more" if len(faults) > _SHOWN else ""
        yield "bmc.event", f"during the run its BMC logged: {'; '.join(faults[:_SHOWN])}{more}"
    elif is_full and not new:  # A log that wraps round shows so by taking new events.
        raise CannotCheckError(f"{_WHAT} is full, so it may take no new event", "bmc.log_full")
    elif earlier and len(new) == len(later):
        raise CannotCheckError(f"{_WHAT} was cleared or flooded during the run, so some of its events are not known")


def events(node: Signs) -> Result:
    before, after = node.pair("bmc", _Bmc)
    if before["interface"] == "none":
        return not_applicable("it has no in-band interface to a BMC")
    if before["interface"] == "no driver":
        return left_out("it has a BMC, and no /dev/ipmi0. Load the modules ipmi_devintf, and ipmi_si or ipmi_ssif")
    (earlier, _), (later, is_full) = _log(before), _log(after)
    old = [event["text"] for event in earlier if event["fault"]]
    history = f"{len(old)} earlier faults, the last being {old[-1]}" if old else "no earlier fault"
    message = f"the last {len(earlier)} events of its BMC have {history}{node.during('it logged no fault')}"
    return node.verdict([partial(_faults, earlier, later, is_full)], message)


CHECKS = [on_each_node("bmc-events", events)]
