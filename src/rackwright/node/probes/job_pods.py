"""From a control plane: starts a pod that holds each node's GPUs, has the pods run commands, and removes them."""

import json
import re
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

# These two are sent along.
from rackwright.base.waiting import polls
from rackwright.node.probes import agent
from rackwright.node.probes.kubernetes import KubectlError, holds, items, kubectl, short

_TOKEN = Path("/run/rackwright-benchmarks.token")
_NAME = "app.kubernetes.io/name"
_PULL_S, _RENEW_S = 1200, 120
_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError")
_OF_A_KIND = 16


def busy(namespace: str) -> dict[str, Any]:
    """The nodes on which a pod has a GPU, with one such pod."""
    columns = "{.spec.nodeName} {.metadata.namespace} {.metadata.name} {.spec.containers[*].resources.limits}"
    live = "--field-selector=status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="
    listing = kubectl(
        "get", "pods", "--all-namespaces", live, f'--output=jsonpath={{range .items[*]}}{columns}{{"\\n"}}{{end}}'
    )
    rows = [line.split(" ", 3) for line in listing.splitlines() if re.search(r'"nvidia\.com/[^"]+":"[1-9]', line)]
    return {"hosts": {short(node): f"{space}/{name}" for node, space, name, _ in rows if space != namespace}}


def _delete_pods(namespace: str) -> None:
    kubectl("delete", "pods", f"-n{namespace}", f"-l{_NAME}=benchmarks", "--timeout=30s", limit_s=120)


def stop(namespace: str, is_temporary: bool) -> dict[str, Any]:
    _TOKEN.unlink(missing_ok=True)
    if is_temporary:
        kubectl("delete", "namespace", namespace, "--ignore-not-found", "--timeout=120s", limit_s=150)
    else:
        _delete_pods(namespace)
    return {}


def _make_room(namespace: str) -> dict[str, str]:
    """Make the namespace on an external cluster. Return what its pods need there, under NVIDIA's GPU Operator."""
    metadata = {"name": namespace, "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}
    kubectl("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    for _ in polls(30, every=0.5):  # No pod is admitted before its controller has made this.
        if kubectl("get", "serviceaccount", "default", f"-n{namespace}", "--ignore-not-found"):
            break
    return {"runtimeClassName": "nvidia"} if kubectl("get", "runtimeclass", "nvidia", "--ignore-not-found") else {}


def _state(pod: dict[str, Any]) -> dict[str, str] | None:
    """None while it starts."""
    status = pod["status"]
    waits = [container["state"].get("waiting", {}) for container in status.get("containerStatuses", ())]
    if holds(pod, "Ready"):
        return {"address": status["podIP"]}
    if status["phase"] in ("Failed", "Succeeded"):
        return {"error": status.get("message") or "its container ended"}
    return next(({"error": wait.get("message", "")} for wait in waits if wait.get("reason") in _HOPELESS), None)


def _placement(node: str, waits: bool) -> dict[str, Any]:
    """Only a pod that goes through the scheduler waits for the node's GPUs. The kubelet would refuse another."""
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"affinity": {"nodeAffinity": required}} if waits else {"nodeName": node}


def start(
    namespace: str,
    is_temporary: bool,
    template: dict[str, Any],
    env: list[dict[str, str]],
    containers: dict[str, dict[str, Any]],
    wait_s: int,
) -> dict[str, Any]:
    """``containers`` has what differs on each node."""
    with suppress(KubectlError):  # What is left on a dead node cannot end, and is in nobody's way.
        _delete_pods(namespace)
    template |= _make_room(namespace) if is_temporary else {}
    nodes = {
        short(name): name for name in kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.name}").split()
    }
    _TOKEN.touch(0o600)
    _TOKEN.write_text(token := secrets.token_hex())
    (container,), run_id = template["containers"], secrets.token_hex(3)

    def pod(host: str) -> dict[str, Any]:
        own = container | containers[host]
        own["env"] = [*own["env"], *env, {"name": agent.TOKEN, "value": token}]
        metadata = {"name": f"benchmarks-{run_id}-{host}", "labels": {_NAME: "benchmarks", "run": run_id}}
        spec = {**template, **_placement(nodes.get(host, host), wait_s > 0), "hostname": host, "containers": [own]}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(map(pod, containers))})
    kubectl("create", f"-n{namespace}", "--filename=-", stdin=manifest, limit_s=60 + len(containers))
    begun = renewed = time.monotonic()
    for _ in polls(wait_s + _PULL_S, every=1):
        pods = {pod["spec"]["hostname"]: pod for pod in items("pods", f"-n{namespace}", f"-lrun={run_id}")}
        states = {host: _state(pod) for host, pod in pods.items()}
        queued = [host for host, pod in pods.items() if not pod["spec"].get("nodeName")]
        if time.monotonic() > begun + wait_s:
            states |= {host: {"error": "a job came first"} for host in queued}
        if all(states.values()):
            break
        ready = [state["address"] for state in states.values() if state and "address" in state]
        if ready and time.monotonic() > renewed + _RENEW_S:  # A pod that hears nothing ends.
            renewed = time.monotonic()
            run(dict.fromkeys(ready, ":"), _RENEW_S)
    if queued:
        kubectl("delete", "pods", f"-n{namespace}", *(pods[host]["metadata"]["name"] for host in queued))
    return {"hosts": {host: states.get(host) or {"error": f"not within {_PULL_S} s"} for host in containers}}


def condensed(output: str) -> str:
    """NCCL tells of every channel of every rank. Of lines that differ only in numbers, the first few are enough."""
    seen: Counter[str] = Counter()
    kept = []
    for line in output.splitlines(keepends=True):
        kind = re.sub(r"0x[0-9a-f]+|[0-9][0-9a-f]*", "", line.partition("NCCL INFO")[2])
        seen[kind] += 1
        starts_a_row = re.match(r" *[0-9]+ +[0-9]+ ", line)
        if not kind or starts_a_row or seen[kind] <= _OF_A_KIND:
            kept.append(line)
    return "".join(kept)


def run(commands: dict[str, str], limit_s: int, token_file: Path | None = None) -> dict[str, Any]:
    """All at once. The keys are pods' addresses, and the answer has them in the order in which they ended."""
    token, outputs = (token_file or _TOKEN).read_text(), {}

    def one(address: str) -> None:
        parts = []
        try:
            for part in agent.ask(address, token, commands[address], limit_s):
                parts.append(
                    part if isinstance(part, bytes) else f"\nAborted with status {part}\n".encode() * bool(part)
                )
        except OSError as error:
            parts.append(f"\nAborted: {error}\n".encode())
        outputs[address] = condensed(b"".join(parts).decode(errors="replace"))

    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(one, commands))
    return {"outputs": outputs}


def main(action: str, **arguments: Any) -> Any:
    actions: dict[str, Any] = {"busy": busy, "start": start, "run": run, "stop": stop}
    try:
        return actions[action](**arguments)
    except KubectlError as error:
        return {"error": str(error)}
