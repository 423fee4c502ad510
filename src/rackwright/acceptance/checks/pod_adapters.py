"""Do the adapter names that pods are given mean the compute ports of the node on which they run?"""

from typing import Any

from rackwright.acceptance.checks.check import CannotCheckError, Check, Evidence, Result, fact, failed, found, passed
from rackwright.plan import Plan
from rackwright.plan.kubernetes import job_environment
from rackwright.site.roster import Node

Port = dict[str, Any]


def nccl_takes(setting: str, device: str, port: int) -> bool:
    """Apply NCCL_IB_HCA as NCCL does: ^ excludes, = asks for whole names, and an empty list matches every port."""
    listed = setting.removeprefix("^")
    entries = [entry.split(":") for entry in listed.removeprefix("=").split(",") if entry]
    matches = not entries or any(
        (device == name if listed.startswith("=") else device.startswith(name)) and rest[:1] in ([], [""], [str(port)])
        for name, *rest in entries
    )
    return matches != setting.startswith("^")


def _by_name(ports: list[Port]) -> dict[tuple[str, int], Port]:
    return {(port["device"], port.get("port", 1)): port for port in ports}


def compute_ports(evidence: Evidence, host: Node) -> list[Port]:
    planned = {name for name, hca in host.hardware.fabric_ports().items() if hca.use == "compute"}
    ports = [port for name, port in fact(evidence, host.name, "hcas").items() if port and name in planned]
    if rails := {(hca.pci, hca.port) for hca in host.hardware.roce_ports()}:
        ports += [port for port in fact(evidence, host.name, "rdma_ports") if (port["pci"], port["port"]) in rails]
    return ports


def _all_ports(evidence: Evidence, host: str) -> list[Port]:
    """Saved evidence may hold only the planned ports."""
    facts = found(evidence, f"facts/{host}")
    if "rdma_ports" in facts or "rdma_ports" in facts.get("failed", {}):
        return list(fact(evidence, host, "rdma_ports"))
    return [port for port in fact(evidence, host, "hcas").values() if port]


def pod_adapters(plan: Plan, evidence: Evidence, host: str) -> Result:
    setting = job_environment(plan).get("NCCL_IB_HCA", "")
    compute = _by_name(compute_ports(evidence, plan.hosts[host]))
    if not compute:
        raise CannotCheckError("has none of its compute adapters", "host.hca")
    others = {name: port for name, port in _by_name(_all_ports(evidence, host)).items() if name not in compute}
    wrong = {
        "leaves out the compute ports": [port for name, port in compute.items() if not nccl_takes(setting, *name)],
        "takes ports that are not for training": [
            p for name, p in others.items() if p["up"] and nccl_takes(setting, *name)
        ],
    }
    faults = [
        f"{what}: " + ", ".join(f"{port['device']} at {port['pci']}" for port in ports)
        for what, ports in wrong.items()
        if ports
    ]
    if faults:
        given = f"NCCL_IB_HCA={setting}" if setting else "no NCCL_IB_HCA"
        return failed("kubernetes.adapters", f"its pods get {given}, so NCCL {'; and '.join(faults)}")
    return passed(f"the NCCL_IB_HCA that pods get means its {len(compute)} compute ports, and no other")


def _hosts(plan: Plan) -> list[str]:
    hosts = (host for host in plan.in_service() if plan.deploys and host.is_in_kubernetes)
    return [host.name for host in hosts if host.role == "gpu" and host.hardware.ports("compute")]


CHECKS = [Check("pod-adapters", ("kubernetes", "infiniband"), (), _hosts, pod_adapters)]
