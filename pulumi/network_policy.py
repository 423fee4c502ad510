"""Who may connect to a namespace's pods. On the routed pod network, node/pods/isolation.py enforces the same."""

from typing import Any

from pulumi_kubernetes.networking.v1 import NetworkPolicy
from site_part import Component, Fields, Site

from rackwright.node.pods.isolation import METRICS_PORT, MODEL_LABEL, MODEL_PORTS, TEAM
from rackwright.plan import kubernetes


def _allow(owner: Component, name: str, namespace: Any, pods: Fields, *rules: Fields) -> None:
    spec = {"pod_selector": pods, "policy_types": ["Ingress"], "ingress": list(rules)}
    owner.add(NetworkPolicy, name, namespace, spec=spec)


def _from_namespaces(labels: dict[str, str]) -> Fields:
    return {"from_": [{"namespace_selector": {"match_labels": labels}}]}


def _from_control_planes(site: Site) -> Fields:
    planes = kubernetes.control_planes(site.plan)
    return {"from_": [{"ip_block": {"cidr": f"{host.addresses['management']}/32"}} for host in planes]}


def isolate(owner: Component, site: Site, namespace: Any, labels: dict[str, str]) -> None:
    """Let in only the namespaces with these labels, and the control planes, from which validation drives its pods."""
    _allow(owner, "from-alike", namespace, {}, _from_namespaces(labels), _from_control_planes(site))


def isolate_team(owner: Component, site: Site, namespace: Any, team: str) -> None:
    """Triton knows no tokens, so a model takes queries only from the proxy that has checked one."""
    (key, value), own = MODEL_LABEL, _from_namespaces({TEAM: team})
    proxies = _from_control_planes(site)
    others = {"match_expressions": [{"key": key, "operator": "NotIn", "values": [value]}]}
    _allow(owner, "from-the-team", namespace, others, own)
    _allow(owner, "model-metrics", namespace, {"match_labels": {key: value}}, own | {"ports": [{"port": METRICS_PORT}]})
    _allow(owner, "from-the-proxy", namespace, {}, proxies | {"ports": [{"port": port} for port in MODEL_PORTS]})
