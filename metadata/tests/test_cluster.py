"""Waiting for a Job, on stand-ins for the API's answers."""

from types import SimpleNamespace as Item

import pytest

from rwmeta.jobs.cluster import Cluster


class StumblesOnce(Cluster):
    """Its pod waits at the first look, and has ended well at the second."""

    def __init__(self, reason, message):
        self.waits = [Item(reason=reason, message=message)]

    def job(self, name):
        holds = [] if self.waits else [Item(type="Complete", status="True", message="")]
        return Item(
            spec=Item(parallelism=1, suspend=False),
            status=Item(conditions=holds, start_time=None, completion_time=None),
        )

    def pods(self, job):
        waiting = self.waits.pop() if self.waits else None
        container = Item(state=Item(waiting=waiting, terminated=None), image_id="")
        status = Item(phase="Pending" if waiting else "Succeeded", container_statuses=[container], conditions=[])
        metadata = Item(uid="u", name="p", annotations={}, deletion_timestamp=None)
        return [Item(metadata=metadata, spec=Item(node_name="gpu01"), status=status)]

    def log(self, pod, seconds):
        return None


@pytest.mark.parametrize("kind", ["secret", "configmap"])
def test_a_task_outlasts_an_api_that_was_slow_for_its_kubelet(kind):
    message = f"failed to sync {kind} cache: timed out waiting for the condition"
    ended = StumblesOnce("CreateContainerConfigError", message).wait("job", print)
    assert (ended.failure, ended.nodes) == (None, ["gpu01"])


@pytest.mark.parametrize(
    ("reason", "message"),
    [("CreateContainerConfigError", 'secret "tokens" not found'), ("ImagePullBackOff", "Back-off pulling image")],
)
def test_a_task_that_cannot_start_fails_at_once(reason, message):
    assert StumblesOnce(reason, message).wait("job", print).failure == message


@pytest.mark.parametrize("how", ["undisturbed", "evicted", "deleted", "gone"])
def test_a_pod_that_exits_0_when_it_is_told_to_stop_has_not_done_its_work(how):
    cluster = StumblesOnce("", "")
    cluster.waits.clear()
    (pod,) = cluster.pods(None)
    pod.status.conditions = [Item(type="DisruptionTarget", status=str(how == "evicted"), message="")]
    pod.metadata.deletion_timestamp = how == "deleted"
    cluster.pods = lambda _: [] if how == "gone" else [pod]
    assert cluster.wait("job", print).cut_short == (how != "undisturbed")


class Suspended(StumblesOnce):
    """It waits in the queue, runs, is stopped by Kueue, and then runs to its end on another node."""

    def __init__(self):
        self.looks = iter([(True, None), (False, "a"), (True, "a"), (True, None), (False, "b"), (False, "done")])

    def job(self, name):
        suspend, self.pod = next(self.looks)
        holds = [Item(type="Complete", status="True", message="")] * (self.pod == "done")
        status = Item(conditions=holds, start_time=None, completion_time=None)
        return Item(spec=Item(parallelism=1, suspend=suspend), status=status)

    def pods(self, job):
        uid, phase = ("b", "Succeeded") if self.pod == "done" else (self.pod, "Running")
        metadata = Item(uid=uid, name=uid, annotations={}, deletion_timestamp=None)
        status = Item(phase=phase, container_statuses=[], conditions=[])
        return [Item(metadata=metadata, spec=Item(node_name=f"node-{uid}"), status=status)] if uid else []


def test_a_preemption_by_kueue_is_told_once_between_the_nodes(monkeypatch):
    monkeypatch.setattr("rwmeta.jobs.cluster.time", Item(sleep=lambda _: None))
    told = []
    watch = Item(running=told.extend, requeued=lambda: told.append("requeued"), check=lambda: None)
    assert Suspended().wait("job", print, watch).nodes == ["node-b"]
    assert told == ["node-a", "node-a", "requeued", "node-b", "node-b"]
