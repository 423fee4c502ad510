"""Finds the fields of one GPU in ``nvidia-smi -q -x`` that hold no reading.

nvidia-smi prints an error, such as "Unknown Error", in place of any value that the driver fails to give.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

HEALTH = ("memory", "throttling", "fabric")
"""The topics that are judged without a profile."""
_COUNT, _YES_NO = "[0-9]+", "Yes|No"
_LINK = "pci/pci_gpu_link_info"
_NOT_OFFERED = ("N/A", "Not Supported", "Requested functionality has been deprecated")


class _Field(NamedTuple):
    topic: str
    paths: tuple[str, ...]
    """Its names under different drivers, or on different GPUs."""
    pattern: str
    is_required: bool = True
    """One of the paths must have a value. Otherwise the field may be absent or N/A, but not an error."""


def _reason(name: str) -> tuple[str, ...]:
    return tuple(f"clocks_{word}_reasons/clocks_{word}_reason_{name}" for word in ("event", "throttle"))


def _volatile(*names: str) -> tuple[str, ...]:
    return tuple(f"ecc_errors/volatile/{name}" for name in names)


_PENDING = ("remapped_rows/remapped_row_pending", "retired_pages/pending_retirement", "retired_pages/pending_blacklist")
_OTHER_FLAGS = (
    *(f"ecc_errors/{name}" for name in ("unrepairable_memory", "channel_repair_pending", "tpc_repair_pending")),
    *("ecc_errors/aggregate/sram_threshold_exceeded", "remapped_rows/remapped_row_failure"),
    *("gpu_reset_status/reset_required", "gpu_reset_status/drain_and_reset_recommended"),
)
_SRAM = _volatile("sram_uncorrectable", "sram_uncorrectable_parity", "sram_uncorrectable_secded")
_CAUSES = ("hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown")
_FIELDS = (
    _Field("model", ("product_name",), r"(?!.*(?:N/A|Error|Unknown|Insufficient|requires reset)).*\w.*"),
    _Field("model", ("fb_memory_usage/total",), "[0-9]+ MiB"),
    _Field("model", ("gpu_power_readings/current_power_limit", "power_readings/power_limit"), "[0-9.]+ W"),
    _Field("firmware", ("vbios_version",), r"\w\w(\.\w\w){4}"),
    _Field("pcie", ("performance_state",), "P[0-9]+"),
    _Field("pcie", (f"{_LINK}/pcie_gen/current_link_gen",), _COUNT),
    _Field("pcie", (f"{_LINK}/pcie_gen/max_link_gen",), _COUNT),
    _Field("pcie", (f"{_LINK}/link_widths/current_link_width",), "[0-9]+x"),
    _Field("throttling", _reason("hw_slowdown"), "Active|Not Active"),
    _Field("throttling", tuple(path for name in _CAUSES for path in _reason(name)), "Active|Not Active", False),
    _Field("throttling", ("temperature/gpu_temp",), "[0-9]+ C"),
    _Field("fabric", ("fabric/state",), "Completed|In Progress|Not Started", False),
    _Field("fabric", ("fabric/status", "fabric/health/summary"), "(?!GPU requires reset).+", False),
    _Field("memory", _OTHER_FLAGS, _YES_NO, False),
    _Field("memory", _SRAM, _COUNT, False),
    _Field("memory", ("gpu_recovery_action",), "None|.*(Reset|Reboot|Drain|Recover).*", False),
)


def text_at(element: Element, path: str) -> str | None:
    """Do what findtext does, one tag at a time. It searches for a tag in C, and for a path in Python."""
    for tag in path.split("/"):
        if (child := element.find(tag)) is None:
            return None
        element = child
    return element.text or ""


def _fields(gpu: Element) -> Iterator[_Field]:
    yield from _FIELDS
    mode, mig = (gpu.findtext(path, "").strip() for path in ("ecc_mode/current_ecc", "mig_mode/current_mig"))
    yield _Field("memory", ("ecc_mode/current_ecc",), "Enabled|Disabled|N/A")
    has_ecc = mode not in ("Disabled", "N/A")
    yield _Field("memory", _volatile("dram_uncorrectable", "double_bit/total"), _COUNT, has_ecc)
    # Under MIG, driver 535 prints N/A for all of remapped_rows.
    yield _Field("memory", _PENDING, _YES_NO, has_ecc and mig != "Enabled")


def unread(gpu: Element) -> list[dict[str, Any]]:
    """List each such field with its topic and its text. The text is None if the element is absent."""
    gaps = []
    for field in _fields(gpu):
        texts = {path: text.strip() for path in field.paths if (text := text_at(gpu, path)) is not None}
        bad: dict[str, str | None] = {path: t for path, t in texts.items() if not re.fullmatch(field.pattern, t)}
        if not field.is_required or len(bad) < len(texts):
            bad = {path: text for path, text in bad.items() if text not in _NOT_OFFERED}
        elif not texts:
            bad = {field.paths[0]: None}
        gaps += [{"topic": field.topic, "field": path.rpartition("/")[2], "text": text} for path, text in bad.items()]
    return gaps


def about(topic: str, gpu: dict[str, Any]) -> list[dict[str, Any]]:
    """The unread fields of one topic, from a GPU as the reader gives it."""
    return [gap for gap in gpu["unread"] if gap["topic"] == topic]


def describe(gaps: list[dict[str, Any]]) -> str:
    said = (f"{gap['field']} ({'absent' if gap['text'] is None else gap['text'][:60] or 'empty'})" for gap in gaps)
    return f"gives no reading for {', '.join(said)}"
