"""A stand-in for `dcgmi diag -j` of DCGM 4, after its dcgmi/Diag.cpp and nvvs/src/NvidiaValidationSuite.cpp."""

import json
from typing import Any

from . import driver
from .driver import Gpu, RefusalError

VERSION = "4.4.1"
_NAME, _FAILED = "DCGM Diagnostic", 226
_LOADS = ((2, "Hardware", "memory"), (2, "Integration", "pcie"), (3, "Stress", "targeted_power"))
"""Some of the tests from each level on, with their category."""


def _mig_obstacle(gpus: list[Gpu]) -> str | None:
    """DCGM looks at every GPU of the node, even if it is asked to test only whole ones."""
    for index, gpu in enumerate(gpus):
        if any(not name.startswith("7g.") for name in gpu.get("instances", [])):
            return f"GPU {index}'s MIG configuration is incompatible with the diagnostic"
        if gpu.get("mig") and len(gpus) > 1:
            return "Cannot run diagnostic: CUDA does not support enumerating GPUs with MIG mode enabled"
    return None


def _result(index: int, gpu: Gpu) -> dict[str, Any]:
    entity = {"entity_group": "GPU", "entity_group_id": 1, "entity_id": index}
    if gpu.get("remap_pending"):
        return entity | {"status": "Fail", "warnings": [{"warning": f"GPU {index} has a row remap pending"}]}
    return entity | {"status": "Pass"}


def main(*words: str) -> str:
    if not driver.is_active("nvidia-dcgm"):
        raise RefusalError("Error: unable to establish a connection to the specified host: localhost", 255)
    gpus = driver.gpus()
    if obstacle := _mig_obstacle(gpus):
        raise RefusalError(json.dumps({_NAME: {"version": VERSION, "runtime_error": f"Error: {obstacle}"}}), _FAILED)
    results = [_result(index, gpu) for index, gpu in enumerate(gpus)]
    warnings = [warning for result in results for warning in result.get("warnings", [])]
    summary = {"status": "Fail", "warnings": warnings} if warnings else {"status": "Pass"}
    test = {"name": "software", "results": results, "test_summary": summary}
    categories = [{"category": "Deployment", "tests": [test]}]
    level = int(words[words.index("-r") + 1]) if "-r" in words else 1
    for least, category, name in _LOADS:
        if level >= least and not warnings:
            categories.append({"category": category, "tests": [test | {"name": name}]})
    output = json.dumps({_NAME: {"test_categories": categories}})
    if warnings:
        raise RefusalError(output, _FAILED)
    return output
