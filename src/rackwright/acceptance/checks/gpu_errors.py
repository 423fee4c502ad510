"""Do a node's GPUs count errors on their NVLinks, or replay packets on their PCIe links?"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel, StrictBool

from rackwright.acceptance.checks.check import CannotCheckError, Result, not_applicable, shaped
from rackwright.acceptance.checks.pcie_errors import RATES_GT_S, allowed_errors
from rackwright.acceptance.checks.shapes import Text, Texts, misfit
from rackwright.acceptance.checks.signs import Count, Fault, Output, Signs, growth, on_each_node, raised, said, whole
from rackwright.node.readers import nvlink_errors

Gpu = dict[str, Any]
Counters = dict[str, int]
_ALL_DOWN = "all links are inactive"
# The codes that the other GPU checks give for the same complaints, so that all make one finding.
_CODES = {
    "version mismatch": "gpu.driver_mismatch",
    "Unable to determine": "gpu.missing",
    "is lost": "gpu.missing",
}


class _Gpu(BaseModel):
    pci: Text
    uuid: Text | None
    lost: StrictBool


class _Gpus(BaseModel):
    slots: Texts
    listed: list[_Gpu] = []


def gpu_name(slots: list[str], gpu: Gpu) -> str:
    serial = f", serial {gpu['serial']}" if gpu["serial"] else ""
    return f"GPU {slots.index(gpu['pci'])} ({gpu['pci']}{serial})"


def _readings(node: Signs) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Return both readings, if each has every GPU. Return nothing for a node that has none."""
    before, after = node.pair("gpus", _Gpus)
    if not before["slots"]:
        if node.host.hardware.gpus:
            raise CannotCheckError("no GPU is on the PCI bus", "gpu.missing")
        return None
    for seen in (before, after):
        if complaint := seen.get("complaint"):
            code = next((code for words, code in _CODES.items() if words in complaint), "gpu.driver_down")
            raise CannotCheckError(f"nvidia-smi fails: {complaint}", code)
        answering = {gpu["pci"] for gpu in seen.get("listed", []) if not gpu["lost"]}
        if silent := [pci for pci in before["slots"] if pci not in answering]:
            raise CannotCheckError(f"nvidia-smi does not list the GPU at {', '.join(silent)}", "gpu.missing")
    return before, after


def _links(seen: dict[str, Any]) -> dict[str, dict[str, Counters]]:
    """Each link's counters, by the GPU's PCI address."""
    what = "the NVLinks' counters"
    text = (output := shaped(seen["nvlink"], Output, what))["text"].lower()
    has_none = "not support" in text or _ALL_DOWN in text or (output["status"] == 0 and not text.strip())
    if has_none and not re.search("link [0-9]", text):
        return {gpu["pci"]: {} for gpu in seen["listed"]}
    gpus = whole(nvlink_errors.read(said(output, what, "of the driver's tools")), what)["gpus"]
    links = {gpu["uuid"]: gpu["links"] for gpu in gpus}
    if unlisted := [gpu["pci"] for gpu in seen["listed"] if gpu["uuid"] not in links]:
        raise CannotCheckError(f"cannot read {what}: they are cut short before the GPU at {unlisted[0]}")
    return {gpu["pci"]: links[gpu["uuid"]] for gpu in seen["listed"]}


def _link_faults(name: str, link: str, before: Counters | None, after: Counters | None) -> Iterator[Fault]:
    if before is None or after is None:
        raise CannotCheckError(f"only one of two readings has the counters of {name} NVLink {link}", "gpu.nvlink")
    if grown := growth(before, after, f"{name} NVLink {link}"):
        yield "gpu.nvlink_errors", f"{name} NVLink {link} {raised(grown)} during the run"
    elif what := nvlink_errors.fault(after):
        yield "gpu.nvlink_errors", f"{name} NVLink {link} {what}"


def nvlinks(node: Signs) -> Result:
    if not (readings := _readings(node)):
        return not_applicable("it has no GPU")
    before, after = map(_links, readings)
    judges = [
        partial(_link_faults, gpu_name(readings[0]["slots"], gpu), link, first.get(link), last.get(link))
        for gpu in readings[0]["listed"]
        for first, last in [(before[gpu["pci"]], after[gpu["pci"]])]
        for link in first | last
    ]
    if not judges:
        output, profile = readings[0]["nvlink"]["text"], node.host.hardware.gpus
        if _ALL_DOWN not in output.lower() and profile and (profile.nvlinks or profile.nvswitch):
            raise CannotCheckError("`nvidia-smi nvlink -e` gives no counter of any NVLink", "gpu.nvlink")
        return not_applicable("no NVLink is up. gpu-nvlinks says whether one should be")
    return node.verdict(
        judges, f"{len(judges)} NVLinks have counted no fault since their last reset{node.during('no error')}"
    )


def _replay_faults(name: str, before: Gpu, after: Gpu, seconds: float) -> Iterator[Fault]:
    fields = {"pcie_replays": (before, after), "pcie_max_generation": (before,), "pcie_max_width": (before,)}
    for key, readings in fields.items():
        if any(misfit(gpu[key], Count) for gpu in readings):
            raise CannotCheckError(f"nvidia-smi gives no {key} for {name}", "gpu.unreadable")
    count = growth({"replays": before["pcie_replays"]}, {"replays": after["pcie_replays"]}, name).get("replays", 0)
    rate = RATES_GT_S[min(before["pcie_max_generation"], len(RATES_GT_S)) - 1]
    if count > (most := allowed_errors(rate, before["pcie_max_width"], seconds)):
        yield "gpu.pcie_replays", f"{name} replayed {count} PCIe packets in {seconds:.0f} s, of {most} allowed"


def replays(node: Signs) -> Result:
    if not (readings := _readings(node)):
        return not_applicable("it has no GPU")
    node.require_load()
    later, seconds = {gpu["pci"]: gpu for gpu in readings[1]["listed"]}, node.seconds
    judges = [
        partial(_replay_faults, gpu_name(readings[0]["slots"], gpu), gpu, later[gpu["pci"]], seconds)
        for gpu in readings[0]["listed"]
    ]
    return node.verdict(judges, f"in {seconds:.0f} s no GPU replayed more PCIe packets than its link may")


CHECKS = [on_each_node("nvlink-errors", nvlinks, "gpu"), on_each_node("pcie-replays", replays, "gpu", "benchmarks")]
