"""The scheduler and the launcher, with the nodes' answers given."""

import pytest
from sites import ROOT

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.launcher.pods import Pods
from rackwright.adapters.scheduler import scheduler_of
from rackwright.base.errors import RackwrightError
from rackwright.plan import make_plan
from rackwright.site import load_site

DOWN = {"error": "connection refused"}


class Answers:
    def __init__(self, **by_host):
        self.by_host, self.asked = by_host, []

    def probe(self, host, name, limit_s, /, **arguments):
        self.asked.append((host, arguments))
        return self.by_host.get(host, DOWN)


def shipped(name):
    return make_plan(load_site(ROOT / "inventory" / name))


def test_a_job_is_seen_though_the_first_control_plane_fails():
    remote = Answers(mgmt02={"hosts": {"gpu01": "vision/train-0"}})
    assert scheduler_of(shipped("lab"), remote).busy() == {"gpu01": "the pod vision/train-0"}
    assert [host for host, _ in remote.asked] == ["mgmt01", "mgmt02"]


def test_a_node_is_not_called_admitted_when_no_control_plane_answers():
    with pytest.raises(RackwrightError, match="connection refused"):
        scheduler_of(shipped("lab"), Answers()).admit(["gpu01"])


def test_a_site_without_a_scheduler_asks_no_node():
    remote = Answers()
    assert (scheduler_of(shipped("lab-machines"), remote).busy(), remote.asked) == ({}, [])


def test_a_pod_that_did_not_start_is_named_and_the_idle_ones_are_kept_alive():
    pods = {"gpu01": {"address": "a"}, "gpu02": {"error": "no image"}, "gpu03": {"address": "c"}}
    remote = Answers(mgmt01={"hosts": pods, "outputs": {"c": "", "a": "done"}})
    launcher = Pods(shipped("lab"), ControlPlanes(remote, ["mgmt01"]), lambda host: {})
    assert launcher.start(list(pods)) == {"gpu02": "no image"}
    assert launcher.run({"gpu01": "work"}) == {"gpu01": "done"}
    assert remote.asked[-1][1]["commands"] == {"a": "work", "c": ":"}
