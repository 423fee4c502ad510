"""Asks the API through its shared address, from a control plane, and has pods do what in_pod.py says."""

import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rackwright.base.waiting import polls

CAUSE, VALIDATED = "rackwright/cordoned-for", "rackwright/validated"
"""The annotations of a node that monitoring has cordoned."""
DRAINED = "rackwright/drained-for"
_PEERS = 3
_TIMEOUT_S = 90


class KubectlError(Exception):
    pass


def kubectl(*arguments: str, stdin: str = "", limit_s: float = 60) -> str:
    command = ["kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=limit_s, check=False)
    except subprocess.TimeoutExpired:
        raise KubectlError(f"`kubectl {arguments[0]}` gave no answer within {limit_s:g} s") from None
    if done.returncode:
        raise KubectlError(done.stderr.strip().rpartition("\n")[2][-300:])
    return done.stdout


def short(node: str) -> str:
    """An external cluster may know a node by its full name."""
    return node.partition(".")[0]


def items(*what: str) -> list[dict[str, Any]]:
    return list(json.loads(kubectl("get", *what, "--output=json"))["items"])


def _condition(item: dict[str, Any], kind: str) -> dict[str, str]:
    return next((entry for entry in item.get("status", {}).get("conditions", ()) if entry["type"] == kind), {})


def holds(item: dict[str, Any], kind: str) -> bool:
    return _condition(item, kind).get("status") == "True"


def _in_pod(namespace: str, pod: str, script: str, action: str, limit_s: float, **arguments: Any) -> Any:
    python = ["python", "-I", "-", action, json.dumps(arguments)]
    return json.loads(kubectl("exec", "-i", f"-n{namespace}", pod, "--", *python, stdin=script, limit_s=limit_s))


def _echo_pods(namespace: str, hosts: list[str]) -> dict[str, dict[str, Any]]:
    """Those that run, by node. After a deployment or a boot they may need a moment."""
    for _ in polls(_TIMEOUT_S, every=1):
        pods = items("pods", f"-n{namespace}", "-lapp.kubernetes.io/name=echo")
        found = {pod["spec"]["nodeName"]: pod for pod in pods if holds(pod, "Ready")}
        if not pods or found.keys() >= set(hosts):
            break
    return {host: found[host] for host in hosts if host in found}


def nodes() -> dict[str, Any]:
    def described(node: dict[str, Any]) -> dict[str, Any]:
        offered = node["status"].get("allocatable", {})  # A node that has not joined yet has none until it joins.
        return {
            "ready": holds(node, "Ready"),
            "reason": _condition(node, "Ready").get("message", ""),
            "cordoned": node["spec"].get("unschedulable", False),
            "cordoned_for": node["metadata"].get("annotations", {}).get(CAUSE, ""),
            "arriving": node["metadata"].get("annotations", {}).get(DRAINED) == "arrival",
            "labels": {
                key: value for key, value in node["metadata"]["labels"].items() if key.startswith("rackwright/")
            },
            "devices": {key: int(value) for key, value in offered.items() if value.isdecimal()},
        }

    return {"nodes": {short(node["metadata"]["name"]): described(node) for node in items("nodes")}}


def mark_validated(hosts: list[str]) -> dict[str, Any]:
    kubectl("annotate", "--overwrite", "nodes", *hosts, f"{VALIDATED}={time.time():.0f}")
    return {}


def admit(hosts: list[str]) -> dict[str, Any]:
    patch = json.dumps({"metadata": {"annotations": {DRAINED: None}}, "spec": {"unschedulable": False}})
    kubectl("patch", "nodes", *hosts, "--type=merge", f"--patch={patch}")
    return {}


def traffic(
    namespace: str, other: str, hosts: list[str], planes: list[str], script: str, port: int, firewalled: dict[str, Any]
) -> dict[str, Any]:
    """Each pod talks to the next few in a ring, so the work grows with the nodes and not with their pairs."""
    pods = _echo_pods(namespace, hosts)
    ring = list(pods)
    strangers = _echo_pods(other, [host for host in planes if host in pods]).values()
    apart = {f"another team's pod on {pod['spec']['nodeName']}": (pod["status"]["podIP"], port) for pod in strangers}

    def talk(host: str) -> Any:
        if host not in pods:
            return {"error": "its echo pod does not run", "code": "kubernetes.no_pod"}
        place = ring.index(host)
        peers = {peer: pods[peer]["status"]["podIP"] for peer in (ring[place + 1 :] + ring[:place])[:_PEERS]}
        try:
            arguments = {"peers": peers, "port": port, "firewalled": firewalled[host] | apart}
            found = _in_pod(namespace, pods[host]["metadata"]["name"], script, "traffic", 60, **arguments)
            return found | {"other_teams_tried": len(apart)}
        except KubectlError as error:
            return {"error": f"cannot run anything in its echo pod: {error}", "code": "kubernetes.no_pod"}

    with ThreadPoolExecutor(32) as pool:
        return {"hosts": dict(zip(hosts, pool.map(talk, hosts), strict=True))}


def gang(job: dict[str, Any]) -> dict[str, Any]:
    where, started = f"-n{job['metadata']['namespace']}", time.monotonic()
    try:
        made = json.loads(kubectl("create", "--filename=-", "--output=json", stdin=json.dumps(job)))["metadata"]
    except KubectlError as error:
        return {"failure": f"the job was refused: {error}"}
    try:
        name = f"job/{made['name']}"
        try:
            kubectl("wait", where, name, "--for=condition=Complete", f"--timeout={_TIMEOUT_S}s", limit_s=120)
            failure = None
        except KubectlError as error:
            failure = str(error)
        workloads = items("workloads.kueue.x-k8s.io", where, f"-lkueue.x-k8s.io/job-uid={made['uid']}")
        reserved = _condition(workloads[0], "QuotaReserved") if workloads else {"message": "Kueue has not seen it"}
        admitted = any(holds(workload, "Admitted") for workload in workloads)
        failure = failure if admitted else f"it was not admitted: {reserved.get('message')}"
        return {"failure": failure, "seconds": time.monotonic() - started}
    finally:
        kubectl("delete", where, name, "--wait=false")


def inference(namespace: str, host: str, script: str, **load: Any) -> Any:
    pod = _echo_pods(namespace, [host]).get(host)
    if not pod:
        raise KubectlError(f"no echo pod runs on {host}")
    limit_s = 60 + (load["seconds"] + load.get("extra_s", 0)) * len(load["clients"])
    return _in_pod(namespace, pod["metadata"]["name"], script, "inference", limit_s, **load)


def main(action: str, **arguments: Any) -> Any:
    actions: dict[str, Callable[..., Any]] = {"nodes": nodes, "traffic": traffic, "gang": gang, "inference": inference}
    actions |= {"mark_validated": mark_validated, "admit": admit}
    try:
        return actions[action](**arguments)
    except KubectlError as error:
        return {"error": str(error)}
