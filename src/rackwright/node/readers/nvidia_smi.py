"""Reads ``nvidia-smi -q -x``, and hands ``nvlink -s`` and ``topo`` to their own readers."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rackwright.node.readers import gpu_fields, nvlink, topo
from rackwright.node.readers.reading import Reading

SLOWDOWNS = {
    "hw_slowdown": 0x8,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
"""Each with its bit in NVML. A GPU that is idle, at its power limit or held to application clocks is healthy."""
_COMPLAINT = re.compile(
    r"^.*(Unable to determine|Failed to initialize|has failed|No devices were found|infoROM is corrupted).*$", re.M
)
_OPENING, _CLOSING = "<nvidia_smi_log>", "</nvidia_smi_log>"
_LINK = "pci/pci_gpu_link_info"
_NUMBERS = {
    "pcie_width": f"{_LINK}/link_widths/current_link_width",
    "pcie_max_width": f"{_LINK}/link_widths/max_link_width",
    "pcie_generation": f"{_LINK}/pcie_gen/current_link_gen",
    "pcie_max_generation": f"{_LINK}/pcie_gen/max_link_gen",
    "pcie_replays": "pci/replay_counter",
    "performance_state": "performance_state",
    "temperature_c": "temperature/gpu_temp",
    "sm_clock_mhz": "clocks/sm_clock",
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
    "partition_assigned": ("True",),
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
    word = (gpu_fields.text_at(element, path) or "").strip()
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
        "clock_reasons": [
            reason.tag.partition("_reason_")[2] for reason in reasons if (reason.text or "").strip() == "Active"
        ],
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
        yield "ecc", f"has {count} uncorrectable ECC error{'s' if count > 1 else ''}"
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


def _document(xml: str, lines_before: int) -> Reading:
    try:  # The prologue is left out, so no entity can be declared.
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        return Reading({}, [f"line {error.position[0] + lines_before}: the XML is cut short or damaged"])
    gpus = [_gpu(index, element) for index, element in enumerate(root.iterfind("gpu"))]
    errors = [f"GPU {gpu['index']} ({gpu['pci']}) {what}" for gpu in gpus for _, what in faults(gpu)]
    errors += [
        f"GPU {gpu['index']} ({gpu['pci']}) {gpu_fields.describe(gaps)}" for gpu in gpus if (gaps := unread_health(gpu))
    ]
    attached = _number(root, "attached_gpus")
    if not gpus:
        errors.append("it lists no GPU")
    elif 1 < len(gpus) < (attached or 0):  # `nvidia-smi -i N` lists one GPU, and still counts all.
        errors.append(f"{attached} GPUs are attached, and only {len(gpus)} are listed. If -i chose them, leave it out")
    figures = {name: _word(root, name) for name in ("driver_version", "cuda_version")}
    return Reading({**figures, "attached_gpus": attached, "gpu_count": len(gpus), "gpus": gpus}, errors)


def _merged(documents: list[Reading]) -> dict[str, Any]:
    """The figures of several documents. Each GPU has its first unhealthy reading, or else its last."""
    gpus: dict[str, dict[str, Any]] = {}
    for gpu in (gpu for document in documents for gpu in document.figures["gpus"]):
        kept = gpus.setdefault(gpu["pci"], gpu)
        if not (any(faults(kept)) or unread_health(kept)):
            gpus[gpu["pci"]] = gpu
    return documents[0].figures | {"documents": len(documents), "gpu_count": len(gpus), "gpus": list(gpus.values())}


def read_xml(text: str) -> Reading:
    """Judge every document in the text. Links' widths are figures, since only a profile says what they should be."""
    outside = text.replace(_CLOSING, "\n")  # A complaint may follow on the line that ends a document.
    errors = [found[0].strip() for found in _COMPLAINT.finditer(outside) if "<" not in found[0]]
    before, *parts = text.split(_OPENING)
    if not parts:
        return Reading({}, errors or ["this is no output of `nvidia-smi -q -x`, `nvlink -s` or `topo`"])
    documents, lines = [], before.count("\n")
    for number, part in enumerate(parts, 1):
        documents.append(_document(_OPENING + "".join(part.partition(_CLOSING)[:2]), lines))
        errors += [f"document {number}: {error}" if len(parts) > 1 else error for error in documents[-1].errors]
        lines += part.count("\n")
    if re.search(r"^[ \t]*<", parts[-1].partition(_CLOSING)[2], re.MULTILINE):
        errors.append("the XML after the last whole document is cut short or damaged")
    if not all(document.figures for document in documents):
        return Reading({}, errors)
    return Reading(_merged(documents) if len(documents) > 1 else documents[0].figures, errors)


def read(text: str) -> Reading:
    if _OPENING not in text:
        if nvlink.HEADING.search(text):
            return nvlink.read(text)
        if topo.HEADING.search(text):
            return topo.read(text)
    return read_xml(text)
