"""Storage Scale through Ansible and SSH, on the stand-in commands. The decisions are in tests/unit/test_scale_*."""

import json
import shlex
import subprocess

import pytest
from lab_tools import LAB, MANAGEMENT, converge, lab, leaked, on, run, until, validate
from sites import lab_copy

from rackwright.adapters.scale.shell import BIN
from rackwright.lab import home
from rackwright.lab.stand_ins.scale import ess

CLIENTS = [host.name for host in home.plan().in_service()]
KEY = "/etc/rackwright/scale/id_ed25519"


def storage(*options, **given):
    return converge("--diff", *options, playbook="playbooks/storage.yml", **given)


def clusters():
    return json.loads(ess.STATE.read_text())["clusters"]


def lives(*nodes):
    """They change when a daemon restarts or a mount is made anew."""
    script = "systemctl show --value -p InvocationID lab-mmfsd; findmnt -n -o ID --mountpoint /shared"
    return [on(node, script) for node in nodes]


def owner_of(site):
    return site["storage"]["scale"]["owner"]


def test_only_the_admin_nodes_log_in_as_root_and_the_ess_runs_nothing_else():
    assert on("mgmt01", "ssh gpu01.lab.test id -un") == "root"
    assert on("gpu02", "ls /etc/rackwright/scale", check=False).endswith("No such file or directory")
    (home.SHARED / "key").write_text(on("mgmt01", f"cat {KEY}") + "\n")
    (home.SHARED / "key").chmod(0o600)
    login = "ssh -i /shared/key -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null gpu01.lab.test id -un"
    try:
        assert "Permission denied" in on("gpu02", login, check=False)
        assert on(MANAGEMENT[-1], login).endswith("root")
    finally:
        (home.SHARED / "key").unlink()
    assert "Only Storage Scale's own" in run("ssh", "-l", "root", "ess01", "python3", check=False).stdout


def test_teams_and_users_own_their_folders():
    shown = on("gpu02", "cd /shared; stat -c '%n %a %U:%G' projects/* homes/vision-dev scratch datasets")
    assert shown.splitlines() == [
        "projects/speech 2770 root:speech",
        "projects/vision 2770 root:vision",
        "homes/vision-dev 700 vision-dev:vision-dev",
        "scratch 1777 root:root",
        "datasets 2775 root:vision",
    ]


@pytest.mark.full
def test_the_kubelet_starts_only_once_the_file_system_is_mounted(mended):
    lab("break", "shared-unmounted", "gpu03")
    assert "failed" in on("gpu03", "systemctl restart kubelet", check=False)
    on("gpu03", f"{BIN}/mmmount essfs1")
    until(lambda: on("gpu03", "systemctl is-active kubelet", check=False) == "active", 20)
    assert "findmnt" not in on("mgmt01", "systemctl cat kubelet")


@pytest.mark.full
def test_other_verbs_ports_are_pending_and_a_dropped_fileset_is_reported(tmp_path):
    def change(site):
        site["profiles"]["lab-gpu"]["hcas"][0]["use"] = "storage"
        del owner_of(site)["filesets"]["records"]

    before, limit = lives("gpu01", "gpu02"), "--limit=gpu01,scale-owner"
    done = storage(limit, site=lab_copy(tmp_path / "site", change))
    try:
        assert done.says("The fileset records is no longer described. It stays")
        pending = json.loads(on("gpu01", "cat /var/lib/rackwright/pending/scale.json"))
        assert pending["reason"] == "Storage Scale's verbsPorts changes from mlx5_1/1 to mlx5_0/1 mlx5_1/1"
        assert lives("gpu01", "gpu02") == before
        assert on("gpu01", "ls -d /shared/records") == "/shared/records"
    finally:
        storage("--limit=gpu01")
    assert on("gpu01", "ls /var/lib/rackwright/pending") == ""


@pytest.mark.full
def test_a_new_node_joins_and_leaves_and_disturbs_no_other(spare, tmp_path):
    before = lives(*CLIENTS)
    joined = converge("--limit=spare01", "--tags=base,storage", "-vvv", "--diff", site=spare)
    assert leaked(joined.output) == []
    assert "datasets" in on("spare01", "ls /shared")
    retired = lab_copy(tmp_path / "retired", lambda site: site["groups"]["spare"].update(state="retired"))
    assert storage("--limit=mgmt01", site=retired).says("Retired, and still in Storage Scale")
    assert "datasets" in on("spare01", "ls /shared")
    left = storage("--limit=mgmt01", '-e{"scale_leaving": ["spare01"]}', site=retired)  # As retire.yml has it.
    assert "+mmdelnode -N spare01.ipoib.lab.test" in left.diff
    assert on("spare01", "ls /shared") == ""
    assert lives(*CLIENTS) == before


def test_upkeep_takes_snapshots_and_migrates():
    before = clusters()["ess.lab.test"]["file_system"]["migrations"]
    converge(playbook="playbooks/storage_upkeep.yml")
    file_system = clusters()["ess.lab.test"]["file_system"]
    assert {name.split("-")[1] for name in file_system["filesets"]["datasets"]["snapshots"]} == {"daily", "weekly"}
    assert file_system["migrations"] == before + 1


@pytest.fixture
def as_delivered():
    """No client cluster, and an ESS that has nothing of ours. Afterwards the lab is whole again."""
    for node in CLIENTS:
        on(node, f"{BIN}/mmshutdown; rm -r /var/mmfs/gen")
    owner, fresh = clusters()["ess.lab.test"], ess.as_delivered(home.plan().cluster.storage.scale.owner)
    fresh["clusters"]["ess.lab.test"].update(key=owner["key"], digest=owner["digest"])
    ess.STATE.write_text(json.dumps(fresh))
    run("find", home.SHARED, "-mindepth", "1", "-delete")
    yield
    converge("--tags=storage,ingest")


@pytest.mark.full
def test_runs_that_are_killed_are_finished_by_the_next(as_delivered):
    history = home.SCALE / "history"
    for word in ("mmcrcluster", "mmchconfig", 'mmauth", "add', "mmlinkfileset", 'mmremotecluster", "add'):
        start = history.stat().st_size
        command = ["ansible-playbook", "-i", LAB, "playbooks/storage.yml"]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, start_new_session=True, **quiet) as playbook:
            until(lambda word=word, start=start: word in history.read_text()[start:], 120, every=0.02)
            for pid in [playbook.pid, *run("pgrep", "-P", playbook.pid, check=False).stdout.split()]:
                run("kill", "-KILL", pid, check=False)
    storage()
    assert len(set(lives(*CLIENTS))) == len(CLIENTS)
    assert storage().changed == {}


@pytest.mark.full
def test_a_site_that_may_not_touch_its_ess_mounts_after_its_admin_has_run_the_letter(as_delivered, tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: owner_of(site).pop("address"))
    stopped = storage(site=site, check=False)
    assert stopped.status
    assert stopped.says("send its admin `rackwright scale requests SITE`")
    assert clusters()["ess.lab.test"]["authorised"] == {}
    letter = run("rackwright", "scale", "requests", site).stdout
    on("ess01", f"sh -c {shlex.quote(letter)}")
    (site / "ess.pub").write_bytes(
        on("ess01", "cat /var/mmfs/ssl/id_rsa.pub").replace("\n", "\r\n").encode("utf-8-sig")
    )
    description = site / "cluster.yml"
    description.write_text(
        description.read_text().replace("    owner:\n", "    owner:\n      public_key_file: ess.pub\n")
    )
    storage(site=site)
    assert "vision-dev" in on("gpu04", "ls /shared/homes")
    assert storage("--limit=scale-owner").changed == {}


@pytest.mark.full
def test_a_site_without_scale_ingests_and_validates_on_what_is_mounted(tmp_path):
    def change(site):
        del site["storage"]["scale"], site["layers"]["storage"]
        site["storage"]["shared"] = {"mount": "/shared"}

    site = lab_copy(tmp_path / "site", change)
    done = converge("--tags=storage,ingest", site=site)
    assert (done.changed, "Install Storage Scale" in done.output) == ({}, False)
    status, report, _ = validate(tmp_path / "report", "-k", "test_storage or test_scale", site=site)
    assert (status, {r["status"] for r in report["results"] if r["check"].startswith("scale")}) == (
        0,
        {"not_applicable"},
    )
