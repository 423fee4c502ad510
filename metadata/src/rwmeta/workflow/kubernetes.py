"""Runs tasks as Kubernetes Jobs, which Kueue admits. Their mounts are folders of the team's claim."""

import math
import os
import threading
import uuid
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from rwmeta.errors import Cancelled, Invalid, Preempted, TaskFailed
from rwmeta.fields import Params
from rwmeta.jobs import manifests
from rwmeta.jobs.manifests import Fields, literal
from rwmeta.workflow import outside
from rwmeta.workflow.early import StoppedEarly
from rwmeta.workflow.folders import FolderRunner, command_of, date, mounted, prepare, timed_out, variables, with_params
from rwmeta.workflow.probe import LIST_PACKAGES
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.runner import Environment, Job

if TYPE_CHECKING:
    from rwmeta.jobs.cluster import Cluster

_OWN = PurePosixPath("/rwmeta")
"""Where a pod has its job's folder."""
_SECRET = "rwmeta"
"""The Secret of the namespace that holds the tasks' secrets."""
_TASKS = "rwmeta-tasks"
"""The site's Service by which the pods of a task find each other."""
_INDEX = {"fieldRef": {"fieldPath": "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}


class KubernetesRunner(FolderRunner):
    """``team_folder`` is where this process sees the claim `team`. Tasks run under this process's uid."""

    def __init__(self, home: Path, team_folder: Path, cluster: "Cluster") -> None:
        super().__init__(home)
        self._team_folder, self._cluster = team_folder.resolve(), cluster
        self._environments: dict[str, Environment] = {}
        self._pulling = threading.Lock()
        self._unseen = uuid.uuid4().hex
        if not team_folder.is_dir():
            raise Invalid(f"RWMETA_TEAM_FOLDER names {team_folder}, which is no folder")
        self._in_claim(home)

    def _in_claim(self, folder: Path) -> str:
        if not folder.resolve().is_relative_to(self._team_folder):
            raise Invalid(f"pods cannot see {folder}: put RWMETA_HOME and RWMETA_CACHE within {self._team_folder}")
        return str(folder.resolve().relative_to(self._team_folder))

    def _manifest(self, name: str, recipe: Recipe, container: Fields, completions: int = 1, **pod: Any) -> Fields:
        if not os.getuid():
            raise Invalid("a team's pods cannot run as root, and tasks run as whoever submits them")
        pod["imagePullSecrets"] = [{"name": secret} for secret in recipe.pull_secrets]
        manifest = manifests.job(name, (os.getuid(), self._team_folder.stat().st_gid), container, **pod)
        manifest["spec"] |= {"completionMode": "Indexed", "completions": completions, "parallelism": completions}
        manifest["metadata"]["annotations"] = {"rwmeta/task": f"{recipe.workflow}/{recipe.name}"}
        if submitted := os.environ.get("RWMETA_SUBMITTED"):
            manifest["metadata"]["labels"] = {manifests.SUBMITTED: submitted}
        return manifest

    def input_name(self, mount_path: str) -> str:
        return ""

    def environment(self, recipe: Recipe, params: Params, code: Path | None) -> Environment:
        """The image, and the files of the shared file system that the command names."""
        with self._pulling:
            image = self._image(recipe)
        pins = {"its image": image.image}
        shared = {"/team": self._team_folder, "/datasets": Path(manifests.PLACES["datasets"])}
        for path in outside.named_paths(recipe, outside.tokens(recipe, params, {})):
            for place, here in ((place, here) for place, here in shared.items() if path.is_relative_to(place)):
                # What this process cannot see may have changed.
                found = outside.fingerprint(here / path.relative_to(place)) if here.is_dir() else self._unseen
                pins |= {f"the file {path}": found} if found else {}
        return replace(image, pins=pins)

    def _image(self, recipe: Recipe) -> Environment:
        """A node pulls the image, and says which digest its tag stands for now. So only nodes need the registry."""
        image = recipe.image or os.environ.get("RWMETA_IMAGE")
        if not image:
            raise Invalid(f"task {recipe.name} names no image, and RWMETA_IMAGE is not set")
        if image not in self._environments:
            name = f"rwmeta-image-{uuid.uuid4().hex[:12]}"
            container = {"image": image, "imagePullPolicy": "Always", "command": ["python3", "-c", LIST_PACKAGES]}
            manifest = self._manifest(name, recipe, container)
            manifest["spec"]["ttlSecondsAfterFinished"] = 600  # For a client that is killed.
            self._cluster.create(manifest)
            listed: list[str] = []
            ended = self._cluster.wait(name, listed.append)
            self._cluster.delete(name)
            if "@" not in ended.image_id:
                raise TaskFailed(f"task {recipe.name}: cannot pull {image}: {ended.failure}")
            digest = image.partition("@")[2] or ended.image_id.partition("@")[2]
            packages = [] if ended.failure else sorted(set(listed))  # It may have no Python.
            self._environments[image] = Environment(f"{image.partition('@')[0]}@{digest}", packages)
        return self._environments[image]

    def _task(self, name: str, job: Job, folder: Path) -> Fields:
        recipe = job.recipe
        if taken := [path for path in (*job.inputs, *(o.mount_path for o in recipe.outputs)) if _is_ours(path)]:
            raise Invalid(f"task {recipe.name}: the mount path {taken[0]} lies in {_OWN}, which is rwmeta's")

        def mount(source: Path, path: PurePosixPath | str, read_only: bool = False) -> Fields:
            place = str(_OWN / "work" / recipe.workdir / path)
            return {"name": "team", "mountPath": place, "subPath": self._in_claim(source), "readOnly": read_only}

        mounts = [mount(folder, _OWN), *(mount(source, path, read_only=True) for path, source in job.inputs.items())]
        mounts += [mount(mounted(folder, recipe, output.mount_path), output.mount_path) for output in recipe.outputs]
        mounts.append(mount(self.kept(job.key).folder, _OWN / "kept"))
        tops = {PurePosixPath(entry["mountPath"]).parts[1] for entry in mounts}
        mounts += manifests.mounts("memory", "site-ca", *(name for name in ("team", "datasets") if name not in tops))
        values = {"HOME": "/tmp", "MASTER_ADDR": f"{name}-0.{_TASKS}", "MASTER_PORT": "29500"}
        # torchrun takes a variable PET_NAME for its option --name.
        values |= {f"PET_{key}": values[key] for key in ("MASTER_ADDR", "MASTER_PORT")}
        values |= {"PET_NNODES": str(recipe.completions), "PET_NPROC_PER_NODE": str(recipe.gpus or 1)}
        values |= {"PYTHONUNBUFFERED": "1"} | {
            key: with_params(value, recipe, job.params) for key, value in recipe.env.items()
        }
        env = manifests.variables(values | variables(job, _OWN / "kept"))
        env += [{"name": key, "valueFrom": {"secretKeyRef": {"name": _SECRET, "key": key}}} for key in recipe.secrets]
        env += [{"name": key, "valueFrom": _INDEX} for key in ("JOB_COMPLETION_INDEX", "PET_NODE_RANK")]
        env.append({"name": "RWMETA_METRICS", "value": f"{_OWN}/done-$(JOB_COMPLETION_INDEX).json"})
        container: Fields = {
            "image": self._image(recipe).image,
            "command": list(map(literal, command_of(recipe, job.params))),
            "workingDir": str(_OWN / "work" / recipe.workdir),
            "env": env,
            "envFrom": [*manifests.SITE, manifests.TOKENS],
            "volumeMounts": mounts,
        }
        container = manifests.with_gpus(recipe.gpus, container)
        if recipe.gpus and (rdma := os.environ.get("RWMETA_RDMA")):
            container["resources"]["limits"][rdma] = "1"
        if recipe.cpus:
            container.setdefault("resources", {})["requests"] = {"cpu": f"{math.ceil(recipe.cpus * 1000)}m"}
        for bound in ("requests", "limits") if recipe.memory else ():
            container.setdefault("resources", {}).setdefault(bound, {})["memory"] = str(recipe.memory)
        manifest = self._manifest(name, recipe, container, recipe.completions, subdomain=_TASKS)
        manifest["spec"]["podFailurePolicy"] = manifests.on_disruption("FailJob")
        if recipe.timeout:  # Kubernetes does not count the time for which Kueue holds a Job back.
            manifest["spec"]["activeDeadlineSeconds"] = math.ceil(recipe.timeout)
        near = {"kueue.x-k8s.io/podset-preferred-topology": label} if (label := os.environ.get("RWMETA_NEAR")) else {}
        manifest["spec"]["template"]["metadata"] = {"labels": {"app.kubernetes.io/name": _TASKS}, "annotations": near}
        return manifest

    def _execute(self, job: Job, folder: Path, marks: list[Path]) -> None:
        """The Job's name follows from its folder, so the next client finds the one that a killed client left."""
        name = f"rwmeta-{uuid.uuid5(uuid.NAMESPACE_URL, self._in_claim(folder)).hex}"
        secrets = self._cluster.secret(_SECRET) if job.recipe.secrets else {}
        if missing := [key for key in job.recipe.secrets if not secrets.get(key)]:
            how = f"kubectl create secret generic {_SECRET} --from-env-file=FILE"
            raise Invalid(f"task {job.recipe.name} needs {missing[0]} in the Secret {_SECRET} of your namespace: {how}")
        job.watch.hide(secrets[key] for key in job.recipe.secrets)
        if not (folder.exists() and self._cluster.has(name)):
            self._cluster.delete(name)
            prepare(job, folder)
            (folder / "kept").mkdir()  # The container runtime would make this mount point as root.
            self._cluster.create(self._task(name, job, folder))
        try:
            ended = self._cluster.wait(name, job.watch.output, job.watch)
        except (Cancelled, StoppedEarly, TaskFailed):  # After any other error, the next run takes the Job up.
            self._cluster.delete(name)
            raise
        if not (ended.failure or ended.cut_short):
            _relink(job, folder)
            date(folder / "node", "\n".join(ended.nodes), ended.started.timestamp() if ended.started else None)
            for mark in marks:
                date(mark, "", ended.finished.timestamp() if ended.finished else None)
        self._cluster.delete(name)
        if ended.reason == "PodFailurePolicy" or ended.cut_short:
            raise Preempted(f"a pod of task {job.recipe.name} was evicted")
        if ended.reason == "DeadlineExceeded":
            raise timed_out(job.recipe, folder)
        if ended.failure:
            raise TaskFailed(f"task {job.recipe.name} failed: {ended.failure}. Its files are in {folder}")


def _relink(job: Job, folder: Path) -> None:
    """Point the links that a pod made at the places where this process sees its mounts."""
    recipe = job.recipe
    written = {
        _OWN / "work" / recipe.workdir / out.mount_path: mounted(folder, recipe, out.mount_path)
        for out in recipe.outputs
    }
    written[_OWN / "work"] = folder / "work"
    places = {_OWN / "work" / recipe.workdir / path: source for path, source in job.inputs.items()} | written
    for in_pod, here in written.items():
        for link in (Path(parent, name) for parent, folders, names in os.walk(here) for name in (*folders, *names)):
            if link.is_symlink():
                target = PurePosixPath(os.path.normpath(in_pod / link.parent.relative_to(here) / link.readlink()))
                if place := next(filter(target.is_relative_to, places), None):
                    link.unlink()
                    link.symlink_to(places[place] / target.relative_to(place))


def _is_ours(mount_path: str) -> bool:
    return PurePosixPath(mount_path).is_relative_to(_OWN)
