"""The rules of workflows with Kubernetes Jobs. The API is a stand-in, and each test plays the pod."""

import os
from pathlib import Path

import pytest

from helpers import Bench, commit, fetched, folder, put, until
from rwmeta import Cancelled, Client, Invalid, TaskFailed
from rwmeta.jobs import cluster


class Jobs:
    digest = "a" * 64

    def __init__(self):
        self.container, self.pod, self.secrets, self.endings = {}, lambda mounts: None, {}, []

    def secret(self, name):
        return self.secrets

    def create(self, manifest):
        self.spec = manifest["spec"]
        self.container = manifest["spec"]["template"]["spec"]["containers"][0]

    def has(self, name):
        return False

    def delete(self, name):
        self.container = {}

    def wait(self, name, say, watch=None):
        self.watch = watch
        if mounts := self.container.get("volumeMounts"):
            self.pod({mount["mountPath"]: Path("team", mount["subPath"]) for mount in mounts if "subPath" in mount})
            if self.endings:
                watch.running(["gpu09"])
                reason = self.endings.pop(0)
                return cluster.Ended(reason and "it failed", [], "", None, None, reason, cut_short=not reason)
        return cluster.Ended(None, ["gpu01"], f"image@sha256:{self.digest}", None, None)


@pytest.fixture
def jobs(monkeypatch):
    made = Jobs()
    monkeypatch.setattr(cluster, "Cluster", lambda: made)
    monkeypatch.setattr(os, "getuid", lambda: 2003)
    monkeypatch.setenv("RWMETA_TEAM_FOLDER", str(folder({}, "team")))
    monkeypatch.setenv("RWMETA_IMAGE", "image:1")
    return made


@pytest.fixture
def bench(laptop, jobs):
    with Client(laptop.service.url, laptop.tokens["red"], home="team/.rwmeta/2003") as client:
        put(client, "data", "one")
        yield Bench(client)


def test_links_that_a_pod_made_by_its_own_paths_are_stored_as_their_files(bench, jobs):
    def pod(mounts):
        folder({"step": "weights"}, mounts["/out"])
        for name, target in {"last": "/out/step", "near": "step", "in": "/data/file", "all": "../data"}.items():
            (mounts["/out"] / name).symlink_to(target)

    jobs.pod = pod
    bench.run(bench.task("t", "train /out", ["data"]))
    weights = dict.fromkeys(("step", "last", "near"), b"weights")
    assert fetched(bench.client, "t") == weights | {"in": b"one", "all/file": b"one"}


def test_an_empty_output_fails_the_task(bench):
    with pytest.raises(TaskFailed, match="wrote no file"):
        bench.run(bench.task("t", "train /out"))


def test_the_image_as_it_is_now_and_a_named_file_of_the_team_count(bench, jobs):
    folder({"calibration": "1"}, "team")
    task = bench.task("t", "train --from=/team/calibration")
    assert [bench.run(task)[0].reused for _ in range(2)] == [False, True]
    folder({"calibration": "2"}, "team")
    assert bench.run(task)[0].reason == "the file /team/calibration changed since build 1"
    jobs.digest = "b" * 64
    assert bench.run(task)[0].reason == "its image changed since build 2"


def test_a_pod_works_in_the_workflows_folder_beside_its_sibling(bench, jobs):
    def pod(mounts):
        assert jobs.container["workingDir"] == "/rwmeta/work/pipe"
        folder({"f": (mounts["/rwmeta"] / "work/lib/rate").read_text()}, mounts["/rwmeta/work/pipe/out"])

    commit(root := folder({"lib/rate": "7", "pipe/main": ""}))
    jobs.pod, bench.code = pod, root / "pipe"
    bench.run(bench.task("t", "true", code=["../lib"], outputs=[{"name": "t", "mount_path": "out"}]))
    assert fetched(bench.client, "t") == {"f": b"7"}


def test_a_job_gets_its_resources_and_a_reference_to_each_secret(bench, jobs):
    task = bench.task("t", "true", gpus=2, cpus=1.5, memory="2Gi", timeout="1h30m", secrets=["HF"])
    with pytest.raises(Invalid, match="needs HF in the Secret rwmeta"):
        bench.run(task)

    def pod(mounts):
        memory = {"memory": str(2 << 30)}
        wanted = {"limits": {"nvidia.com/gpu": "2"} | memory, "requests": {"cpu": "1500m"} | memory}
        assert (jobs.container["resources"], jobs.spec["activeDeadlineSeconds"]) == (wanted, 5400)
        assert {"name": "HF", "valueFrom": {"secretKeyRef": {"name": "rwmeta", "key": "HF"}}} in jobs.container["env"]
        assert "hunter2" not in str(jobs.spec)
        jobs.watch.output("it is hunter2")

    jobs.pod, jobs.secrets = pod, {"HF": "hunter2"}
    bench.run(task)
    assert bench.output() == "it is ***\n"


@pytest.mark.parametrize("reason", ["PodFailurePolicy", None])
def test_an_evicted_job_starts_again_with_its_checkpoint_and_a_late_one_fails(bench, jobs, reason):
    found = []

    def pod(mounts):
        assert {"name": "RWMETA_CHECKPOINTS", "value": "/rwmeta/kept/checkpoints"} in jobs.container["env"]
        found.append((step := mounts["/rwmeta/kept"] / "checkpoints/step").exists())
        step.touch()

    jobs.pod, jobs.endings = pod, [reason]
    assert bench.run(bench.task("t", "true"))[0].build.nodes == ["gpu01", "gpu09"]
    assert (found, bench.states()) == ([False, True], ["preempted", "succeeded"])
    jobs.endings = ["DeadlineExceeded"]
    with pytest.raises(TaskFailed, match="past its timeout of 60 s"):
        bench.run(bench.task("late", "true", timeout="1m"))


def test_a_cancelled_run_deletes_its_job(bench, jobs):
    def pod(mounts):
        bench.client.cancel(bench.record().id)
        until(jobs.watch.check)

    jobs.pod = pod
    with pytest.raises(Cancelled):
        bench.run(bench.task("t", "true"))
    assert (jobs.container, bench.record().state) == ({}, "cancelled")
