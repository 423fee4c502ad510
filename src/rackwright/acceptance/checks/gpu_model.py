"""Are a node's GPUs the model that was bought, with all their memory and their full power limit?"""

from collections import Counter
from collections.abc import Iterator

from rackwright.acceptance.checks.check import Result, not_applicable
from rackwright.acceptance.checks.gpu_node import Fault, Gpu, GpuNode, on_each_gpu_node
from rackwright.site.gpu_models import is_meant, model_of

USABLE_MEMORY = 0.97
"""Drivers differ by up to 2% in what they count."""


def _wrong_model(node: GpuNode, gpu: Gpu) -> str | None:
    assert node.profile
    usual = Counter(each["name"] for each in node.gpus).most_common(1)[0][0]
    if not is_meant(node.profile.model, gpu["name"], gpu["memory_mib"]):
        return f"is the model {gpu['name']}, not {node.profile.model}"
    if node.profile.nvswitch and model_of(gpu["name"]).form == "pcie":
        return f"is the card {gpu['name']}, and the profile has NVSwitches"
    if gpu["name"] != usual and is_meant(node.profile.model, usual or "", None):
        return f"is the model {gpu['name']}, and the node's others are {usual}"
    return None


def _faults(node: GpuNode, gpu: Gpu) -> Iterator[Fault]:
    """A model that is not listed is held to its like in the node, and to its own default limit."""
    assert node.profile
    name, facts = node.name(gpu["pci"]), model_of(gpu["name"])
    if wrong := _wrong_model(node, gpu):
        yield "gpu.model", f"{name} {wrong}"
        return
    memory = facts.memory_mib or max(each["memory_mib"] or 0 for each in node.gpus if each["name"] == gpu["name"])
    if gpu["memory_mib"] is not None and gpu["memory_mib"] < USABLE_MEMORY * memory:
        yield "gpu.model", f"{name} has {gpu['memory_mib']} MiB of memory, not {memory}"
    watts = node.profile.power_limit_w or max(facts.power_w or 0, gpu["default_power_limit_w"] or 0)
    if gpu["power_limit_w"] is not None and gpu["power_limit_w"] < watts:
        yield "gpu.power_limit", f"{name} is limited to {gpu['power_limit_w']:g} W, not {watts:g}"


def model(node: GpuNode) -> Result:
    if not node.profile:
        return not_applicable("the profile describes no GPU, which gpu-count reports")
    named = [gpu for gpu in node.gpus if not any(gap["field"] == "product_name" for gap in gpu["unread"])]
    first = node.gpus[0]
    message = f"has the model {first['name']}, with {first['memory_mib']} MiB and {first['power_limit_w'] or 0:g} W"
    return node.verdict((fault for gpu in named for fault in _faults(node, gpu)), message, needs="model")


CHECKS = [on_each_gpu_node("gpu-model", model)]
