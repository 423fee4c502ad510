"""Watches a node's GPUs and ports for one round of a burn-in."""

import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import hcas

from rackwright.base.waiting import polls
from rackwright.node.probes import gpus
from rackwright.node.readers import nvidia_smi, xid

EVERY_S = 5


def gpu_faults(
    listed: list[dict[str, Any]], expected: list[str], log: dict[str, Any]
) -> Iterator[tuple[str, str, str]]:
    """Yield each fault's code, its GPU's PCI address, and what is wrong. ECC that is off was so before."""
    for gpu in listed:
        yield from ((f"gpu.{kind}", gpu["pci"], what) for kind, what in nvidia_smi.faults(gpu) if kind != "ecc_off")
        if gaps := nvidia_smi.unread_health(gpu):
            yield "gpu.unreadable", gpu["pci"], f"gives no {gaps[0]['field']}"
    for pci in sorted(set(expected) - {gpu["pci"] for gpu in listed}):
        yield ("gpu.missing", pci, "is gone") if listed else ("gpu.unreadable", pci, "is not listed by nvidia-smi")
    for event in xid.read_filtered([log]).figures["events"]:
        if event["hardware"]:
            yield f"gpu.{xid.kind(event)}", event["pci"], xid.describe(event)


def main(seconds: int, expected_gpus: list[str], ports: list[tuple[str, int]]) -> dict[str, Any]:
    seen: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    temperatures, clocks, samples = [], defaultdict(list), 0
    for _ in polls(seconds, EVERY_S):
        active = {(port["device"], port["port"]) for port in hcas.present() if port["active"]}
        faults = [("link.flaps", name, "is down") for name, number in ports if (name, number) not in active]
        if expected_gpus:
            listed = nvidia_smi.read_xml(gpus.run("nvidia-smi", "-q", "-x")["text"]).figures.get("gpus", [])
            faults += gpu_faults(listed, expected_gpus, gpus.xids("dmesg", "--notime"))
            temperatures += [gpu["temperature_c"] for gpu in listed if gpu["temperature_c"] is not None]
            for gpu in (gpu for gpu in listed if gpu["sm_clock_mhz"] is not None):
                clocks[gpu["pci"]].append(gpu["sm_clock_mhz"])
        for fault in faults:
            seen[fault].append(time.time())
        samples += 1
    return {
        "samples": samples,
        "temperature_c": max(temperatures, default=None),
        "clock_mhz": min(map(median, clocks.values()), default=None),
        "faults": [
            {"code": code, "at": at, "what": what, "times": [t[0], t[-1]]} for (code, at, what), t in seen.items()
        ],
    }
