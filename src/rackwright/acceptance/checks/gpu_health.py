"""Is each GPU healthy, by its own counters, the kernel's log and its like in the fleet?"""

from collections import Counter
from dataclasses import replace

from rackwright.acceptance.checks.check import CannotCheckError, Evidence, Result, not_applicable, once
from rackwright.acceptance.checks.gpu_node import Gpu, GpuNode, fleet, on_each_gpu_node
from rackwright.node.readers import gpu_fields, xid
from rackwright.plan import Plan

_COUNTERS = ("ecc_volatile_correctable", "ecc_volatile_uncorrectable", "remapped_rows_uncorrectable")


def memory(node: GpuNode) -> Result:
    faults = node.faults("memory_failed", "ecc", "remap_pending", "reset", "ecc_off")
    result = node.verdict(faults, "no uncorrectable ECC error since the last reset, and no repair is pending", "memory")
    if not result.code and (without := [gpu for gpu in node.gpus if not gpu["ecc_mode"]]):
        if node.model.form or len(without) < len(node.gpus):  # Every listed model has ECC.
            raise CannotCheckError(f"there is no ECC mode for {node.named(without)}", "gpu.unreadable")
        return not_applicable("its GPUs have no ECC")
    counts = {name: [gpu[name] for gpu in node.gpus] for name in _COUNTERS}
    return replace(result, measured={name: sum(each) for name, each in counts.items() if None not in each})


def throttling(node: GpuNode) -> Result:
    temperatures = [gpu["temperature_c"] for gpu in node.gpus if gpu["temperature_c"] is not None]
    result = node.verdict(node.faults("throttled"), "no GPU is slowed by heat or by its power supply", "throttling")
    return replace(result, measured={"temperature_c": max(temperatures)} if temperatures else {})


def xids(node: GpuNode) -> Result:
    if not node.seen["logs"]:
        raise CannotCheckError("the kernel's log was not read")
    reading = xid.read_filtered(node.seen["logs"])
    events = reading.figures["events"]
    faults = [
        (
            f"gpu.{xid.kind(event)}",
            f"{'NVSwitch ' + event['pci'] if event['nvswitch'] else node.name(event['pci'])} {xid.describe(event)}",
        )
        for event in events
        if event["hardware"]
    ]
    if not (faults or reading.figures["whole"]):
        raise CannotCheckError(f"cannot read the kernel's log: {reading.errors[0]}")
    harmless = ", ".join(map(str, sorted({event["xid"] for event in events})))
    is_whole = any(log.get("from_boot") for log in node.seen["logs"])
    span = "since the boot" if is_whole else "as far back as the kernel's log reaches"
    return node.verdict(faults, f"no GPU has logged a fault {span}" + (harmless and f", only Xid {harmless}"))


def _known(gpus: list[Gpu]) -> list[tuple[str, str, str]]:
    return [(g["pci"], g["name"], g["vbios"]) for g in gpus if not gpu_fields.about("firmware", g)]


@once
def _versions(plan: Plan, evidence: Evidence) -> dict[str, Counter[tuple[str, str]]]:
    """For each profile, how many GPUs of each product have each VBIOS."""
    return {
        profile: Counter(kind[1:] for gpus in fleet(plan, evidence, profile, "query") for kind in _known(gpus))
        for profile in {host.profile for host in plan.in_service()}
    }


def firmware(node: GpuNode) -> Result:
    counts = _versions(node.plan, node.evidence)[node.host.profile]
    # The commonest, and of two that are as common the later.
    usual = dict(sorted(counts, key=lambda kind: (counts[kind], kind[1])))
    faults = (
        ("gpu.firmware", f"{node.name(pci)} has VBIOS {vbios}, and {counts[name, best]} like it have {best}")
        for pci, name, vbios in _known(node.gpus)
        if vbios != (best := usual[name])
    )
    return node.verdict(faults, f"has the fleet's VBIOS, {node.gpus[0]['vbios']}", needs="firmware")


CHECKS = [
    on_each_gpu_node("gpu-memory", memory, again=True),
    on_each_gpu_node("gpu-throttling", throttling, again=True),
    # A GPU that has left the bus shows only here.
    on_each_gpu_node("gpu-xids", xids, again=True, even_with_none=True),
    on_each_gpu_node("gpu-firmware", firmware),
]
