"""Kubernetes Jobs in the namespace of a login, of the kubeconfig, or of the pod that this runs in."""

import base64
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import urllib3
from kubernetes import client, config

from rwmeta.errors import Denied, Invalid, RwmetaError
from rwmeta.jobs.logs import Lines
from rwmeta.login import Login
from rwmeta.workflow.runner import Watch

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")
# The kubelet gives the API one second for a secret or a config map, says this, and tries again.
_SLOW_API = re.compile(r"failed to sync \S+ cache")
_ENDING = {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"}
_WAIT = {"_request_timeout": (10, 120)}


@dataclass(frozen=True)
class Ended:
    failure: str | None
    nodes: list[str]
    image_id: str
    """Empty if the image could not be pulled."""
    started: datetime | None
    finished: datetime | None
    reason: str | None = None
    """That of the Job's condition Failed."""
    cut_short: bool = False
    """The Job is complete, but a pod was evicted or deleted. One that exits 0 on SIGTERM counts as succeeded."""


@contextmanager
def asking(*tolerated: int) -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        if error.status == 401:
            raise Denied(
                "Kubernetes refuses your login, which has expired or was revoked. Ask for a new file."
            ) from None
        if error.status not in tolerated:
            cause = error.body or error.reason
            with suppress(ValueError, KeyError, TypeError):
                cause = json.loads(cause)["message"]
            raise RwmetaError(f"Kubernetes answered {error.status}: {cause}") from None
    except urllib3.exceptions.HTTPError as error:
        raise RwmetaError(f"cannot reach Kubernetes: {error}. What runs there goes on: run this again.") from None


def conditions(item: Any) -> dict[str, str]:
    """Those that hold, with their messages."""
    return {entry.type: entry.message for entry in item.status.conditions or () if entry.status == "True"}


def is_hopeless(waiting: Any) -> bool:
    """Whether a container waits for something that will not come by itself."""
    return bool(waiting) and waiting.reason in HOPELESS and not _SLOW_API.search(waiting.message or "")


def _ran_to_its_end(pod: Any) -> bool:
    disturbed = pod.metadata.deletion_timestamp or "DisruptionTarget" in conditions(pod)
    return pod.status.phase == "Succeeded" and not disturbed


class Cluster:
    def __init__(self, login: Login | None = None) -> None:
        self.settings = client.Configuration()
        try:
            if not login and _OWN_NAMESPACE.exists() and "KUBECONFIG" not in os.environ:
                config.load_incluster_config(self.settings)
                self.namespace = _OWN_NAMESPACE.read_text()
            else:
                file, name = (str(login.kubeconfig), login.membership.context) if login else (None, None)
                config.load_kube_config(file, name, self.settings, persist_config=False)
                contexts, current = config.list_kube_config_contexts(file)
                (context,) = (entry["context"] for entry in contexts if entry["name"] == (name or current["name"]))
                self.namespace = context.get("namespace", "default")
        except config.ConfigException as error:
            raise Invalid(f"there is no way into Kubernetes: {error}") from None
        api = client.ApiClient(self.settings)
        self._batch, self._core, self._custom = (
            client.BatchV1Api(api),
            client.CoreV1Api(api),
            client.CustomObjectsApi(api),
        )

    def job(self, name: str) -> Any:
        with asking(404):
            return self._batch.read_namespaced_job(name, self.namespace, **_WAIT)
        return None

    def has(self, name: str) -> bool:
        return self.job(name) is not None

    def jobs(self, selector: str = "") -> list[Any]:
        with asking():
            found = self._batch.list_namespaced_job(self.namespace, label_selector=selector, **_WAIT).items
        return sorted(found, key=lambda job: job.metadata.creation_timestamp)

    def pods(self, job: Any) -> list[Any]:
        with asking():
            selector = f"batch.kubernetes.io/controller-uid={job.metadata.uid}"
            found = self._core.list_namespaced_pod(self.namespace, label_selector=selector, **_WAIT).items
        return sorted(found, key=lambda pod: (pod.metadata.creation_timestamp, pod.metadata.name))

    def warnings(self, item: Any) -> list[str]:
        """The newest first."""
        with asking():
            selector = f"involvedObject.uid={item.metadata.uid},type=Warning"
            events = self._core.list_namespaced_event(self.namespace, field_selector=selector, **_WAIT).items
        return [event.message for event in sorted(events, key=lambda e: e.metadata.creation_timestamp, reverse=True)]

    def workloads(self, job: Any) -> list[dict[str, Any]]:
        """What Kueue has made of a Job."""
        with asking():
            where = ("kueue.x-k8s.io", "v1beta2", self.namespace, "workloads")
            selector = f"kueue.x-k8s.io/job-uid={job.metadata.uid}"
            return list(self._custom.list_namespaced_custom_object(*where, label_selector=selector, **_WAIT)["items"])

    def queue(self) -> dict[str, Any]:
        """The ClusterQueue of this namespace."""
        with asking():
            kueue = ("kueue.x-k8s.io", "v1beta2")
            local = self._custom.get_namespaced_custom_object(*kueue, self.namespace, "localqueues", "default", **_WAIT)
            name = local["spec"]["clusterQueue"]
            return dict(self._custom.get_cluster_custom_object(*kueue, "clusterqueues", name, **_WAIT))

    def site(self) -> dict[str, str]:
        """The variables that the site gives every job."""
        with asking():
            return dict(self._core.read_namespaced_config_map("site", self.namespace, **_WAIT).data)

    def secret(self, name: str) -> dict[str, str]:
        with asking(404):
            data = self._core.read_namespaced_secret(name, self.namespace, **_WAIT).data or {}
            return {key: base64.b64decode(value).decode(errors="replace") for key, value in data.items()}
        return {}

    def create(self, manifest: dict[str, Any], files: dict[str, str] | None = None) -> None:
        """``files`` become a config map of the Job's name, which goes when the Job does."""
        with asking():
            made = self._batch.create_namespaced_job(self.namespace, manifest, **_WAIT).metadata
            if files:
                owner = {"apiVersion": "batch/v1", "kind": "Job", "name": made.name, "uid": made.uid}
                metadata = {"name": made.name, "ownerReferences": [owner]}
                self._core.create_namespaced_config_map(self.namespace, {"metadata": metadata, "data": files}, **_WAIT)

    def delete(self, name: str) -> None:
        """Return when its pods are gone too, so that none writes into the folder of a second try."""
        with asking(404):
            self._batch.delete_namespaced_job(name, self.namespace, propagation_policy="Foreground", **_WAIT)
        while self.has(name):
            time.sleep(0.25)

    def log(self, pod: Any, seconds: int | None) -> str | None:
        """Its last seconds, or all, with each line's time. None if it has not started, or it or its node is gone."""
        with asking(400, 404, 500):
            options = {"timestamps": True, "since_seconds": seconds, "_preload_content": False, **_WAIT}
            options["container"] = pod.spec.containers[0].name
            reply = self._core.read_namespaced_pod_log(pod.metadata.name, self.namespace, **options)
            text: str = reply.data.decode(errors="replace")
            return text if reply.status == 200 else None
        return None

    def wait(self, name: str, say: Callable[[str], object], watch: Watch | None = None) -> Ended:
        """For as long as the job waits for its quota, or runs. ``say`` gets its output, line by line."""
        pause, lines, last = 0.25, Lines(self.log), set[str]()
        while job := self.job(name):
            # A run may have hundreds of Jobs in the queue. Those have no pods to ask for.
            queued = job.spec.suspend and not last
            pods, holds = [] if queued else self.pods(job), conditions(job)
            started = {pod.metadata.uid: pod.spec.node_name for pod in pods if pod.status.phase != "Pending"}
            # A pod that fails ends the Job. So if all that ran last are gone and it goes on, Kueue has stopped it.
            if watch and last and not last & started.keys() and not holds.keys() & _ENDING:
                watch.requeued()
            if watch:
                watch.running(filter(None, started.values()))
            last = set(started)
            for line in lines.new(job, pods):
                say(line)
            containers = [status for pod in pods for status in pod.status.container_statuses or ()]
            causes = [c.state.waiting.message for c in containers if is_hopeless(c.state.waiting)]
            if causes or holds.keys() & {"Complete", "Failed"}:
                ends = [c.state.terminated for c in containers if c.state.terminated]
                causes += [f"it ended with status {e.exit_code} ({e.message or e.reason})" for e in ends if e.exit_code]
                return Ended(
                    failure=None if "Complete" in holds else [*causes, holds.get("Failed")][0],
                    nodes=sorted({pod.spec.node_name for pod in pods if pod.status.phase == "Succeeded"}),
                    image_id=next((container.image_id for container in containers if container.image_id), ""),
                    started=job.status.start_time,
                    finished=job.status.completion_time,
                    reason=next(
                        (entry.reason for entry in job.status.conditions or () if entry.type == "Failed"), None
                    ),
                    cut_short="Complete" in holds and sum(map(_ran_to_its_end, pods)) < job.spec.parallelism,
                )
            if watch:
                watch.check()
            time.sleep(pause)
            pause = min(pause * 1.1, 5 if queued else 2 + len(pods) / 8)
        return Ended("its Job was deleted", [], "", None, None)
