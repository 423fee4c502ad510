"""Reads ``nvidia-smi -q -x``, and hands ``nvlink -s`` and ``topo`` to their own readers."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rackwright.readers import gpu_fields, nvlink, topo
from rackwright.readers.reading import Reading

SLOWDOWNS = {
    "hw_slowdown": 0x8,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
"""Each with its bit in NVML. A GPU that is idle, at its power limit or held to application clocks is healthy."""
_COMPLAINT = re.compile(r"^.*(Unable to determine|Failed to initialize|has failed|No devices were found).*$", re.M)
_LINK = "pci/pci_gpu_link_info"
_NUMBERS = {
    "pcie_width": f"{_LINK}/link_widths/current_link_width",
    "pcie_max_width": f"{_LINK}/link_widths/max_link_width",
    "pcie_generation": f"{_LINK}/pcie_gen/current_link_gen",
    "pcie_max_generation": f"{_LINK}/pcie_gen/max_link_gen",
    "pcie_replays": "pci/replay_counter",
    "performance_state": "performance_state",
    "temperature_c": "temperature/gpu_temp",
    "memory_mib": "fb_memory_usage/total",
    "remapped_rows_correctable": "remapped_rows/remapped_row_corr",
    "remapped_rows_uncorrectable": "remapped_rows/remapped_row_unc",
    "retired_pages_single_bit": "retired_pages/multiple_single_bit_retirement/retired_count",
    "retired_pages_double_bit": "retired_pages/double_bit_retirement/retired_count",
}
_WORDS = {
    "name": "product_name",
    "uuid": "uuid",
    "serial": "serial",
    "vbios": "vbios_version",
    "ecc_mode": "ecc_mode/current_ecc",
    "persistence_mode": "persistence_mode",
    "mig_mode": "mig_mode/current_mig",
    "fabric_state": "fabric/state",
    "fabric_status": "fabric/status",
    "recovery_action": "gpu_recovery_action",
}
_WATTS = {
    "power_limit_w": ("gpu_power_readings/current_power_limit", "power_readings/power_limit"),
    "default_power_limit_w": ("gpu_power_readings/default_power_limit", "power_readings/default_power_limit"),
}
# The healthy values of each element under fabric/health.
_FABRIC_HEALTH = {
    "summary": ("Healthy",),
    "bandwidth": ("Full", "False"),
    "route_recovery_in_progress": ("False",),
    "route_unhealthy": ("False",),
    "access_timeout_recovery": ("False",),
    "incorrect_configuration": ("None",),
}
_FLAGS = {
    "remap_failed": ("remapped_rows/remapped_row_failure", "ecc_errors/unrepairable_memory"),
    "sram_threshold_exceeded": ("ecc_errors/aggregate/sram_threshold_exceeded",),
    "remap_pending": (
        *("remapped_rows/remapped_row_pending", "retired_pages/pending_retirement", "retired_pages/pending_blacklist"),
        *("ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"),
    ),
    "reset_required": ("gpu_reset_status/reset_required", "gpu_reset_status/drain_and_reset_recommended"),
}


def pci_address(text: str) -> str:
    """The kernel's spelling of 00000000:1B:00.0, 0000:1b:00 or 1b:00.0."""
    parts = re.fullmatch(r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?", text.strip().lower())
    return f"{int(parts[1] or '0', 16):04x}:{parts[2]}{parts[3] or '.0'}" if parts else text


def _word(element: Element, path: str) -> str | None:
    word = element.findtext(path, "").strip()
    return None if word in ("", "N/A", "Not Supported") else word


def _number(element: Element, path: str) -> int | None:
    """Any value may be prose."""
    figure = re.fullmatch(r"P?([0-9]{1,20}) ?\w*", _word(element, path) or "")
    return int(figure[1]) if figure else None


def _watts(element: Element, paths: tuple[str, ...]) -> float | None:
    figures = (re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) W", _word(element, path) or "") for path in paths)
    return next((float(figure[1]) for figure in figures if figure), None)


def _ecc(element: Element) -> Iterator[tuple[str, int | None]]:
    for span in ("volatile", "aggregate"):
        for kind, old in (("correctable", "single_bit"), ("uncorrectable", "double_bit")):
            names = (f"{old}/total", f"dram_{kind}", f"sram_{kind}", f"sram_{kind}_parity", f"sram_{kind}_secded")
            counts = [n for name in names if (n := _number(element, f"ecc_errors/{span}/{name}")) is not None]
            yield f"ecc_{span}_{kind}", sum(counts) if counts else None


def _gpu(index: int, element: Element) -> dict[str, Any]:
    reasons = [*element.iterfind("clocks_throttle_reasons/*"), *element.iterfind("clocks_event_reasons/*")]
    words = " ".join(element.itertext())
    return {
        "index": index,
        "pci": pci_address(element.get("id", "")),
        **{key: _word(element, path) for key, path in _WORDS.items()},
        **{key: _number(element, path) for key, path in _NUMBERS.items()},
        **{key: _watts(element, paths) for key, paths in _WATTS.items()},
        **dict(_ecc(element)),
        "fabric_health": {key: word for key in _FABRIC_HEALTH if (word := _word(element, f"fabric/health/{key}"))},
        **{key: any(_word(element, path) == "Yes" for path in paths) for key, paths in _FLAGS.items()},
        "clock_reasons": [reason.tag.partition("_reason_")[2] for reason in reasons if _word(reason, ".") == "Active"],
        "mig_devices": len(element.findall("mig_devices/mig_device")),
        "lost": "GPU is lost" in words,
        "answers_with_reset": "GPU requires reset" in words,
        "unread": gpu_fields.unread(element),
    }


def faults(gpu: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What is wrong with a GPU in any server, each with the end of its fault code.

    `read`, validation and monitoring all judge by this. Errors from before the GPU's last reset are history.
    """
    if gpu["lost"]:
        yield "missing", "is lost"
        return
    if gpu["remap_failed"] or gpu["sram_threshold_exceeded"]:
        yield "memory_failed", "has memory that cannot be repaired"
    if count := gpu["ecc_volatile_uncorrectable"]:
        yield "ecc", f"has {count} uncorrectable ECC error{'s' * (count > 1)}"
    if gpu["ecc_mode"] == "Disabled":
        yield "ecc_off", "has ECC off"
    if gpu["remap_pending"]:
        yield "remap_pending", "has a row remap or page retirement pending"
    if slowdowns := [reason for reason in gpu["clock_reasons"] if reason in SLOWDOWNS]:
        yield "throttled", f"is throttled by {' and '.join(slowdowns)}"
    is_ordered = re.search("Reset|Reboot|Drain|Recover", gpu["recovery_action"] or "")
    if gpu["reset_required"] or gpu["answers_with_reset"] or is_ordered:
        yield "reset", "asks for a reset"
    if not gpu["answers_with_reset"]:
        yield from _fabric_faults(gpu)


def _fabric_faults(gpu: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Only a GPU from Hopper on, behind NVSwitches, has a fabric state."""
    state, status = gpu["fabric_state"], gpu["fabric_status"]
    if state and (state != "Completed" or status not in ("Success", "NVML_SUCCESS")):
        yield "fabric_manager", f"has not joined the NVLink fabric: state {state}, status {status or 'N/A'}"
    elif sick := [f"{key} is {word}" for key, word in gpu["fabric_health"].items() if word not in _FABRIC_HEALTH[key]]:
        yield "fabric_health", f"has an unhealthy NVLink fabric: {', '.join(sick)}"


def unread_health(gpu: dict[str, Any]) -> list[dict[str, Any]]:
    """The fields that ``faults`` needs and cannot read. A GPU that is lost or needs a reset has none to give."""
    if gpu["lost"] or gpu["answers_with_reset"]:
        return []
    return [gap for topic in gpu_fields.HEALTH for gap in gpu_fields.about(topic, gpu)]


def read_xml(text: str) -> Reading:
    """The number of GPUs and their links' widths are figures, since only a profile says what they should be."""
    errors = [found[0].strip() for found in _COMPLAINT.finditer(text) if "<" not in found[0]]
    before, opening, rest = text.partition("<nvidia_smi_log>")
    if not opening:
        return Reading({}, errors or ["this is no output of `nvidia-smi -q -x`, `nvlink -s` or `topo`"])
    try:  # The prologue is left out, so no entity can be declared.
        root = ElementTree.fromstring(opening + "".join(rest.partition("</nvidia_smi_log>")[:2]))
    except ElementTree.ParseError as error:
        line = error.position[0] + before.count("\n")
        return Reading({}, [*errors, f"line {line}: the XML is cut short or damaged"])
    gpus = [_gpu(index, element) for index, element in enumerate(root.iterfind("gpu"))]
    errors += [f"GPU {gpu['index']} ({gpu['pci']}) {what}" for gpu in gpus for _, what in faults(gpu)]
    errors += [
        f"GPU {gpu['index']} ({gpu['pci']}) {gpu_fields.describe(gaps)}" for gpu in gpus if (gaps := unread_health(gpu))
    ]
    figures = {name: _word(root, name) for name in ("driver_version", "cuda_version")}
    counts = {"attached_gpus": _number(root, "attached_gpus"), "gpu_count": len(gpus)}
    return Reading({**figures, **counts, "gpus": gpus}, errors if gpus or errors else ["it lists no GPU"])


def read(text: str) -> Reading:
    if "<nvidia_smi_log>" not in text:
        if nvlink.HEADING.search(text):
            return nvlink.read(text)
        if topo.HEADING.search(text):
            return topo.read(text)
    return read_xml(text)
