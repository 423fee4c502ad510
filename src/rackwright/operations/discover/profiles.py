"""The profile of one kind of server: what most of its nodes have, or else what the GPU's data sheet says."""

import re
from typing import Any

from rackwright.acceptance.checks.pod_adapters import nccl_takes
from rackwright.fabric.adopt import HALVES
from rackwright.node.readers.ibnetdiscover import Topology
from rackwright.operations.discover.found import Facts, in_half, usual
from rackwright.site.gpu_models import is_meant, model_of
from rackwright.site.hardware import Profile, shipped_names, shipped_profile
from rackwright.site.rates import LANE_GBITS_S, LinkRate

Port = dict[str, Any]
_BY_LETTER = {"V": "volta", "T": "turing", "A": "ampere", "L": "ada", "H": "hopper", "B": "blackwell"}
_NVSWITCH = {"vendor": "0x10de", "class": "0x068000"}


def _shipped(gpus: dict[str, Any]) -> list[Profile]:
    """Return the shipped profiles that have these GPUs."""
    profiles = map(shipped_profile, shipped_names())
    return [
        profile
        for profile in profiles
        if profile.gpus and (profile.gpus.count, profile.gpus.nvswitch) == (gpus["count"], gpus["nvswitch"])
        if is_meant(profile.gpus.model, gpus["model"], None) and model_of(gpus["model"]).form == "sxm"
    ]


def _architecture(nodes: list[Facts], model: str) -> str | None:
    """Older drivers do not name it. The model's first letter does."""
    letter = re.search(r"\bG?([VTALHB])\d", model)
    named = usual(facts["gpus"]["architecture"] for facts in nodes)
    return named if named in _BY_LETTER.values() else _BY_LETTER[letter[1]] if letter else None


def gpus_of(nodes: list[Facts]) -> dict[str, Any] | None:
    listed = [gpu for facts in nodes for gpu in facts["gpus"]["listed"]]
    model = usual(gpu["name"] for gpu in listed)
    if not model or not (architecture := _architecture(nodes, model)):
        return None
    count = usual(len(facts["gpus"]["on_bus"]) or None for facts in nodes) or 1
    has_nvswitch = any(gpu["fabric_state"] for gpu in listed) or any(_NVSWITCH in f["pci"].values() for f in nodes)
    if model_of(model).form == "sxm" and count > 2:  # Boards hold four or eight, however many of them still work.
        count += -count % 4
    gpus: dict[str, Any] = {"count": count, "model": model, "architecture": architecture, "nvswitch": has_nvswitch}
    if model_of(model).form == "pcie":  # A card may be meant to sit in a slower slot than it could use.
        gpus["pcie_generation"] = usual(gpu["pcie_max_generation"] for gpu in listed)
        gpus["pcie_width"] = usual(gpu["pcie_width"] for gpu in listed)
    gpus["all_reduce_gbytes_s"] = usual(profile.gpus and profile.gpus.all_reduce_gbytes_s for profile in _shipped(gpus))
    if len(slots := sorted({pci for facts in nodes for pci in facts["gpus"]["on_bus"]})) == count:
        gpus["pci"] = slots
    return {key: value for key, value in gpus.items() if value}


def _rate(port: Port, fabrics: list[Topology]) -> LinkRate | None:
    if link := next((d.links[key] for d in fabrics if (key := (int(port["guid"], 16), port["port"])) in d.links), None):
        return LinkRate(link.width, link.speed) if link.speed in LANE_GBITS_S else None
    shown = re.search(r"\((\d+)X (\w+)\)", port.get("rate", ""))
    return LinkRate(int(shown[1]), shown[2].lower()) if shown and shown[2].lower() in LANE_GBITS_S else None


def _compute(nodes: list[Facts], hcas: list[Port], gpus: dict[str, Any]) -> list[Port]:
    """Return the ports for training: those that NCCL is told to use, those of a known server, or the GPUs' nearest."""
    setting = usual(facts.get("nccl_adapters") or "" for facts in nodes)
    if chosen := [hca for hca in hcas if setting and nccl_takes(setting, hca["device"], hca["port"])]:
        return chosen
    for profile in _shipped(gpus):
        known = {hca.pci for hca in profile.ports("compute")}
        if known and known <= {hca["pci"] for hca in hcas}:
            return [hca for hca in hcas if hca["pci"] in known]
    near = [hca for hca in hcas if hca["is_near"]] or hcas
    fastest = [hca for hca in near if hca["gbits_s"] == max(each["gbits_s"] for each in near)]
    return sorted(fastest, key=lambda hca: -hca["on_its_fabric"])[: gpus["count"]]


def hcas_of(nodes: list[Facts], gpus: dict[str, Any] | None, fabrics: list[Topology]) -> list[Port]:
    """Return the InfiniBand ports that are up on most of the nodes."""
    up = [
        {
            (port["pci"], port["port"]): port
            for port in facts["ports"]
            if port["up"] and port["link_layer"] == "InfiniBand"
        }
        for facts in nodes
    ]
    hcas = []
    for pci, number in sorted(in_half(up)):
        ports = [own[pci, number] for own in up if (pci, number) in own]
        best = usual((rate.gbits_s, rate) for port in ports if (rate := _rate(port, fabrics)))
        if best and re.fullmatch(r"[0-9a-f]{4}:[0-9a-f:.]{7}", pci):
            guids = [int(port["guid"], 16) for port in ports]
            hca = {"use": "storage", "speed": HALVES.get(str(best[1]), best[1].lane), "pci": pci, "port": number}
            hca |= {"device": usual(port["device"] for port in ports), "gbits_s": best[0]}
            hca["is_near"] = any(port["shares_switch_with_gpu"] for port in ports)
            hca["on_its_fabric"] = max((len(d.links) for d in fabrics if any(map(d.devices.get, guids))), default=0)
            hcas.append(hca)
    for hca in _compute(nodes, hcas, gpus) if gpus else ():
        hca["use"] = "compute"
    return [
        {key: hca[key] for key in ("use", "speed", "pci", "device")}
        | ({"port": hca["port"]} if hca["port"] > 1 else {})
        for hca in sorted(hcas, key=lambda hca: hca["use"])
    ]


def profile_of(nodes: list[Facts], fabrics: list[Topology]) -> dict[str, Any]:
    def most(key: str) -> Any:
        return usual(facts.get(key) for facts in nodes)

    gpus, cores = gpus_of(nodes), most("cpu_cores")
    profile = {
        "description": "".join(filter(str.isprintable, most("product") or "")),
        "cpu_cores": cores,
        "cpu_sockets": most("cpu_sockets"),
        "cpu_threads": cores and (most("cpu_threads") or 0) // cores,
        # What the kernel has is 1 to 2% under what is fitted, and validation allows 3%.
        "memory_gib": usual(int(facts["memory_gib"] / 0.99) for facts in nodes if "memory_gib" in facts),
        "drives": usual(len(facts["drives"]) for facts in nodes if "drives" in facts),
        "gpus": gpus,
        "hcas": hcas_of(nodes, gpus, fabrics),
    }
    return {key: value for key, value in profile.items() if value}
