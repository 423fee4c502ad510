"""Made-up output of the GPU tools on a DGX H100, and the ways to spoil it. Each change is to GPU 1."""

import copy
import json
from xml.etree import ElementTree

DRIVER = "580.95.05"
SLOTS = [f"0000:{bus:02x}:00.0" for bus in range(0x1B, 0x23)]
_LINK = "pci/pci_gpu_link_info"
_HEALTHY = {
    "product_name": "NVIDIA H100 80GB HBM3",
    "vbios_version": "96.00.74.00.0D",
    "persistence_mode": "Enabled",
    "performance_state": "P0",
    "ecc_mode/current_ecc": "Enabled",
    "ecc_errors/volatile/dram_uncorrectable": 0,
    "remapped_rows/remapped_row_pending": "No",
    "clocks_event_reasons/clocks_event_reason_hw_slowdown": "Not Active",
    "temperature/gpu_temp": "31 C",
    "fb_memory_usage/total": "81559 MiB",
    "gpu_power_readings/current_power_limit": "700.00 W",
    "fabric/state": "Completed",
    "fabric/status": "Success",
    f"{_LINK}/pcie_gen/current_link_gen": 5,
    f"{_LINK}/pcie_gen/max_link_gen": 5,
    f"{_LINK}/link_widths/current_link_width": "16x",
}


def said(text, status=0):
    return {"status": status, "text": text}


def query(changes=(), without=None, everywhere=()):
    """A value of None takes the element away."""
    root = ElementTree.Element("nvidia_smi_log")
    for index, slot in enumerate(SLOTS):
        facts = {**_HEALTHY, "uuid": f"GPU-{index}", **dict(everywhere), **dict(changes if index == 1 else ())}
        gpu = ElementTree.Element("gpu", id=f"0000{slot}")
        for path, value in (fact for fact in facts.items() if fact[1] is not None):
            element = gpu
            for tag in path.split("/"):
                element = ElementTree.SubElement(element, tag) if (found := element.find(tag)) is None else found
            element.text = str(value)
        root.extend([gpu] * (index != without))
    return said(ElementTree.tostring(root, "unicode"))


def lspci(width=16, acs="-"):
    lines = []
    for index, slot in enumerate(SLOTS):
        lines += [f"0000:00:{index:02x}.0 PCI bridge: A switch", f"Bus: secondary={slot[5:7]}, subordinate={slot[5:7]}"]
        lines += [f"ACSCtl: SrcValid{acs if index == 1 else '-'}", f"{slot} 3D controller: NVIDIA Corporation GH100"]
        lines += ["LnkCap: Speed 32GT/s, Width x16", f"LnkSta: Speed 32GT/s, Width x{width if index == 1 else 16}"]
    return said("\n".join(lines))


def nvlink(last="26.562 GB/s"):
    rates = {(index, link): "26.562 GB/s" for index in range(8) for link in range(18)} | {(1, 17): last}
    heading = "GPU {0}: NVIDIA H100 (UUID: GPU-{0})\n"
    return said("".join(f"{heading.format(i) * (link == 0)}Link {link}: {rate}\n" for (i, link), rate in rates.items()))


def topo(path="NV18"):
    rows = [[f"GPU{a}", *("X" if a == b else path if 1 in (a, b) else "NV18" for b in range(8))] for a in range(8)]
    return said("\n".join("\t".join(row) for row in [["", *(row[0] for row in rows)], *rows]))


def diagnosis(level=1, **tests):
    """Each test of DCGM 4 with its status for all GPUs, or with one for each."""
    categories = []
    for name, statuses in {"software": "Pass", **tests}.items():
        each = enumerate([statuses] * 8 if isinstance(statuses, str) else statuses)
        results = [{"entity_group": "GPU", "entity_id": index, "status": status} for index, status in each]
        category = "Deployment" if name == "software" else "Hardware"
        categories.append({"category": category, "tests": [{"name": name, "results": results}]})
    return said(json.dumps({"DCGM Diagnostic": {"test_categories": categories}})) | {"level": level}


def on_gpu_1(status):
    return ["Pass", status, *["Pass"] * 6]


def xid(number):
    return [said(f"NVRM: Xid (PCI:{SLOTS[1][:-2]}): {number}, pid=1")]


def samples(reasons=0x4, use=100):
    """By default each GPU is busy, and at its power limit."""
    lines = [f"0000{slot.upper()}, 100, 61, {0x4:#018x}" for slot in SLOTS]
    lines[1] = f"0000{SLOTS[1].upper()}, {use}, 88, {reasons:#018x}"
    return {"steps": {"nccl": {"lines": dict.fromkeys(lines, 3)}}}


def sound(name):
    seen = {
        "loaded": {"version": DRIVER, "modules": "open"},
        "installed": DRIVER,
        "peermem": False,
        "cdi": True,
        "units": dict.fromkeys(("nvidia-fabricmanager", "nvidia-dcgm", "nvidia-dcgm-exporter"), "active"),
        "fabric_manager": said(f"Fabric Manager version is : {DRIVER}"),
        "logs": [said("")],
        "mig": {},
        **{tool.__name__: tool() for tool in (query, lspci, nvlink, topo)},
    }
    entries = {"gpus": seen, "gpus-after": copy.deepcopy(seen), "gpu-diag": diagnosis(), "gpu-samples": samples()}
    return {f"{step}/{name}": entry for step, entry in entries.items()}


G = "gpus/gpu01"
QUERY = (G, "query")
# Where the evidence is spoilt and how, and then the one result that must fail.
FAULTS = [
    (QUERY, query(without=1), "gpu-count", "gpu01", "gpu.missing"),
    ((G, "installed"), "580.105.08", "gpu-driver", "gpu01", "gpu.driver_mismatch"),
    ((G, "units", "nvidia-fabricmanager"), "failed", "gpu-fabric-manager", "gpu01", "gpu.fabric_manager"),
    ((G, "fabric_manager"), said("580.105.08"), "gpu-fabric-manager", "gpu01", "gpu.fabric_manager"),
    (QUERY, query({"fabric/state": "In Progress"}), "gpu-fabric-manager", "gpu01", "gpu.fabric_manager"),
    (QUERY, query({"persistence_mode": "Disabled"}), "gpu-services", "gpu01", "gpu.service"),
    ((G, "cdi"), False, "gpu-services", "gpu01", "gpu.service"),
    ((G, "mig"), {"1": ["7g.80gb"]}, "gpu-mig", "gpu01", "gpu.mig"),
    (QUERY, query({"ecc_errors/volatile/dram_uncorrectable": 1}), "gpu-memory", "gpu01", "gpu.ecc"),
    (QUERY, query({"ecc_mode/current_ecc": "Disabled"}), "gpu-memory", "gpu01", "gpu.ecc_off"),
    (QUERY, query({"remapped_rows/remapped_row_pending": "Yes"}), "gpu-memory", "gpu01", "gpu.remap_pending"),
    (QUERY, query({"remapped_rows/remapped_row_failure": "Yes"}), "gpu-memory", "gpu01", "gpu.memory_failed"),
    (QUERY, query({"gpu_recovery_action": "Reset"}), "gpu-memory", "gpu01", "gpu.reset"),
    (
        *(QUERY, query({"clocks_event_reasons/clocks_event_reason_hw_slowdown": "Active"})),
        *("gpu-throttling", "gpu01", "gpu.throttled"),
    ),
    ((G, "logs"), xid(119), "gpu-xids", "gpu01", "gpu.xid"),
    (QUERY, query({"vbios_version": "96.00.30.00.01"}), "gpu-firmware", "gpu01", "gpu.firmware"),
    (("gpu-diag/gpu01",), diagnosis(memory=on_gpu_1("Fail")), "gpu-diag", "gpu01", "gpu.diag"),
    (("gpu-samples/gpu01",), samples(0x48), "gpu-under-load", "gpu01", "gpu.throttled"),
    (("gpus-after/gpu01", "logs"), xid(48), "gpu-xids", "gpu01", "gpu.xid"),
    (("gpus-after/gpu01", "query"), query(without=1), "gpu-count", "gpu01", "gpu.missing"),
    (("gpus-after/gpu01", "nvlink"), nvlink("<inactive>"), "gpu-nvlinks", "gpu01", "gpu.nvlink"),
    (QUERY, query({"fabric/status": "Insufficient Resources"}), "gpu-fabric-manager", "gpu01", "gpu.fabric_manager"),
    (QUERY, query({"fabric/health/summary": "Limited Capacity"}), "gpu-fabric-manager", "gpu01", "gpu.fabric_health"),
    (QUERY, query({"fabric/health/bandwidth": "Degraded"}), "gpu-fabric-manager", "gpu01", "gpu.fabric_health"),
    (QUERY, query({"fabric/health/partition_assigned": "False"}), "gpu-fabric-manager", "gpu01", "gpu.fabric_health"),
    (QUERY, query({"product_name": "NVIDIA H200"}), "gpu-model", "gpu01", "gpu.model"),
    (QUERY, query({"product_name": "NVIDIA H100 PCIe"}), "gpu-model", "gpu01", "gpu.model"),
    (QUERY, query({"fb_memory_usage/total": "65247 MiB"}), "gpu-model", "gpu01", "gpu.model"),
    (QUERY, query({"gpu_power_readings/current_power_limit": "500.00 W"}), "gpu-model", "gpu01", "gpu.power_limit"),
    ((G, "nvlink"), nvlink("<inactive>"), "gpu-nvlinks", "gpu01", "gpu.nvlink"),
    ((G, "nvlink"), nvlink("13 GB/s"), "gpu-nvlinks", "gpu01", "gpu.nvlink"),
    ((G, "topo"), topo("SYS"), "gpu-nvlinks", "gpu01", "gpu.nvlink"),
    ((G, "lspci"), lspci(width=8), "gpu-pcie", "gpu01", "gpu.pcie_width"),
    (QUERY, query({f"{_LINK}/pcie_gen/current_link_gen": 3}), "gpu-pcie", "gpu01", "gpu.pcie_speed"),
    ((G, "lspci"), lspci(acs="+"), "gpu-acs", "gpu01", "gpu.acs"),
]
FALSE_ALARMS = {
    "an idle GPU slows its link": (QUERY, query({"performance_state": "P8", f"{_LINK}/pcie_gen/current_link_gen": 1})),
    "a corrected error": (QUERY, query({"ecc_errors/volatile/dram_correctable": 1})),
    "an error before the last reset": (QUERY, query({"ecc_errors/aggregate/dram_uncorrectable": 3})),
    "the power limit": (QUERY, query({"clocks_event_reasons/clocks_event_reason_sw_power_cap": "Active"})),
    "a program's own fault": ((G, "logs"), xid(13)),
    "a skipped test": (("gpu-diag/gpu01",), diagnosis(3, memory="Pass", targeted_power="Pass", eud="Skip")),
    "an Xid that NVIDIA says to ignore": ((G, "logs"), xid(63)),
}
