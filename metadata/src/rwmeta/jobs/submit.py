"""A submitted workflow: a small Job that runs its tasks, so that the laptop can be closed."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from typing import Any

from rwmeta.client.core import Client
from rwmeta.errors import Invalid, NotFound, RwmetaError
from rwmeta.jobs import manifests
from rwmeta.jobs.cluster import Cluster
from rwmeta.jobs.manifests import Fields
from rwmeta.login import Login
from rwmeta.workflow.recipe import Recipe
from rwmeta.workflow.record import add_run

_KEPT_S = 7 * 86400
_MOST_BYTES = 1_000_000  # Of a config map.


def _manifest(cluster: Cluster, login: Login, name: str, command: list[str], *mounts: Fields, **pod: Any) -> Fields:
    """A Job that runs rwmeta as the user, with their home in the team's folder."""
    uid = login.credentials.uid
    values = {"RWMETA_TEAM_FOLDER": "/team", "RWMETA_HOME": f"/team/.rwmeta/{uid}", "RWMETA_SUBMITTED": name}
    container = {
        "image": cluster.site()["RWMETA_RUNNER_IMAGE"],
        "command": ["rwmeta", *command],
        "env": manifests.variables(values | {"PYTHONUNBUFFERED": "1"}),
        "envFrom": [*manifests.SITE, manifests.TOKENS],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}},
        "volumeMounts": [*manifests.mounts("team", "datasets", "site-ca"), *mounts],
    }
    return manifests.job(name, (uid, login.membership.gid), container, terminationGracePeriodSeconds=1, **pod)


def drop_erased(cluster: Cluster, login: Login, say: Callable[[str], object]) -> str | None:
    """Drop erased files from the team's caches on the cluster. Return the failure, if there is one."""
    name = f"drop-erased-{secrets.token_hex(3)}"
    manifest = _manifest(cluster, login, name, ["volumes", "drop-erased"])
    manifest["spec"]["ttlSecondsAfterFinished"] = 600
    cluster.create(manifest)
    return cluster.wait(name, say).failure


def submit(
    cluster: Cluster, login: Login, client: Client, recipes: Sequence[Recipe], parallel: int | None
) -> tuple[str, int]:
    """Return the job's name, and the id of its run."""
    prepared = json.dumps([recipe.stored() for recipe in recipes])
    if len(prepared) > _MOST_BYTES:
        raise Invalid(f"the tasks take {len(prepared):,} bytes, and a submitted workflow's at most {_MOST_BYTES:,}")
    words = re.findall("[a-z0-9]+", recipes[0].workflow.lower()[:40])
    name = "-".join([*words, secrets.token_hex(3)])
    run = add_run(client, recipes, job=name)
    manifest = _manifest(
        cluster,
        login,
        name,
        [
            "workflows",
            "run-prepared",
            "/prepared/tasks.json",
            f"--run={run}",
            *[f"--parallel={parallel}"] * bool(parallel),
        ],
        {"name": "prepared", "mountPath": "/prepared"},
        serviceAccountName="workflows",
        automountServiceAccountToken=True,
        volumes=[{"name": "prepared", "configMap": {"name": name}}],
    )
    # When its node is drained or lost it starts again, and takes up the tasks that run.
    manifest["spec"] |= {"ttlSecondsAfterFinished": _KEPT_S, "podFailurePolicy": manifests.on_disruption("Ignore")}
    try:
        cluster.create(manifest, files={"tasks.json": prepared})
    except RwmetaError:
        client.cancel(run)
        raise
    return name, run


def require(cluster: Cluster, name: str) -> None:
    known = [job.metadata.name for job in cluster.jobs(f"!{manifests.SUBMITTED}")]
    if name not in known:
        raise NotFound(f"you have no job {name!r}. Your newest: {', '.join(known[-5:]) or 'none'}")


def cancel(cluster: Cluster, name: str) -> None:
    """Its tasks go last, since it could make another until it has ended. So a second try must find them too."""
    selector = f"{manifests.SUBMITTED}={name}"
    if not (re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?", name) and cluster.jobs(selector)):
        require(cluster, name)
    cluster.delete(name)
    for task in cluster.jobs(selector):
        cluster.delete(task.metadata.name)
