"""A shell or a notebook: a Job that holds GPUs for as long as it is used."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rwmeta.errors import RwmetaError
from rwmeta.jobs import manifests
from rwmeta.jobs.cluster import Cluster, conditions, is_hopeless
from rwmeta.jobs.logs import Lines
from rwmeta.jobs.status import state_of
from rwmeta.login import Login

SHELL, NOTEBOOK, NOTEBOOK_PORT = "shell", "notebook", 8888
# Other pods cannot reach it there. The API's port forwarding can.
_JUPYTER = ["python3", "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", f"--port={NOTEBOOK_PORT}"]
_LISTENS = ["python3", "-c", f"import socket; socket.create_connection(('127.0.0.1', {NOTEBOOK_PORT}))"]


@dataclass(frozen=True)
class Wish:
    name: str
    gpus: int
    image: str | None
    idle_minutes: float


def _manifest(cluster: Cluster, login: Login, wish: Wish) -> manifests.Fields:
    home, uid = manifests.PLACES["home"], login.credentials.uid
    values = {"HOME": home, "RWMETA_TEAM_FOLDER": "/team", "RWMETA_HOME": f"/team/.rwmeta/{uid}"}
    command = ["python3", "-c", Path(__file__).with_name("idle.py").read_text(), str(wish.idle_minutes * 60)]
    container: manifests.Fields = {}
    if wish.name == NOTEBOOK:
        # Jupyter refuses files of its own that others could read, as a shared file system's ACLs may allow.
        values |= {
            "JUPYTER_TOKEN": secrets.token_hex(24),
            "JUPYTER_RUNTIME_DIR": "/tmp/jupyter",
            "IPYTHONDIR": "/tmp/ipython",
        }
        command += _JUPYTER
        probe = {"exec": {"command": _LISTENS}, "periodSeconds": 2, "timeoutSeconds": 10, "failureThreshold": 150}
        container["startupProbe"] = probe
    container |= {
        "image": wish.image or cluster.site()["RWMETA_IMAGE"],
        "command": list(map(manifests.literal, command)),
        "workingDir": home,
        "env": manifests.variables(values),
        "envFrom": [*manifests.SITE, manifests.TOKENS],
        "volumeMounts": manifests.mounts(*manifests.PLACES),
    }
    manifest = manifests.job(
        wish.name,
        (uid, login.membership.gid),
        manifests.with_gpus(wish.gpus, container),
        serviceAccountName="workflows",
        automountServiceAccountToken=True,
    )
    manifest["spec"]["ttlSecondsAfterFinished"] = 86400
    return manifest


def open_session(cluster: Cluster, login: Login, wish: Wish, say: Callable[[str], object]) -> tuple[Any, bool]:
    """Return its pod once it is ready, and whether it is new. One that is there already is taken as it is."""
    job = cluster.job(wish.name)
    is_new = job is None or bool(conditions(job).keys() & {"Complete", "Failed"})
    if is_new:
        cluster.delete(wish.name)
        cluster.create(_manifest(cluster, login, wish))
    else:
        say(f"Joining your {wish.name}, with the GPUs and the image that it has.")
    said = ""
    while job := cluster.job(wish.name):
        (state, reason), pods = state_of(cluster, job), cluster.pods(job)
        if ready := [pod for pod in pods if "Ready" in conditions(pod) and not pod.metadata.deletion_timestamp]:
            return ready[0], is_new
        states = [status.state for pod in pods for status in pod.status.container_statuses or ()]
        if state in ("finished", "failed") or any(is_hopeless(s.waiting) for s in states):
            output = [s.terminated.message for s in states if s.terminated and s.terminated.message]
            output += list(Lines(cluster.log).new(job, pods))[-5:]
            cluster.delete(wish.name)
            raise RwmetaError("\n".join([f"the {wish.name} did not start:", *(output or [reason])]))
        if state != "running" and said != (said := f"{state}: {reason}"):
            say(said)
        time.sleep(1)
    raise RwmetaError(f"the {wish.name} was cancelled")


def notebook_token(pod: Any) -> str:
    return str(next(variable.value for variable in pod.spec.containers[0].env if variable.name == "JUPYTER_TOKEN"))
