"""The checks of mounts, on entries shaped as `findmnt` gives them in the lab's machines."""

from types import SimpleNamespace

import pytest
from evidence import SITE, fio, fio_job, healthy
from sites import SHEET, edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.collect import shared_read

LOCAL = {"fstype": "ext4", "options": "rw,relatime", "label": "system"}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), edited(", kind: scale}", "}", text=SITE), SHEET)


def mount(evidence, host, entry, target="/shared"):
    evidence[f"facts/{host}"]["mounts"].append({"target": target, **entry})


def on_nfs(plan, server="192.0.2.1"):
    evidence = healthy(plan)
    for host in plan.in_service():
        mount(evidence, host.name, {"fstype": "nfs4", "options": f"rw,proto=rdma,addr={server}", "label": None})
    return evidence


def test_the_result_says_how_nfs_is_carried(plan):
    assert CHECKS["shared"].run(plan, on_nfs(plan), "gpu01").message == "/shared is mounted (nfs4 over rdma)"


@pytest.mark.parametrize("kind", ["ext4", "xfs", "tmpfs"])
def test_local_folders_are_no_shared_file_system_even_on_every_node(plan, kind):
    evidence = on_nfs(plan)
    for host in plan.in_service():
        mount(evidence, host.name, LOCAL | {"fstype": kind})
        assert CHECKS["shared"].run(plan, evidence, host.name).code == "storage.other_mount"


def test_a_local_folder_is_not_measured(plan):
    evidence, probed = on_nfs(plan), set()
    mount(evidence, "gpu01", LOCAL)

    def probe(node, *_, **__):
        probed.add(node)
        return {"started": 100, "output": fio(fio_job(), fio_job(name="single"))}

    facts = {host.name: evidence[f"facts/{host.name}"] for host in plan.in_service()}
    collector = SimpleNamespace(plan=plan, facts=facts, gathered=evidence, remote=SimpleNamespace(probe=probe))
    collector.load_obstacle = lambda *_: None
    assert shared_read.collect(collector)["shared-read/gpu01"]["code"] == "storage.other_mount"
    assert probed == set(facts) - {"gpu01"}


def test_an_nfs_server_may_use_its_own_disk_and_its_reads_do_not_count(plan):
    evidence = on_nfs(plan, plan.hosts["gpu01"].addresses["management"])
    mount(evidence, "gpu01", LOCAL)
    evidence["shared-read/gpu01"] |= {"output": fio(fio_job(50)), "alone": [fio(fio_job(50), fio_job(name="single"))]}
    assert CHECKS["shared"].run(plan, evidence, "gpu01").status is Status.PASS
    assert CHECKS["client-alone"].run(plan, evidence, "gpu01").status is Status.NOT_APPLICABLE
    assert CHECKS["client-alone"].run(plan, evidence, "gpu02").status is Status.PASS
    assert CHECKS["all-read"].run(plan, evidence, "/shared").measured == {"rate_gbytes_s": len(plan.in_service()) - 1}


@pytest.mark.parametrize(("mode", "code"), [("managed", "scratch.other_mount"), ("external", None)])
def test_managed_scratch_is_the_file_system_of_the_data_disks(tmp_path, mode, code):
    plan = plan_of(tmp_path, edited("layers: {", f"layers: {{scratch: {mode}, ", text=SITE), SHEET)
    mount(evidence := healthy(plan), "gpu01", LOCAL, "/raid")
    assert CHECKS["scratch"].run(plan, evidence, "gpu01").code == code
