"""Is each host the one that the description names?"""

from rackwright.acceptance.checks.check import (
    Evidence,
    Result,
    fact,
    failed,
    found,
    not_applicable,
    on_each_host,
    passed,
)
from rackwright.plan import Plan
from rackwright.site.roster import Node

# Firmware and the kernel keep a few percent. One lost DIMM in 32 is 3.1%.
USABLE_MEMORY = 0.97
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


def count_gpus(pci: dict[str, dict[str, str]]) -> int:
    return sum(device["vendor"] == _NVIDIA and device["class"].startswith(_DISPLAY_CLASS) for device in pci.values())


def reachable(plan: Plan, evidence: Evidence, host: Node) -> Result:
    found(evidence, f"facts/{host.name}")
    return passed("answers over SSH, with sudo")


def identity(plan: Plan, evidence: Evidence, host: Node) -> Result:
    name = fact(evidence, host.name, "hostname")
    if name.partition(".")[0].lower() != host.name:
        return failed("host.name", f"calls itself {name}")
    if host.mac:
        # A port in a bond shows the bond's address, and its own as permaddr.
        macs = {link.get(key) for link in fact(evidence, host.name, "links") for key in ("address", "permaddr")}
        if host.mac not in macs:
            return failed("host.mac", f"has no port with the MAC {host.mac}")
    if host.serial and (serial := fact(evidence, host.name, "serial")).lower() != host.serial.lower():
        return failed("host.serial", f"has the serial number {serial}, not {host.serial}")
    return passed(
        f"has its {', '.join(['name', *(['MAC'] if host.mac else []), *(['serial'] if host.serial else [])])}"
    )


def system(plan: Plan, evidence: Evidence, host: Node) -> Result:
    versions = plan.cluster.for_group(host.group).versions
    pinned = {name: version for name in ("os", "kernel") if (version := getattr(versions, name))}
    for name, version in pinned.items():
        if (running := fact(evidence, host.name, name)) != version:
            return failed(f"host.{name}", f"runs {running}, not {version}")
    return passed(f"runs {' with '.join(pinned.values())}") if pinned else not_applicable("no OS or kernel is pinned")


def hardware(plan: Plan, evidence: Evidence, host: Node) -> Result:
    profile, seen = host.hardware, []
    if profile.cpu_cores:
        if (cores := fact(evidence, host.name, "cpu_cores")) < profile.cpu_cores:
            return failed("host.cpu", f"has {cores} cores, not {profile.cpu_cores}")
        seen.append(f"{cores} cores")
    if profile.memory_gib:
        if (memory := fact(evidence, host.name, "memory_gib")) < profile.memory_gib * USABLE_MEMORY:
            return failed("host.memory", f"has {memory:.0f} GiB of memory, not {profile.memory_gib}")
        seen.append(f"{memory:.0f} GiB")
    if profile.drives:
        if len(drives := fact(evidence, host.name, "drives")) < profile.drives:
            return failed("host.drives", f"has {len(drives)} drives, not {profile.drives}: {', '.join(drives)}")
        seen.append(f"{len(drives)} drives")
    if profile.gpus:
        gpus = count_gpus(fact(evidence, host.name, "pci"))
        if gpus != profile.gpus.count:
            return failed("host.gpus", f"has {gpus} GPUs, not {profile.gpus.count}")
        seen.append(f"{gpus} GPUs")
    if adapters := {hca.pci for hca in profile.hcas if hca.pci}:
        if absent := sorted(adapters - fact(evidence, host.name, "pci").keys()):
            return failed("host.hca", f"has no adapter at {', '.join(absent)}")
        seen.append(f"{len(adapters)} adapter ports")
    return passed(f"has {', '.join(seen)}") if seen else not_applicable(f"profile {host.profile} gives no counts")


CHECKS = [
    on_each_host("reachable", reachable),
    on_each_host("identity", identity),
    on_each_host("system", system),
    on_each_host("hardware", hardware),
]
