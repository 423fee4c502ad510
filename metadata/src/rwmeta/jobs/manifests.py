"""What all our Jobs share: an owner, the restricted level of pod security, and the site's settings."""

from typing import Any

Fields = dict[str, Any]
SUBMITTED = "rwmeta/submitted"
"""The label of a task's Job, with the name of the submitted one that made it."""
SITE = [{"configMapRef": {"name": "site", "optional": True}}, {"secretRef": {"name": "s3", "optional": True}}]
TOKENS = {"secretRef": {"name": "tokens", "optional": True}}
VOLUMES: dict[str, Fields] = {
    "team": {"persistentVolumeClaim": {"claimName": "team"}},
    "home": {"persistentVolumeClaim": {"claimName": "home"}},
    "datasets": {"persistentVolumeClaim": {"claimName": "datasets", "readOnly": True}},
    "memory": {"emptyDir": {"medium": "Memory"}},
    "site-ca": {"configMap": {"name": "site-ca", "optional": True}},
}
PLACES = {"team": "/team", "home": "/home/user", "datasets": "/datasets", "memory": "/dev/shm", "site-ca": "/etc/site"}


def literal(word: str) -> str:
    """Kubernetes would put a variable in the place of $(NAME)."""
    return word.replace("$", "$$")


def variables(values: dict[str, str]) -> list[Fields]:
    return [{"name": name, "value": literal(value)} for name, value in values.items()]


def mounts(*volumes: str) -> list[Fields]:
    return [{"name": name, "mountPath": PLACES[name]} for name in volumes]


def with_gpus(count: int, container: Fields) -> Fields:
    if count:
        return container | {"resources": {"limits": {"nvidia.com/gpu": str(count)}}}
    # NVIDIA's images ask for every GPU of the node.
    return container | {"env": [*container.get("env", ()), *variables({"NVIDIA_VISIBLE_DEVICES": "void"})]}


def on_disruption(action: str) -> Fields:
    """Return a podFailurePolicy for a pod whose node is drained or lost, or that the scheduler preempts."""
    return {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}


def job(name: str, ids: tuple[int, int], container: Fields, **pod: Any) -> Fields:
    """It has those of VOLUMES that its container mounts, and a pod that fails is not started again."""
    security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    owner = {"runAsUser": ids[0], "runAsGroup": ids[1], "runAsNonRoot": True}
    used = {mount["name"] for mount in container.get("volumeMounts", ())}
    spec = {
        "containers": [{"name": "task", "securityContext": security, **container}],
        "securityContext": {**owner, "seccompProfile": {"type": "RuntimeDefault"}},
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        **pod,
        "volumes": [*({"name": key, **VOLUMES[key]} for key in VOLUMES if key in used), *pod.get("volumes", ())],
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"backoffLimit": 0, "template": {"spec": spec}},
    }
