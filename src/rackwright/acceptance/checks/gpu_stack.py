"""Are a node's GPUs all there, under the driver, services and MIG layout that the description asks for?"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, StrictBool

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    NotCollectedError,
    Result,
    fact,
    failed,
    not_applicable,
    shaped,
)
from rackwright.acceptance.checks.gpu_node import Fault, GpuNode, on_each_gpu_node, read
from rackwright.acceptance.checks.hosts import count_gpus
from rackwright.acceptance.checks.shapes import Texts, Version
from rackwright.plan.gpu_variables import mig_layout
from rackwright.site.gpu_versions import stack

_WITH_STATE = ("hopper", "blackwell")


class _Driver(BaseModel):
    version: Version
    modules: Literal["open", "proprietary"]


def count(node: GpuNode) -> Result:
    if not node.profile:
        message = f"it has {count_gpus(fact(node.evidence, node.host.name, 'pci'))} GPUs"
        return failed("gpu.undescribed", f"{message}, and the profile {node.host.profile} describes none")
    faults = [("gpu.missing", f"{node.name(pci)} is gone") for pci in node.fallen]
    answering = len(node.slots) - len(faults) if faults else len(node.gpus)
    if answering + len(faults) < node.profile.count:
        unnamed = f"only {answering} of {node.profile.count} GPUs answer, and no gpus.pci says where the others are"
        faults.append(("gpu.missing", unnamed))
    attached, listed = read("query", node.seen["query"]["text"]).figures.get("attached_gpus"), len(node.listed("query"))
    if not faults and attached and attached > listed:
        faults.append(("gpu.missing", f"the driver has {attached} GPUs attached, and nvidia-smi lists only {listed}"))
    return replace(
        node.verdict(faults, f"{answering} GPUs answer"),
        measured={"gpus": answering},
        target={"gpus": node.profile.count},
        target_source=f"profile {node.host.profile}",
    )


def driver(node: GpuNode) -> Result:
    loaded, installed = node.seen["loaded"], node.seen["installed"]
    if not loaded:
        return node.verdict([("gpu.driver_down", "the NVIDIA driver is not loaded")], "")
    shaped(loaded, _Driver, "the loaded driver")
    running, wanted = loaded["version"], node.plan.cluster.for_group(node.host.group).versions.nvidia_driver
    faults: list[Fault] = []
    if running != installed:
        faults.append(("gpu.driver_mismatch", f"driver {running} is loaded, but {installed or 'none'} is installed"))
    # An external layer may be held to a branch alone.
    if wanted and not f"{running}.".startswith(f"{wanted}."):
        faults.append(("gpu.driver_version", f"driver {running} is loaded, not {wanted}"))
    if loaded["modules"] != node.plan.cluster.gpu.modules != "auto":
        faults.append(("gpu.driver_version", f"the {loaded['modules']} modules are loaded"))
    return node.verdict(faults, f"driver {running} is loaded and installed, with the {loaded['modules']} modules")


def _state(node: GpuNode, unit: str) -> str:
    if not (state := node.seen["units"].get(unit)):
        raise CannotCheckError(f"systemctl gave no state of {unit}")
    return str(state)


def _service_faults(node: GpuNode) -> Iterator[str]:
    said, running = node.seen["fabric_manager"], (node.seen["loaded"] or {}).get("version")
    if not (version := re.search(r"[0-9]{3}\.[0-9.]+", said["text"])):
        yield f"cannot tell the fabric manager's version: {said['text'].strip()[-300:]}"
    elif version[0] != running:
        yield f"the fabric manager is {version[0]}, and the driver {running or 'is not loaded'}"
    if (state := _state(node, "nvidia-fabricmanager")) != "active":
        yield f"nvidia-fabricmanager is {state}"


def fabric_manager(node: GpuNode) -> Result:
    faults, silent = (
        list(node.faults("fabric_manager", "fabric_health")),
        [g for g in node.gpus if not g["fabric_state"]],
    )
    if not (faults or node.has_nvswitch):
        return not_applicable("the node has no NVSwitch")
    is_in_rack = node.model.nvswitch == "rack"  # Its fabric manager runs on the switch trays.
    if node.has_nvswitch and not is_in_rack:
        faults = [*(("gpu.fabric_manager", what) for what in _service_faults(node)), *faults]
    message = "the GPUs have joined the rack's NVLink fabric" if is_in_rack else "the fabric manager runs"
    result = node.verdict(faults, message, needs="fabric")
    # Before Hopper, a GPU has no fabric state.
    if silent and not result.code and (is_in_rack or (node.profile and node.profile.architecture in _WITH_STATE)):
        is_absent = "<fabric>" not in node.seen["query"]["text"]
        kind = NotCollectedError if is_absent else CannotCheckError
        raise kind(f"there is no state of the NVLink fabric for {node.named(silent)}", "gpu.unreadable")
    return result


def _lapses(node: GpuNode) -> Iterator[str]:
    settings = node.plan.cluster.gpu
    if loose := [gpu for gpu in node.gpus if gpu["persistence_mode"] != "Enabled"]:
        yield f"persistence mode is off on {node.named(loose)}"
    for unit in ["nvidia-dcgm", *(["nvidia-dcgm-exporter"] if settings.exporter else [])] if settings.dcgm else []:
        if (state := _state(node, unit)) != "active":
            yield f"{unit} is {state}"
    if settings.container_toolkit and not shaped(node.seen["cdi"], StrictBool, "the CDI file"):
        yield "there is no CDI file"
    needs_peermem = stack(node.plan.cluster.for_group(node.host.group), node.host.hardware).gpudirect == "peermem"
    if needs_peermem and not shaped(node.seen["peermem"], StrictBool, "nvidia_peermem"):
        yield "nvidia_peermem is not loaded"


def services(node: GpuNode) -> Result:
    if not node.is_managed:
        return not_applicable("the site runs its own GPU services")
    return node.verdict((("gpu.service", lapse) for lapse in _lapses(node)), "the GPUs' services run")


def mig(node: GpuNode) -> Result:
    wanted, gpus = mig_layout(node.plan, node.host), node.gpus
    if not (wanted or node.is_managed):
        return not_applicable("the description has no MIG layout for it")
    if "mig" not in node.seen:
        raise node.unreadable("nvidia-smi does not list the MIG instances")
    faults, layout = [], shaped(node.seen["mig"], dict[str, Texts], "the MIG instances")
    for gpu in (gpu for gpu in gpus if gpu["pci"] in node.slots):
        has, needs = layout.get(str(gpu["index"])), wanted.get(node.slots.index(gpu["pci"]))
        shown = ["whole" if names is None else f"split into [{', '.join(sorted(names))}]" for names in (has, needs)]
        if shown[0] != shown[1]:
            faults.append(f"{node.name(gpu['pci'])} is {shown[0]}, not {shown[1]}")
        elif has and gpu["mig_devices"] < len(has):
            faults.append(f"{node.name(gpu['pci'])} has a GPU instance with no compute instance")
    return node.verdict((("gpu.mig", fault) for fault in faults), f"{len(wanted)} GPUs are split, as described")


CHECKS = [
    on_each_gpu_node("gpu-count", count, again=True),
    on_each_gpu_node("gpu-driver", driver),
    on_each_gpu_node("gpu-fabric-manager", fabric_manager, again=True),
    on_each_gpu_node("gpu-services", services),
    on_each_gpu_node("gpu-mig", mig),
]
