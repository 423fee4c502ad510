"""Evidence of Kubernetes and the services below it. Like all other, it needs only SSH."""

import json
import secrets
from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.images import catalogue
from rackwright.adapters.remote import PROBES, in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan, door, kubernetes
from rackwright.plan.kubernetes import CLIENTS, ECHO_PORT, GANG, VALIDATION, VALIDATION_JOBS, VALIDATION_OTHER
from rackwright.plan.names import fqdn
from rackwright.state import pki, trust
from rackwright.state.secrets import DOOR

_IN_POD = PROBES / "in_pod.py"
ANSWERS, EXTRA_S = 5000, 15
"""Each pause delays one answer of each client, and a few seconds of pauses must stay well under 5% of all answers."""


def services(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    own = plan.has_door and plan.cluster.access.own_certificate
    root = pki.certificates(trust.door_certificate(plan, collector.secret(DOOR)))[-1] if own else ""
    entrance = {"services": list(door.names(plan).values()), "port": door.PORT, "ca": root}

    def probe(name: str) -> dict[str, Any]:
        host = plan.hosts[name]
        api = f"https://{host.addresses['management']}:{kubernetes.API_PORT}"
        places = {"registry": kubernetes.REGISTRY_PORT, "postgresql": kubernetes.DATABASE_PORT, "kubernetes": api}
        places["door"] = entrance
        wanted = {layer: place if plan.covers(layer, host) else None for layer, place in places.items()}
        return collector.obstacle(name) or collector.remote.probe(
            name, "services", 150, name=fqdn(plan.cluster, name), **wanted
        )

    managers = [host.name for host in plan.in_service() if host.role == "management"]
    return {f"services/{host}": answer for host, answer in in_parallel(probe, managers).items()}


def nodes(collector: Collector) -> dict[str, Any]:
    return {"kubernetes": collector.control_planes.ask("kubernetes", "nodes", 90)}


def _firewalled(plan: Plan, host: str) -> dict[str, tuple[str, int]]:
    """Some of what a node's pods must not reach."""
    addresses, first = plan.hosts[host].addresses, kubernetes.control_planes(plan)[0]
    places = {"its SSH": (str(addresses["management"]), 22), "etcd": (str(first.addresses["management"]), 2379)}
    return places | ({"its BMC": (str(addresses["bmc"]), 443)} if plan.covers("bmc", plan.hosts[host]) else {})


def traffic(collector: Collector) -> dict[str, Any]:
    known = collector.gathered["kubernetes"].get("nodes", {})
    hosts = [host for host in collector.facts if not collector.obstacle(host) and known.get(host, {}).get("ready")]
    arguments = {"namespace": VALIDATION, "other": VALIDATION_OTHER, "hosts": hosts, "port": ECHO_PORT}
    arguments |= {"script": _IN_POD.read_text(), "planes": [h.name for h in kubernetes.control_planes(collector.plan)]}
    firewalled = {host: _firewalled(collector.plan, host) for host in hosts}
    answer = collector.control_planes.ask("kubernetes", "traffic", 240 + len(hosts), firewalled=firewalled, **arguments)
    return {f"pod-traffic/{host}": entry for host, entry in answer.get("hosts", {}).items()} or {"pod-traffic": answer}


def _healthy(collector: Collector, role: str) -> list[str]:
    """A node whose pods are cut off is named for that, and must not fail the other checks too."""
    entries = {
        h.name: collector.gathered.get(f"pod-traffic/{h.name}") for h in collector.plan.in_service() if h.role == role
    }
    healthy = [
        name
        for name, entry in entries.items()
        if entry and "error" not in entry and not entry["service"] and not all(entry["peers"].values() or [None])
    ]
    if not healthy:
        raise RackwrightError(f"no {role} node has pods that reach the others")
    return healthy


def gang(collector: Collector) -> dict[str, Any]:
    name = f"{GANG}-{secrets.token_hex(3)}"
    ranks = {"ranks": [f"{name}-{rank}.{GANG}" for rank in range(2)], "port": ECHO_PORT}
    security = {"runAsUser": 65534, "runAsNonRoot": True, "allowPrivilegeEscalation": False}
    container = {
        "name": GANG,
        "image": catalogue.own_references(collector.plan)["probe"],
        "command": ["python", "-Ic", _IN_POD.read_text(), "gang", json.dumps(ranks)],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
        "securityContext": security | {"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    among = {
        "matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": _healthy(collector, "gpu")}]
    }
    pod = {"containers": [container], "restartPolicy": "Never", "subdomain": GANG, "terminationGracePeriodSeconds": 1}
    pod["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [among]}}
    }
    spec = {"completionMode": "Indexed", "completions": 2, "parallelism": 2, "backoffLimit": 0}
    spec |= {"activeDeadlineSeconds": 300, "ttlSecondsAfterFinished": 300}  # For a validation that was killed.
    spec["template"] = {"metadata": {"labels": {"app.kubernetes.io/name": GANG}}, "spec": pod}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": VALIDATION_JOBS},
        "spec": spec,
    }
    return {"gang": collector.control_planes.ask("kubernetes", "gang", 300, job=job)}


def inference(collector: Collector) -> dict[str, Any]:
    seconds = collector.plan.cluster.validation.seconds / 2
    load = {"service": f"probe.{VALIDATION}.svc:8000", "clients": CLIENTS, "seconds": seconds}
    load |= {"answers": ANSWERS, "extra_s": EXTRA_S}
    arguments = {"namespace": VALIDATION, "host": _healthy(collector, "management")[0], "script": _IN_POD.read_text()}
    limit_s = 180 + (seconds + EXTRA_S) * len(CLIENTS)
    return {"inference": collector.control_planes.ask("kubernetes", "inference", limit_s, **arguments, **load)}
