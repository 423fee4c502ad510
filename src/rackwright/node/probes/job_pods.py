"""From a control plane: starts a pod that holds each node's GPUs, has the pods run commands, and removes them."""

import json
import re
import secrets
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

# These two are sent along.
from rackwright.base.waiting import polls
from rackwright.node.probes import agent
from rackwright.node.probes.kubernetes import KubectlError, holds, items, kubectl

_TOKEN = Path("/run/rackwright-benchmarks.token")
_NAME = "app.kubernetes.io/name"
_PULL_S = 1200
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
    return {"hosts": {node: f"{space}/{name}" for node, space, name, _ in rows if space != namespace}}


def stop(namespace: str) -> dict[str, Any]:
    _TOKEN.unlink(missing_ok=True)
    kubectl("delete", "pods", f"-n{namespace}", f"-l{_NAME}=benchmarks", "--timeout=30s", limit_s=120)
    return {}


def _state(pod: dict[str, Any]) -> dict[str, str] | None:
    """None while it starts."""
    status = pod["status"]
    waits = [container["state"].get("waiting", {}) for container in status.get("containerStatuses", ())]
    if holds(pod, "Ready"):
        return {"address": status["podIP"]}
    if status["phase"] in ("Failed", "Succeeded"):
        return {"error": status.get("message") or "its container ended"}
    return next(({"error": wait.get("message", "")} for wait in waits if wait.get("reason") in _HOPELESS), None)


def start(
    namespace: str, template: dict[str, Any], limits: dict[str, dict[str, int]], images: dict[str, str]
) -> dict[str, Any]:
    with suppress(KubectlError):  # What is left on a dead node cannot end, and is in nobody's way.
        stop(namespace)
    _TOKEN.touch(0o600)
    _TOKEN.write_text(token := secrets.token_hex())
    (container,), run = template["containers"], secrets.token_hex(3)
    container["env"].append({"name": agent.TOKEN, "value": token})

    def pod(host: str) -> dict[str, Any]:
        containers = [{**container, "image": images[host], "resources": {"limits": limits[host]}}]
        metadata = {"name": f"benchmarks-{run}-{host}", "labels": {_NAME: "benchmarks", "run": run}}
        spec = {**template, "nodeName": host, "hostname": host, "containers": containers}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(map(pod, limits))})
    kubectl("create", f"-n{namespace}", "--filename=-", stdin=manifest, limit_s=60 + len(limits))
    for _ in polls(_PULL_S, every=1):
        states = {pod["spec"]["nodeName"]: _state(pod) for pod in items("pods", f"-n{namespace}", f"-lrun={run}")}
        if all(states.values()):
            break
    return {"hosts": {host: states.get(host) or {"error": f"not within {_PULL_S} s"} for host in limits}}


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
