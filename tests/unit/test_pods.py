"""What keeps the teams' pods apart. The lab tests it with the real containerd, runc and nftables."""

import json
import re
import threading

import pytest
from evidence import SITE, healthy
from sites import SHEET, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.pods import api, isolation, runc
from rackwright.node.pods.isolation import Pod

SETTINGS = {"cidr": "10.64.0.0/16", "subnet": "10.64.1.0/24", "proxies": ["10.0.0.10"]}
NAMESPACES = {"team-red": ("red", ""), "user-1-red": ("red", ""), "team-blue": ("blue", ""), "mlflow": ("", "")}


def sets(*pods):
    text = isolation.rules([Pod(space, f"10.64.1.{n}", model) for space, n, model in pods], NAMESPACES, SETTINGS)
    return {
        name: [int(n) for n in re.findall(r"10.64.1.(\d+)", body)] for name, body in re.findall(r"set (\w+) (.*)", text)
    }


def test_a_team_is_one_group_over_its_namespaces_and_only_its_models_are_closed():
    found = sets(("team-red", 2, True), ("user-1-red", 3, False), ("team-blue", 4, False), ("mlflow", 5, True))
    assert found == {
        "shared": [5],
        "models": [2],
        "proxies": [],
        "group_0": [4],
        "group_1": [2, 3],
        "isolated": [2, 3, 4],
        "teams": [2, 3, 4],
    }


def test_an_address_that_is_claimed_twice_or_of_an_unknown_namespace_opens_nothing():
    assert not any(sets(("mlflow", 2, False), ("team-red", 2, False), ("new", 3, False)).values())


def item(name, version, phase="Running", **spec):
    metadata = {"namespace": "team-red", "name": name, "resourceVersion": version}
    return {"metadata": metadata, "spec": spec, "status": {"phase": phase, "podIP": "10.64.1.2"}}


def test_a_pod_that_has_ended_or_uses_its_nodes_address_holds_none():
    assert isolation.pod_of(item("a", "1")) == Pod("team-red", "10.64.1.2", False)
    assert [isolation.pod_of(p) for p in (item("a", "1", "Failed"), item("a", "1", hostNetwork=True))] == [None, None]


def test_a_watch_goes_on_from_its_last_event_until_the_api_has_forgotten_that(monkeypatch):
    answers = {
        "5": [{"type": "ADDED", "object": item("b", "6")}, {"type": "DELETED", "object": item("a", "7")}],
        "7": [{"type": "ERROR", "object": {"code": 410}}],
    }
    monkeypatch.setattr(api, "get", lambda _: {"metadata": {"resourceVersion": "5"}, "items": [item("a", "1")]})
    monkeypatch.setattr(api, "lines", lambda path, _: answers.pop(path.rpartition("=")[2]))
    mirror = isolation.Mirror("pods", isolation.pod_of, threading.Event())
    mirror.list_and_watch()
    assert (list(mirror.items), answers) == (["team-red/b"], {})


DEVICES = {"umad0": 0, "issm0": 64, "uverbs0": 192}


def created(bundle, namespace="user-1-red", gids=(3001, 2001, 3002)):
    devices = [
        {"path": f"/dev/infiniband/{name}", "type": "c", "major": 231, "minor": n} for name, n in DEVICES.items()
    ]
    rules = [{"allow": False, "access": "rwm"}]
    rules += [{"allow": True, "type": "c", "major": 231, "minor": minor, "access": "rwm"} for minor in DEVICES.values()]
    spec = {
        "annotations": {"io.kubernetes.cri.sandbox-namespace": namespace, "io.kubernetes.cri.sandbox-name": "job"},
        "process": {"user": {"uid": 2001, "gid": 3001, "additionalGids": list(gids)}},
        "linux": {"devices": devices, "resources": {"devices": rules}},
    }
    (bundle / "config.json").write_text(json.dumps(spec))
    runc.edit(["--root", "/run/runc", "--log", f"{bundle}/log.json", "create", "--bundle", str(bundle), "id"])
    return spec, json.loads((bundle / "config.json").read_text())


def test_a_teams_container_has_only_the_pods_groups_and_no_device_that_manages_the_fabric(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "get", lambda _: {"spec": {"securityContext": {"fsGroup": 2001}}})
    given, spec = created(tmp_path)
    assert spec["process"]["user"]["additionalGids"] == [3001, 2001]
    assert [device["path"] for device in spec["linux"]["devices"]] == ["/dev/infiniband/uverbs0"]
    assert [rule.get("minor") for rule in spec["linux"]["resources"]["devices"]] == [None, 192]

    (tmp_path / "process").write_text(json.dumps(given["process"]))
    runc.edit(["--log", f"{tmp_path}/log.json", "exec", "--process", f"{tmp_path}/process", "id"])
    assert json.loads((tmp_path / "process").read_text()) == spec["process"]


def test_the_api_is_asked_only_for_a_teams_container_with_further_groups_which_does_not_start_without(
    tmp_path, monkeypatch
):
    def down(_):
        raise OSError("no route")

    monkeypatch.setattr(api, "get", down)
    given, spec = created(tmp_path, "kube-system")
    assert spec == given
    assert created(tmp_path, gids=[3001])[1]["process"]["user"]["additionalGids"] == [3001]
    with pytest.raises(OSError, match="no route"):
        created(tmp_path)


def test_isolation_that_was_tried_against_no_other_teams_pod_does_not_pass(tmp_path):
    plan = plan_of(tmp_path, SITE, SHEET)
    evidence = healthy(plan)
    evidence["pod-traffic/gpu01"]["other_teams_tried"] = 0
    result = CHECKS["pod-fences"].run(plan, evidence, "gpu01")
    assert (result.status, result.code) == (Status.ERROR, "kubernetes.no_pod")
