"""Kubernetes, the services below it, and what jobs get from it."""

from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import StrictBool, StrictInt

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    NotCollectedError,
    Result,
    against,
    failed,
    found,
    on_each_host,
    passed,
    shaped,
)
from rackwright.acceptance.checks.s3 import MIN_CERTIFICATE_DAYS
from rackwright.acceptance.checks.shapes import Attempt, Number, PodTraffic, Positive
from rackwright.fabric.audit import listing
from rackwright.plan import Plan, door, kubernetes
from rackwright.plan.kubernetes import CLIENTS, RDMA
from rackwright.site.roster import Node

_NAMES = {
    "registry": "the registry",
    "postgresql": "PostgreSQL",
    "kubernetes": "the API server",
    "door": "the ingress proxy",
}


def service(layer: str, plan: Plan, evidence: Evidence, host: str) -> Result:
    state = shaped(found(evidence, f"services/{host}")[layer], Attempt, _NAMES[layer])
    if state["failure"]:
        return failed(f"{layer}.down", f"{_NAMES[layer]} does not answer: {state['failure']}")
    shaped(state["certificate_days"], Number, "the certificate's days")
    if layer == "door" and not state.get("statuses"):
        raise (CannotCheckError if "statuses" in state else NotCollectedError)("no service behind the door was tried")
    if opened := [name for name, status in state.get("statuses", {}).items() if status < 400]:
        return failed("door.open", f"{', '.join(opened)} answers without credentials")
    if layer == "door" and (untried := [name for name in door.names(plan).values() if name not in state["statuses"]]):
        raise NotCollectedError(f"no request without credentials was sent to {', '.join(untried)}")
    which = f"the certificate {state['certificate']}" if "certificate" in state else "its certificate"
    message = f"{_NAMES[layer]} answers, and {which} has {state['certificate_days']:.0f} days left"
    result = (
        failed(f"{layer}.certificate", message) if state["certificate_days"] < MIN_CERTIFICATE_DAYS else passed(message)
    )
    return replace(result, measured={"certificate_days": state["certificate_days"]})


def _node(evidence: Evidence, host: str) -> dict[str, Any]:
    found(evidence, f"facts/{host}")  # Of a node that is off, the API tells for a minute what no longer holds.
    absent = {"ready": False, "reason": "it has not joined"}
    node = dict(found(evidence, "kubernetes")["nodes"].get(host, absent))
    shaped(node["ready"], StrictBool, "whether it is Ready")
    return node


def _ready_node(evidence: Evidence, host: str) -> dict[str, Any]:
    node = _node(evidence, host)
    if not node["ready"]:
        raise CannotCheckError("is not Ready", "kubernetes.not_ready")
    return node


def ready(plan: Plan, evidence: Evidence, host: Node) -> Result:
    node = _node(evidence, host.name)
    if not node["ready"]:
        return failed("kubernetes.not_ready", f"is not Ready: {node['reason']}")
    for key, value in kubernetes.labels(plan, host).items() if plan.mode("kubernetes") == "managed" else ():
        if node["labels"].get(key) != value:
            return failed("kubernetes.labels", f"has the label {key}={node['labels'].get(key, '')}, not {value}")
    return passed("is Ready" + (", and cordoned" if node["cordoned"] else ""))


def devices(plan: Plan, evidence: Evidence, host: str) -> Result:
    offered, wanted = _ready_node(evidence, host)["devices"], kubernetes.devices(plan, plan.hosts[host])
    for name in sorted({*wanted, *(name for name in offered if name.startswith("nvidia.com/"))}):
        if offered.get(name, 0) != wanted[name]:
            return failed(
                "kubernetes.gpus", f"offers pods {offered.get(name, 0)} {name}, and the plan has {wanted[name]}"
            )
    if (
        plan.mode("kubernetes") == "managed"
        and plan.hosts[host].hardware.ports("compute")
        and not offered.get(RDMA, 0) > 0
    ):
        return failed("kubernetes.rdma", f"offers pods no {RDMA}")
    return passed(f"offers pods {', '.join(f'{count} {name}' for name, count in wanted.items())}")


def _others_with_pods(plan: Plan, evidence: Evidence, host: str) -> list[str]:
    return [other for other in plan.hosts if other != host and "peers" in evidence.get(f"pod-traffic/{other}", {})]


def traffic(plan: Plan, evidence: Evidence, host: str) -> Result:
    """One peer that answers clears a node. A peer that does not is named by its own trial."""
    _ready_node(evidence, host)
    entry = shaped(found(evidence, f"pod-traffic/{host}"), PodTraffic, "its pods' traffic")
    reached = [peer for peer, failure in entry["peers"].items() if not failure]
    if entry["peers"] and not reached:
        causes = "; ".join(f"{peer}: {failure}" for peer, failure in entry["peers"].items())
        return failed("kubernetes.pod_network", f"its pods reach no other node's: {causes}")
    if entry["service"]:
        return failed("kubernetes.dns", f"its pods do not reach a Service by name: {entry['service']}")
    if not reached and (others := _others_with_pods(plan, evidence, host)):
        raise CannotCheckError(f"its pods tried no other node's, though pods ran on {listing(others)}")
    return passed(
        f"its pods reach a Service by name, and the pods on {', '.join(reached) or 'no other node, for lack of one'}"
    )


def fences(plan: Plan, evidence: Evidence, host: str) -> Result:
    _ready_node(evidence, host)
    entry = shaped(found(evidence, f"pod-traffic/{host}"), PodTraffic, "its pods' traffic")
    if reached := entry["unfenced"]:
        return failed("kubernetes.fence", f"its pods reach {', '.join(reached)}")
    if "other_teams_tried" not in entry:
        raise NotCollectedError("no other team's pod was tried")
    if not shaped(entry["other_teams_tried"], StrictInt, "how many other teams' pods were tried"):
        raise CannotCheckError("no pod runs that stands for another team's", "kubernetes.no_pod")
    return passed("its pods reach neither the nodes' own services nor another team's pods")


def gang(plan: Plan, evidence: Evidence, _: str) -> Result:
    entry = shaped(found(evidence, "gang"), Attempt, "the job")
    if entry["failure"]:
        return failed("kubernetes.gang", f"a job of two pods did not run: {entry['failure']}")
    message = f"Kueue admits a job of two pods, which find each other, in {entry['seconds']:.0f} s"
    return replace(passed(message), measured={"duration_s": entry["seconds"]})


def inference(plan: Plan, evidence: Evidence, part: str) -> Result:
    """The latency holds at every load. One client's rate is only its latency again, so the floor is for the others."""
    entry = shaped(found(evidence, "inference"), Attempt, "inference")
    if entry["failure"]:
        raise CannotCheckError(f"Triton does not serve its probe: {entry['failure']}", "inference.down")
    if not (level := next((level for level in entry["levels"] if part == _load(level["clients"])), None)):
        raise CannotCheckError(f"the evidence has no run of {part}")
    shaped([level[key] for key in ("requests_s", "p50_ms", "p95_ms")], list[Positive], "its rate and latency")
    ceiling, floor = plan.targets["inference_latency"], plan.targets["inference"]
    what = f"answers half in {level['p50_ms']:.1f} ms and 95% in {level['p95_ms']:.1f} ms, at"
    result = against(floor, what, level["requests_s"], "requests_s", "inference.slow")
    if level["p95_ms"] > ceiling.value:
        result = failed(
            "inference.latency", f"{what} {level['requests_s']:.4g} requests/s. {ceiling.value:g} ms are allowed"
        )
    elif level["clients"] == 1:
        result = passed(f"{what} {level['requests_s']:.4g} requests/s")
    measured = {"rate_requests_s": level["requests_s"], "p50_ms": level["p50_ms"], "p95_ms": level["p95_ms"]}
    target = {**result.target, "p95_ms": ceiling.value}
    return replace(result, measured=measured, target=target, target_source=result.target_source or ceiling.source)


def _load(clients: int) -> str:
    return f"inference at {clients} client{'s' if clients != 1 else ''}"


def _servers(layer: str, plan: Plan) -> list[str]:
    return [host.name for host in plan.in_service() if host.role == "management" and plan.covers(layer, host)]


def _gpu_nodes(plan: Plan) -> list[str]:
    return [h.name for h in plan.in_service() if h.scheduler == "kubernetes" and h.hardware.gpus]


def _all_nodes(plan: Plan) -> list[str]:
    return [host.name for host in plan.in_service() if plan.deploys and host.is_in_kubernetes]


def _loads(plan: Plan) -> list[str]:
    return [_load(clients) for clients in CLIENTS if plan.deploys and "inference" in plan.targets]


_CHECKS = {"kubernetes": "control-plane"}
_NODES = ("services", "kubernetes")
_PODS = (*_NODES, "pod-traffic")
CHECKS = [
    *(
        Check(_CHECKS.get(layer, layer), (layer,), ("services",), partial(_servers, layer), partial(service, layer))
        for layer in _NAMES
    ),
    on_each_host("node-ready", ready, "kubernetes", probes=_NODES),
    Check("node-devices", ("kubernetes",), _NODES, _gpu_nodes, devices),
    Check("pod-traffic", ("kubernetes",), _PODS, _all_nodes, traffic),
    Check("pod-fences", ("kubernetes",), _PODS, _all_nodes, fences),
    Check(
        "gang",
        ("kubernetes", "benchmarks"),
        (*_PODS, "gang"),
        lambda p: ["kueue"] if p.deploys and _gpu_nodes(p) else [],
        gang,
        needs_all=True,
    ),
    Check("inference", ("kubernetes", "benchmarks"), (*_PODS, "inference"), _loads, inference, needs_all=True),
]
