"""Does each BMC take the site's password, and has its server the declared firmware?"""

from pydantic import StrictBool

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Evidence,
    Result,
    failed,
    found,
    not_applicable,
    on_each_host,
    passed,
    shaped,
)
from rackwright.plan import Plan
from rackwright.site.roster import Node


def login(plan: Plan, evidence: Evidence, host: Node) -> Result:
    is_on = shaped(found(evidence, f"bmc/{host.name}")["on"], StrictBool, "its power state")
    return passed(f"its BMC takes the site's password, and says that it is {'on' if is_on else 'off'}")


def firmware(plan: Plan, evidence: Evidence, host: Node) -> Result:
    if not (declared := plan.cluster.bmc.firmware.get(host.group)):
        return not_applicable(f"bmc.firmware declares nothing for the group {host.group}")
    answer = found(evidence, f"bmc/{host.name}")
    if not (parts := answer.get("firmware")):
        raise CannotCheckError(answer.get("firmware_error", "its BMC lists no firmware"), "bmc.unreadable")
    wrong = []
    for name, version in declared.items():
        same = [part for part in parts if name.lower() in (part["id"].lower(), part["name"].lower())]
        if not same or not all(part["version"] for part in same):
            listed = ", ".join(part["id"] for part in parts if part["version"])
            raise CannotCheckError(f"its BMC gives no version of {name}, only of: {listed}", "bmc.unreadable")
        wrong += [f"{part['id']} is {part['version']}, not {version}" for part in same if part["version"] != version]
    return failed("bmc.firmware", "; ".join(wrong)) if wrong else passed(f"has the declared {', '.join(declared)}")


CHECKS = [
    on_each_host("bmc-login", login, "bmc", probes=("bmc",)),
    on_each_host("bmc-firmware", firmware, "bmc", probes=("bmc",)),
]
