"""What no exporter tells of a node: its GPUs' faults, the state of its ports, BMC and Storage Scale, and the plan.

It runs on nodes, and judges the tools' output with the readers that validation uses.
"""

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rackwright.node.probes import gpus, scale
from rackwright.node.readers import gpfs, gpfs_text, nvidia_smi, xid
from rackwright.node.watchers import bmc, ports, switches
from rackwright.node.watchers.textfile import Sample, write

Settings = dict[str, Any]
GPU_EVERY_S, PORTS_EVERY_S, OTHERS_EVERY_S = 10, 20, 120
_SMI_LIMIT_S = 30
MILD = ("unreadable", "ecc_off", "throttled")
"""The faults with which a node still gets jobs."""


def gpu_faults(count: int, query: str, log: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each as the end of its fault code, and the GPU's PCI address where that is known."""
    listed, logged = nvidia_smi.read_xml(query).figures.get("gpus", []), xid.read_filtered([log]).figures
    faults = [(kind, gpu["pci"]) for gpu in listed for kind, _ in nvidia_smi.faults(gpu)]
    faults += [(xid.kind(event), event["pci"]) for event in logged["events"] if event["hardware"]]
    faults += [("unreadable", gpu["pci"]) for gpu in listed if nvidia_smi.unread_health(gpu)]
    if not logged["whole"]:
        faults.append(("unreadable", ""))
    if len(listed) < count and "missing" not in dict(faults):
        faults.append(("missing" if listed else "driver_down", ""))
    yield from dict.fromkeys(faults)


def present_faults(count: int) -> list[tuple[str, str]]:
    query = gpus.run("nvidia-smi", "-q", "-x", limit_s=_SMI_LIMIT_S)["text"]
    return list(gpu_faults(count, query, gpus.xids("dmesg", "--notime")))


def _gpus(settings: Settings) -> Iterator[Sample]:
    faults = present_faults(settings["gpus"])
    yield "gpu_faults", {}, len(faults)
    yield from (("gpu_fault", {"kind": kind, "pci": pci}, 1) for kind, pci in faults)


def scale_samples(outputs: dict[str, Any], rdma: bool) -> Iterator[Sample]:
    tables: dict[str, list[gpfs.Row]] = {}
    for output in outputs.values():
        tables |= gpfs.tables(output["text"])[0] or gpfs_text.tables(output["text"])
    is_active = any(row.get("state") == "active" for row in tables.get("mmgetstate:", ()))
    yield "scale_active", {}, is_active
    if is_active:
        yield from (("scale_unsound", {"component": part.get("component", "")}, 1) for part in gpfs.unhealthy(tables))
    if is_active and rdma:
        yield "scale_rdma", {}, any(row["status"] == "started" for row in tables.get("mmfsadm:verbs", ()))


def _scale(settings: Settings) -> Iterator[Sample]:
    return scale_samples(scale.main(), settings["scale_rdma"])


def port_samples(settings: Settings) -> Iterator[Sample]:
    from ansible_collections.rackwright.cluster.plugins.module_utils import hcas

    there = hcas.present(hcas.DEVICES)
    return ports.samples({name: hcas.find(port, there) for name, port in settings["ports"].items()}, hcas.DEVICES)


def _fabrics(settings: Settings) -> Iterator[Sample]:
    """A port that is down has an alert of its own."""
    from ansible_collections.rackwright.cluster.plugins.module_utils import diags, hcas

    for name, fabric in settings["fabrics"].items():
        if (port := hcas.find(settings["ports"][fabric["port"]], hcas.present(hcas.DEVICES))) and port["up"]:
            yield from switches.samples(name, fabric, diags.dump(port))


def _bmc(settings: Settings) -> Iterator[Sample]:
    if Path("/dev/ipmi0").exists():
        log = gpus.run("ipmitool", "sel", "elist", "last", "50", limit_s=OTHERS_EVERY_S)["text"]
        yield from bmc.samples(log, Path(os.environ["STATE_DIRECTORY"], "bmc.json"), time.time())


def planned(settings: Settings) -> Iterator[Sample]:
    yield "planned_gpus", {}, settings["gpus"]
    yield "planned_ports", {}, len(settings["ports"])
    if settings["mount"]:
        yield "planned_mount", {"mountpoint": settings["mount"]}, 1


def _repeat(file: Path, every_s: int, look: Callable[[Settings], Iterator[Sample]], settings: Settings) -> None:
    """A look that fails leaves the file as it was, and an alert tells of its age."""
    while True:
        try:
            write(file, look(settings))
        except Exception:
            traceback.print_exc()
        time.sleep(every_s)


def main(settings: Settings) -> None:
    """Each has its own thread, since a sick GPU or daemon makes its tools hang."""
    looks = {"gpus": (GPU_EVERY_S, _gpus), "scale": (OTHERS_EVERY_S, _scale), "plan": (OTHERS_EVERY_S, planned)}
    looks |= {"ports": (PORTS_EVERY_S, port_samples), "fabrics": (OTHERS_EVERY_S, _fabrics)}
    looks["bmc"] = (OTHERS_EVERY_S, _bmc)
    for name, (every_s, look) in looks.items():
        if settings.get(name, True):
            threading.Thread(target=_repeat, args=(Path(f"{name}.prom"), every_s, look, settings)).start()


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
