"""From results to findings: one for each thing to fix."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rackwright.acceptance.checks.check import Result

Finding = dict[str, Any]
_FABRIC = ("fabric.", "infiniband.", "roce.", "host.hca", "cable.", "link.flaps")
_SLOWED = ("gpu.throttled", "gpu.power_limit")
# What a load shows of a node, and the findings at that node which account for it. Both are beginnings of codes.
_EXPLAINED_BY = {
    "benchmarks.left_out": ("kubernetes.", "gpu.", "host."),
    "gpu.slow_matmul": _SLOWED,
    "gpu.slow_memory": _SLOWED,
    "gpu.slow_copy": ("gpu.pcie_",),
    "gpu.test_failed": ("gpu.missing", "gpu.xid", "gpu.ecc", "gpu.reset", "gpu.driver_", "gpu.fabric_"),
    "nccl.slow_inside": ("gpu.",),
    "nccl.": ("gpu.", *_FABRIC),
    "mpi.": ("gpu.pcie_", "ethernet.", *_FABRIC),
    "ethernet.no_traffic": ("ethernet.bond_down",),
    "training.slow_node": ("gpu.",),
    "storage.slow_client": ("scale.tcp", *_FABRIC),
    "storage.latency": ("scale.tcp", "storage.slow_client"),
    "fabric.slow_rail": ("gpu.pcie_", "fabric.mtu", "roce.loss"),
    "fabric.slow_node": ("gpu.pcie_", "fabric.mtu"),
}


def devices(finding: Finding) -> set[str]:
    return {finding["part"], *(end.split()[0] for end in finding["ends"])}


def _explains(cause: Finding, symptom: Finding) -> bool:
    codes = next((codes for start, codes in _EXPLAINED_BY.items() if symptom["code"].startswith(start)), ())
    # Where RDMA is measured from host memory, a GPU's own link has no part in it.
    skips_the_gpu = symptom["code"].startswith("fabric.") and "GPU memory" not in symptom["message"]
    is_on_the_way = not skips_the_gpu or not cause["code"].startswith("gpu.") or "adapter" in cause["message"]
    return cause["code"].startswith(codes) and is_on_the_way


def _joined(findings: list[Finding]) -> list[Finding]:
    at = defaultdict(list)
    for finding in findings:
        for device in sorted(devices(finding)):
            at[device].append(finding)

    def roots(finding: Finding) -> list[Finding]:
        """Return every finding that may be behind this one, or else itself. No load shows which of several it is."""
        near = (other for device in sorted(devices(finding)) for other in at[device] if _explains(other, finding))
        return list({id(root): root for other in near for root in roots(other)}.values()) or [finding]

    kept = []
    for finding in findings:
        if (causes := roots(finding))[0] is finding:
            kept.append(finding)
            continue
        symptom = {key: finding[key] for key in ("part", "code", "message")} | {"only_cause": len(causes) == 1}
        for cause in causes:
            cause["symptoms"].append(symptom)
            cause["checks"] += finding["checks"]
    return kept


def find(results: Sequence[Result]) -> list[Finding]:
    findings: dict[tuple[str, str], Finding] = {}
    for result in results:
        for cause in result.causes or [result]:
            if cause.code:  # One cause, such as a node that is off, fails many checks. It is one finding.
                first = {key: getattr(cause, key) for key in ("part", "code", "message", "remedy", "ends")}
                more: Finding = {"status": cause.status.value, "checks": [], "symptoms": []}
                checks = findings.setdefault((cause.part, cause.code), first | more)["checks"]
                if result.check not in checks:
                    checks.append(result.check)
    return _joined(list(findings.values()))
