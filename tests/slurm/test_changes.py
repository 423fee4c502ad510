"""Converges, upgrades and moves, under a queue of jobs."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from lab_tools import LAB, converge, kubectl, lab, on, until
from sites import lab_copy
from slurm_tools import LOGIN, SPEECH, VISION, drained, finished, nodes, state
from user_tools import Person

pytestmark = pytest.mark.full
NAMES = "-ojsonpath={.items[*].metadata.name}"
WORKERS = ["cpu01", "gpu01", "gpu03", "gpu04"]
upgrade = partial(converge, "-eupgrade_level=quick", "-eupgrade_reboot=true", playbook="playbooks/upgrade.yml")


def boot(name):
    return on(name, "cat /proc/sys/kernel/random/boot_id")


def move(name, site):
    return converge(f"-emove_nodes={name}", "-emove_level=quick", site=site, playbook="playbooks/move.yml")


def in_kubernetes():
    return kubectl("get", "nodes", "--field-selector=spec.unschedulable=false", NAMES).stdout.split()


def upgrade_under_a_job(name, site, has_waited):
    """The node is not rebooted until its job has ended, and then takes jobs again."""
    job, before = VISION.running(f"--gpus=1 --nodelist={name}"), boot(name)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(upgrade, f"--limit={name}", site=site)
        try:
            until(lambda: done.done() or has_waited("Slurm's"), 400, 2)
            assert (state(job), boot(name), list(drained())) == ("RUNNING", before, [name])
        finally:
            VISION.end(job)
        done.result()
    assert (finished(job), boot(name) != before, drained()) == (["COMPLETED"], True, {})


def test_a_second_converge_and_a_check_change_nothing():
    assert converge("--check", "--diff").changed == {}
    assert converge().changed == {}


def test_a_rolling_upgrade_under_a_queue_kills_no_job():
    rebooting = [*WORKERS, LOGIN]
    before = {name: boot(name) for name in rebooting}
    array = VISION.submit("--array=1-600 --gpus=2 --mem=100M --no-requeue --output=/dev/null --wrap='sleep 25'")
    upgrade(f"--limit={','.join(rebooting)}", "-eupgrade_at_once=2")
    assert [name for name in rebooting if boot(name) == before[name]] == []
    assert on(LOGIN, "squeue --noheader --states=pending"), "the queue ran dry before the upgrade ended"
    VISION(f"scontrol hold {array}", check=False)  # It complains of those that have ended.
    until(lambda: not on(LOGIN, "squeue --noheader --states=running,completing"), 120, 2)
    listing = on(LOGIN, f"sacct -nPXD --jobs={array} --format=State").split()
    print(f"{listing.count('COMPLETED')} jobs ran during the upgrade")
    assert set(listing) - {"PENDING"} == {"COMPLETED"}
    assert drained() == {}


def test_an_upgrade_waits_for_a_job_of_a_slurm_that_is_external(tmp_path, drain_has_waited):
    site = lab_copy(tmp_path / "site", lambda site: site["layers"].update(slurm="external"), LAB)
    upgrade_under_a_job("gpu04", site, drain_has_waited)


def test_a_node_moves_from_kubernetes_to_slurm_and_back_and_no_job_dies(tmp_path, drain_has_waited):
    site = lab_copy(tmp_path / "site", lambda site: site.pop("nodes"), LAB)
    person, addresses = Person("vision-dev", tmp_path), on("gpu02", "hostname --all-ip-addresses").split()[:2]
    bystander = SPEECH.running("--gpus=4")
    assert converge("--limit=gpu02", site=site, check=False).says("playbooks/move.yml")
    with person.job_on("gpu02"), ThreadPoolExecutor(1) as pool:
        moved = pool.submit(move, "gpu02", site)
        until(lambda: moved.done() or drain_has_waited("Kubernetes'"), 400, 2)
        assert person.job_phase() == "Running"
        person.end_job()
        moved.result()
    assert (in_kubernetes(), "gpu02" in nodes(), drained()) == (["mgmt01"], True, {})

    job = VISION.running("--gpus=4 --nodelist=gpu02")
    with ThreadPoolExecutor(1) as pool:
        moved = pool.submit(move, "gpu02", LAB)
        until(lambda: moved.done() or drain_has_waited("Slurm's"), 400, 2)
        assert state(job) == "RUNNING"
        VISION.end(job)
        moved.result()
    assert (in_kubernetes(), sorted(nodes())) == (["gpu02", "mgmt01"], WORKERS)
    assert on("gpu02", "hostname --all-ip-addresses").split()[:2] == addresses
    with person.job_on("gpu02"):
        assert person.job_phase() == "Running"
    SPEECH.end(bystander)
    assert (finished(job), finished(bystander)) == (["COMPLETED"], ["COMPLETED"])


def test_maintenance_drains_a_node_and_leaves_its_job(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site["nodes"].update(gpu04={"state": "maintenance"}), LAB)
    job = VISION.running("--gpus=1 --nodelist=gpu04")
    converge("--tags=slurm", site=site)
    assert (list(drained()), state(job)) == (["gpu04"], "RUNNING")
    converge("--tags=slurm")
    assert (drained(), state(job)) == ({}, "RUNNING")


def test_a_node_of_a_routed_rack_is_retired_under_a_job_and_installed_anew(tmp_path, drain_has_waited):
    def fewer(site):
        site["nodes"]["gpu04"] = {"state": "retired"}
        site["teams"]["vision"]["gpus"] = 8

    site = lab_copy(tmp_path / "site", fewer, LAB)
    job = VISION.running("--gpus=1 --nodelist=gpu04")
    assert (converge("--tags=slurm", site=site).status, state(job), list(drained())) == (0, "RUNNING", ["gpu04"])
    with ThreadPoolExecutor(1) as pool:
        retired = pool.submit(converge, "-eretire_nodes=gpu04", site=site, playbook="playbooks/retire.yml")
        until(lambda: retired.done() or drain_has_waited("Slurm's"), 400, 2)
        assert state(job) == "RUNNING"
        VISION.end(job)
        retired.result()
    assert (finished(job), "gpu04" in nodes()) == (["COMPLETED"], False)

    lab("power", "gpu04", "factory")
    replaced = converge("-ereplace_nodes=gpu04", "-ereplace_level=quick", playbook="playbooks/replace.yml")
    assert replaced.says("gpu04 will be drained until a validation of it passes")
    assert VISION("srun --gpus=1 --nodelist=gpu04 hostname") == "gpu04"
