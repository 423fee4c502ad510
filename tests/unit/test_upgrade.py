import pytest
from ansible_collections.rackwright.cluster.plugins.modules import drain, preflight, upgrade_step
from sites import lab_copy

from rackwright.base.errors import UsageError
from rackwright.operations.upgrade import order
from rackwright.plan import make_plan
from rackwright.site import load_site

GPUS, PLANES = ["gpu01", "gpu02", "gpu03", "gpu04"], ["mgmt01", "mgmt02", "mgmt03"]
OPENSM = "rackwright-opensm@compute.service"


@pytest.fixture
def plan(tmp_path):
    return make_plan(load_site(lab_copy(tmp_path / "site", lambda site: None)))


def statuses(names=(*PLANES, *GPUS), **found):
    """Of each node: reboot, a unit, or what is unfinished."""
    result = {
        name: {"pending": [], "deferred": [], "unfinished": [], "kubernetes": {"running": "1.33.4", "next": ""}}
        for name in names
    }
    for name, what in found.items():
        if what.startswith("unfinished "):
            result[name]["unfinished"].append(what.split()[1])
        else:
            unit = None if what == "reboot" else what
            result[name]["pending"].append({"action": "restart" if unit else "reboot", "unit": unit})
    return result


def turns(ordered):
    return {name: node["turn"] for name, node in ordered["nodes"].items() if node["turn"] != "none"}


def test_nothing_pending_is_nothing_to_do(plan):
    ordered = order(plan, statuses())
    assert (turns(ordered), ordered["restarting"], ordered["drained"]) == ({}, [], [])


def test_deferred_packages_outlast_a_reboot_by_hand(plan):
    found = statuses()
    found["gpu02"]["deferred"].append("kernel")
    assert turns(order(plan, found)) == {"gpu02": "first"}


def test_one_worker_is_the_canary_and_servers_come_last(plan):
    ordered = order(plan, statuses(mgmt02="reboot", gpu02="reboot", gpu04="reboot"))
    assert turns(ordered) == {"gpu02": "first", "gpu04": "workers", "mgmt02": "servers"}
    peers = {(peer["host"], peer["service"]) for peer in ordered["nodes"]["mgmt02"]["quorum_peers"]}
    services = ("kubernetes", "scale", "minio.service", "minio-pool", "postgresql", "rackwright-etcd.service")
    both = {(host, service) for host in ("mgmt01", "mgmt03") for service in services}
    assert peers == both | {("mgmt01", OPENSM)}


def test_a_node_that_failed_comes_first_and_is_not_rebooted_again(plan):
    ordered = order(plan, statuses(gpu01="reboot", gpu03="unfinished reboot"))
    assert turns(ordered) == {"gpu03": "first", "gpu01": "workers"}
    assert not ordered["nodes"]["gpu03"]["reboot"]


def test_a_service_with_no_standby_stops_only_if_its_node_is_named(plan, tmp_path):
    assert len(turns(order(plan, statuses(), reboot=True))) == 7
    site = lab_copy(tmp_path / "one", lambda site: site["infiniband"].update(subnet_managers="mgmt01"))
    with pytest.raises(UsageError, match=r"manager of compute stops while mgmt01 reboots.*upgrade_outage=mgmt01"):
        order(make_plan(load_site(site)), statuses(), reboot=True)
    assert len(turns(order(make_plan(load_site(site)), statuses(), reboot=True, outage=["mgmt01"]))) == 7


@pytest.mark.parametrize(
    ("name", "mapped", "busy"),
    [("python", "nvidia-uvm", True), ("nv-hostengine", "nvidia-uvm", False), ("python", "null", False)],
)
def test_when_nvidia_smi_fails_a_node_is_busy_only_while_a_job_has_a_cuda_context(
    tmp_path, monkeypatch, name, mapped, busy
):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "7").mkdir()
    (tmp_path / "8").mkdir()  # It has just ended.
    (tmp_path / "7/comm").write_text(f"{name}\n")
    (tmp_path / "7/maps").write_text(f"205200000-205400000 rw-s 205200000 00:05 981        /dev/{mapped}\n")
    assert upgrade_step.is_busy(tmp_path) is busy


def test_naming_a_node_does_not_waive_a_quorum(tmp_path):
    site = lab_copy(
        tmp_path / "site", lambda site: site.setdefault("nodes", {}).update(mgmt03={"state": "maintenance"})
    )
    with pytest.raises(UsageError, match="Kubernetes cannot do without mgmt01 while mgmt03 is out of service"):
        order(make_plan(load_site(site)), statuses(["mgmt01"]), reboot=True, outage=["mgmt01"])


def test_only_a_subnet_managers_restart_drains_the_cluster(plan):
    assert order(plan, statuses(PLANES, mgmt01="minio.service"))["drained"] == []
    assert order(plan, statuses(mgmt01=OPENSM))["drained"] == GPUS
    cut_off = order(plan, statuses(mgmt01="unfinished restart"))
    assert (cut_off["drained"], cut_off["restart_only"], cut_off["released"]) == ([], ["mgmt01"], GPUS)


@pytest.mark.parametrize(("unit", "left_out"), [("minio.service", "mgmt03"), (OPENSM, "gpu01, .*mgmt03")])
def test_a_restart_that_concerns_nodes_outside_the_run_is_refused(plan, unit, left_out):
    with pytest.raises(UsageError, match=f"concerns {left_out} too"):
        order(plan, statuses(["mgmt01", "mgmt02"], mgmt01=unit))


def test_no_kubelet_gets_a_version_before_every_control_plane_has_it(plan):
    found = statuses()
    found["gpu01"]["kubernetes"]["next"] = found["mgmt02"]["kubernetes"]["next"] = "1.34.3"
    found["mgmt01"]["kubernetes"]["running"] = "1.34.3"
    with pytest.raises(UsageError, match=r"1\.34\.3 is not on mgmt03 yet"):
        order(plan, found)
    found["mgmt03"]["kubernetes"]["next"] = "1.34.3"
    assert turns(order(plan, found)) == {"gpu01": "first", "mgmt02": "servers", "mgmt03": "servers"}
    with pytest.raises(UsageError, match="concerns mgmt01, mgmt02, mgmt03 too"):
        order(plan, {"gpu01": found["gpu01"]})


@pytest.mark.parametrize(
    ("new", "is_refused"), [("1.33.10", False), ("1.34.0", False), ("1.35.0", True), ("1.33.3", True), ("1.32.9", True)]
)
def test_preflight_lets_kubernetes_go_up_by_one_minor_version_at_most(tmp_path, new, is_refused):
    (joined := tmp_path / "etc/rackwright/kubernetes/joined.json").parent.mkdir(parents=True)
    joined.write_text('{"version": "1.33.4"}')
    params = {"layers": ["kubernetes"], "takeover": [], "kubernetes_identity": {"version": new}}
    assert any(f"cannot change to {new}" in reason for reason in preflight.refusals(tmp_path, params)) == is_refused


def test_a_drain_waits_for_whatever_would_not_come_back():
    def pod(node, *owners):
        metadata = {"namespace": "a", "name": "".join(owners), "ownerReferences": [{"kind": kind} for kind in owners]}
        return {"metadata": metadata, "spec": {"nodeName": node}}

    pods = [pod("gpu01", kind) for kind in ("Job", "MPIJob", "ReplicaSet", "StatefulSet", "DaemonSet", "Node")]
    assert drain.jobs([*pods, pod("gpu01"), pod("gpu02", "Job")], ["gpu01"]) == ["a/Job", "a/MPIJob", "a/"]
