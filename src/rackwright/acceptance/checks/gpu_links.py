"""Do a node's NVLinks and PCIe links have the width and speed of its profile or model, and is ACS off along them?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rackwright.acceptance.checks.check import CannotCheckError, Result, not_applicable
from rackwright.acceptance.checks.gpu_node import Fault, Gpu, GpuNode, on_each_gpu_node


def _links(node: GpuNode) -> dict[str, dict[str, Any]]:
    status = node.output("nvlink")
    if not node.seen["nvlink"]["text"].strip():
        raise CannotCheckError("the driver offers no NVLink: `nvidia-smi nvlink -s` prints nothing", "gpu.nvlink")
    if not status.figures["whole"]:
        raise node.unreadable(f"cannot read nvlink: {status.errors[0]}")
    return {entry["uuid"]: entry for entry in status.figures["gpus"]}


def _bridged_links(node: GpuNode) -> int:
    """How many NVLinks a GPU must have where neither profile nor model says: all of its own, once any is up."""
    output = node.seen.get("nvlink", {"status": None, "text": ""})
    has_none = output["status"] == 0 or "not supported" in output["text"].lower()
    if has_none and "Link " not in output["text"]:
        return 0
    return max((len(entry["links"]) for entry in _links(node).values() if entry["links_active"]), default=0)


def _nvlink_faults(node: GpuNode, whole: list[Gpu], wanted: int) -> Iterator[str]:
    links = _links(node)
    if unlisted := [gpu for gpu in whole if gpu["uuid"] not in links]:
        raise node.unreadable(f"cannot read nvlink: it is cut short, or does not list {node.named(unlisted)}")
    fastest = max((link["rate_gbytes_s"] for entry in links.values() for link in entry["links"]), default=0)
    fastest, healthy = max(fastest, node.model.nvlink_gbytes_s or 0), []
    for gpu in whole:
        entry, name = links[gpu["uuid"]], node.name(gpu["pci"])
        if entry["links_active"] < wanted:
            down = f" (down: {', '.join(map(str, entry['inactive']))})" if entry["inactive"] else ""
            yield f"{name} has {entry['links_active']} of {wanted} NVLinks up{down}"
        elif slow := [link for link in entry["links"] if 0 < link["rate_gbytes_s"] < fastest]:
            yield f"{name} runs NVLink {slow[0]['link']} at {slow[0]['rate_gbytes_s']:g} GB/s, not {fastest:g}"
        else:
            healthy.append(gpu)
    if node.has_nvswitch:  # Links that are up may still lead nowhere.
        matrix = node.output("topo")
        if matrix.errors:
            raise CannotCheckError(f"cannot read topo: {matrix.errors[0]}")
        paths = {row["index"]: row["nvlinks"] for row in matrix.figures["gpus"]}
        short = {
            gpu["pci"]: [
                other
                for other in healthy
                if other is not gpu and paths.get(gpu["index"], {}).get(f"GPU{other['index']}", 0) < wanted
            ]
            for gpu in healthy
        }
        most = max(map(len, short.values()), default=0)
        for pci in (pci for pci in short if len(short[pci]) == most > 0):
            yield f"{node.name(pci)} lacks a path of {wanted} NVLinks to {most} other GPUs"


def nvlinks(node: GpuNode) -> Result:
    if node.profile and node.profile.count == 1 and not (node.profile.nvlinks or node.has_nvswitch):
        return not_applicable("its one GPU has no other to link to")
    wanted, source = node.expected("nvlinks")
    if not wanted:
        wanted, source = _bridged_links(node), "the links that its GPUs list"
    if not wanted:
        if node.has_nvswitch:
            return node.verdict([("gpu.nvlink", "it has NVSwitches, and no NVLink is up")], "")
        return not_applicable("its GPUs have no NVLink, or no bridge between them")
    if not (whole := [gpu for gpu in node.gpus if gpu["mig_mode"] != "Enabled"]):
        return not_applicable("MIG turns NVLink off")
    faults = (("gpu.nvlink", fault) for fault in _nvlink_faults(node, whole, wanted))
    result = node.verdict(faults, f"{len(whole)} GPUs have {wanted} NVLinks each")
    fewest = min(_links(node)[gpu["uuid"]]["links_active"] for gpu in whole)
    return replace(result, measured={"nvlinks": fewest}, target={"nvlinks": wanted}, target_source=source)


def _ends(node: GpuNode) -> Iterator[tuple[str, dict[str, Any]]]:
    """The GPUs and compute adapters as lspci shows them, each with its name."""
    listing = node.output("lspci").figures
    if not listing["gpus"]:
        raise CannotCheckError("lspci shows no GPU", "gpu.missing")
    answering = sum(not gpu["lost"] for gpu in node.listed("query"))
    if len(listing["gpus"]) < min(answering, node.profile.count if node.profile else answering):
        raise node.unreadable(f"lspci shows only {len(listing['gpus'])} GPUs")
    compute = {hca.pci for hca in node.host.hardware.hcas if hca.use == "compute"}
    ends = [(node.name(gpu["pci"]), gpu) for gpu in listing["gpus"]]
    ends += [(f"adapter {hca['pci']}", hca) for hca in listing["adapters"] if hca["pci"] in compute]
    for name, device in ends:
        if not (device["lost"] or "width" in device):
            raise CannotCheckError(f"lspci shows no link for {name}")
        if unread := [bridge["pci"] for bridge in device["bridges"] if bridge.get("acs", False) is None]:
            raise CannotCheckError(f"lspci is cut short in the bridge {unread[0]}")
        if not device["lost"]:
            yield name, device


def _generation(gpu: Gpu) -> int | None:
    """A GPU slows its link to save power. Then only the most that it has agreed with its slot tells."""
    found: int | None = gpu["pcie_generation" if gpu["performance_state"] == 0 else "pcie_max_generation"]
    return found


def _pcie_faults(node: GpuNode, width: int, generation: int) -> Iterator[Fault]:
    for gpu in node.gpus:
        name = node.name(gpu["pci"])
        if gpu["pcie_width"] is not None and gpu["pcie_width"] < width:
            yield "gpu.pcie_width", f"{name} runs at x{gpu['pcie_width']}, not x{width}"
        if (speed := _generation(gpu)) is not None and speed < generation:
            yield "gpu.pcie_speed", f"{name} runs at PCIe generation {speed}, not {generation}"
    for name, device in _ends(node):
        is_gpu = device["kind"] == "gpu"
        if not is_gpu and not (device["generation"] and device.get("max_generation") and device.get("max_width")):
            raise CannotCheckError(f"lspci shows no speed for {name}")
        if device["width"] < (lanes := width if is_gpu else min(width, device.get("max_width", 0))):
            yield "gpu.pcie_width", f"{name} runs at x{device['width']}, not x{lanes}"
        else:
            for bridge in device["bridges"]:
                if 0 < bridge.get("width", 0) < min(lanes, bridge.get("max_width", 0)):
                    yield "gpu.pcie_width", f"{name} is behind {bridge['pci']}, which runs at x{bridge['width']}"
        if not is_gpu and device["generation"] < (best := min(generation, device["max_generation"])):
            yield "gpu.pcie_speed", f"{name} runs at PCIe generation {device['generation']}, not {best}"


def pcie(node: GpuNode) -> Result:
    """Where neither profile nor model gives a figure, it is the most that any of the node's GPUs offers."""
    (width, source), (generation, _) = node.expected("pcie_width"), node.expected("pcie_generation")
    offered = [gpu.get("max_width", 0) for gpu in node.listed("lspci")] + [g["pcie_max_width"] or 0 for g in node.gpus]
    width = width or max(offered)
    generation = generation or max(gpu["pcie_max_generation"] or 0 for gpu in node.gpus)
    message = f"the GPUs' PCIe links have {width} lanes of generation {generation}, and no adapter's is degraded"
    result = node.verdict(_pcie_faults(node, width, generation), message, needs="pcie")
    seen = {"pcie_width": [g["pcie_width"] for g in node.gpus], "pcie_generation": list(map(_generation, node.gpus))}
    least = {key: min(values) for key, values in seen.items() if None not in values}
    target = {"pcie_width": width, "pcie_generation": generation}
    return replace(result, measured=least, target=target, target_source=source)


def acs(node: GpuNode) -> Result:
    if node.plan.cluster.gpu.acs == "keep":
        return not_applicable("gpu.acs is keep")
    faults = (
        ("gpu.acs", f"{name} has ACS on at the bridge {', '.join(bridges)}")
        for name, device in _ends(node)
        if (bridges := [bridge["pci"] for bridge in device["bridges"] if bridge.get("acs")])
    )
    return node.verdict(faults, "ACS is off above the GPUs and compute adapters")


CHECKS = [
    on_each_gpu_node("gpu-nvlinks", nvlinks, again=True),
    on_each_gpu_node("gpu-pcie", pcie, again=True),
    on_each_gpu_node("gpu-acs", acs),
]
