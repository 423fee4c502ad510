"""Do the GPUs hold up under load, by DCGM's tests and by the samples taken during all loads?"""

from collections import Counter
from dataclasses import replace
from typing import Any

from pydantic import PositiveInt, StrictInt

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    NotCollectedError,
    Result,
    found,
    is_older,
    left_out,
    not_applicable,
    shaped,
    was_collected,
)
from rackwright.acceptance.checks.gpu_node import GpuNode, on_each_gpu_node, read
from rackwright.node.readers import dcgmi, gpu_samples
from rackwright.plan.gpu_variables import mig_layout

SAMPLES = "gpu-samples"
"""Its evidence has nvidia-smi's lines for each step that loaded the node's GPUs."""
_KINDS = {2: ("load", "is_load"), 3: ("stress", "is_stress")}


def _refusal(node: GpuNode, output: dict[str, Any], error: str) -> Result:
    split = [gpu for gpu in node.gpus if gpu["mig_mode"] == "Enabled"]
    if split and " MIG" in error:  # DCGM refuses the whole node, its unsplit GPUs too.
        refusal = f"DCGM tests no GPU of this node, since MIG is on for {node.named(split)}"
        if node.is_managed and not mig_layout(node.plan, node.host):
            raise CannotCheckError(refusal, "gpu.mig")
        return not_applicable(refusal)
    stopped = node.seen["units"].get("nvidia-dcgm") != "active"
    cause = error if "{" in output["text"] else output["text"].strip()[-300:]
    raise CannotCheckError(f"`dcgmi diag` gave no result: {cause}", "gpu.service" if stopped else "gpu.diag")


def _require_coverage(node: GpuNode, tests: list[dict[str, Any]], level: int) -> None:
    """Each GPU needs a passed test of the hardest kind that the level runs. A result that names no GPU is for all."""
    kind, key = _KINDS.get(min(level, 3), ("single", "name"))
    results = [test["gpus"] for test in tests if test[key] and test["status"] == "pass"]
    tested = {index for gpus in results for index in gpus}
    if not results or (tested and len(tested) < len(node.gpus) and (level > 1 or all(results))):
        message = f"at level {level}, only {len(tested)} of {len(node.gpus)} GPUs passed a {kind} test of DCGM's"
        raise NotCollectedError(message, "gpu.diag_skipped")


def diagnostic(node: GpuNode) -> Result:
    if not node.plan.cluster.gpu.dcgm:
        return not_applicable("gpu.dcgm is off")
    output, places = found(node.evidence, f"gpu-diag/{node.host.name}"), {g["index"]: g["pci"] for g in node.gpus}
    if output["status"] is None and not node.is_managed:
        return left_out(f"{output['text']}. Install DCGM, or set gpu.dcgm to false")
    reading = read("dcgmi", output["text"])
    if not reading.figures["whole"]:
        return _refusal(node, output, reading.errors[0])
    tests, counts = reading.figures["tests"], {key: reading.figures[key] for key in ("passed", "failed", "skipped")}
    faults = []
    for test in (test for test in tests if test["status"] in ("fail", "warn")):
        names = [node.name(places[index]) if index in places else f"GPU {index}" for index in test["gpus"]]
        faults.append(("gpu.diag", f"{', '.join(names) or 'the node'} {dcgmi.describe(test)}"))
    if not faults:
        if untested := reading.figures["untested"]:
            raise CannotCheckError(untested[0], "gpu.diag_skipped")
        if output["status"] != 0:
            raise CannotCheckError(f"`dcgmi diag` shows no fault, but ended with {output['status']}", "gpu.diag")
        level = output.get("level", 1 if is_older(node.evidence) else None)
        _require_coverage(node, tests, shaped(level, StrictInt, "the diagnosis' level"))
        if level < (wanted := node.plan.cluster.gpu.diag_level):
            return left_out(f"DCGM's diagnosis passed at level {level}, and did not run at level {wanted}")
    skipped = ", ".join(dict.fromkeys(test["name"] for test in tests if test["status"] == "skip"))
    message = f"{counts['passed']} of DCGM's results pass" + (skipped and f". It skipped {skipped}")
    return replace(node.verdict(faults, message), measured=counts)


def under_load(node: GpuNode) -> Result:
    gpus, host = node.gpus, node.host.name
    if any(gpu["mig_mode"] == "Enabled" for gpu in gpus):
        return not_applicable("no load runs on a node with MIG")
    if not was_collected(node.evidence, SAMPLES):
        return left_out(f"the evidence was collected without {SAMPLES}")
    if not (steps := found(node.evidence, f"{SAMPLES}/{host}")["steps"]):
        shaped(steps, dict[str, Any], "the samples")
        return left_out("no load ran on its GPUs: that takes NCCL's checks, or DCGM from level 2 up")
    lines = Counter[str]()
    for step in steps:
        lines.update(shaped(found(steps, step)["lines"], dict[str, PositiveInt], "the samples"))
    reading = gpu_samples.read(lines)
    seen, faults = reading.figures["gpus"], []
    for pci in (pci for pci in seen if seen[pci]["slowdowns"]):
        reasons, hottest = " and ".join(seen[pci]["slowdowns"]), seen[pci]["temperature_c"]
        faults.append(("gpu.throttled", f"{node.name(pci)} is throttled under load by {reasons}, at up to {hottest} C"))
    if not faults:
        if reading.errors or any(gpu["pci"] not in seen for gpu in gpus):
            cause = reading.errors[0] if reading.errors else "a GPU has no sample"
            message = f"cannot read the GPUs under load: {cause}"
            raise CannotCheckError(message, "gpu.missing" if node.fallen else "gpu.unreadable")
        if idle := [gpu for gpu in gpus if not seen[gpu["pci"]]["busy_samples"]]:
            return left_out(f"no sample caught {len(idle)} of its GPUs under load. DCGM's level 3 loads them longer")
    hottest = max(gpu["temperature_c"] for gpu in seen.values())
    result = node.verdict(faults, f"under load no GPU is slowed by heat or by its power supply, at up to {hottest} C")
    return replace(result, measured={"temperature_c": hottest})


CHECKS = [
    on_each_gpu_node("gpu-diag", diagnostic, "gpu-diag"),
    replace(on_each_gpu_node("gpu-under-load", under_load, SAMPLES), layers=("gpu", "benchmarks")),
]
