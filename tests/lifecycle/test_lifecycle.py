"""The lab from nothing and back to nothing. These tests take the running lab down."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from lab_tools import converge, lab, leaked, run, secrets, until
from sites import ROOT, lab_copy

from rackwright.base.processes import Process
from rackwright.lab import cgroups, home

pytestmark = pytest.mark.full

RELEASED = "8d6c6a05f311b6028e8d96d194285f9356b05b3a"
# What a user's shell has: nothing of the toolchain.
PLAIN = {
    key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "ANSIBLE", "RACKWRIGHT_CONTENT"))
}
PLAIN["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def machine():
    """What the lab must leave as it found it."""
    return {
        "mounts": Path("/proc/self/mounts").read_text(),
        "drives": run("losetup", "--list").stdout,
        "cgroups": run("find", "/sys/fs/cgroup", "-name", cgroups.NAME).stdout,
        "links": run("ip", "-brief", "link").stdout,
        "routes": run("ip", "route").stdout,
        "namespaces": sorted(run("lsns", "--noheadings", "--output=NS", "--type=net").stdout.split()),
    }


@pytest.fixture(autouse=True)
def _from_nothing_to_nothing():
    lab("down")
    before = machine()
    yield
    processes = [Process.of(pid) for pid in cgroups.members()]
    lab("down")
    assert [process for process in processes if not process.wait(5)] == []
    assert machine() == before
    assert not home.HOME.exists()


def clone(folder):
    """A fresh clone that holds the working tree, committed or not."""
    listed = run("git", "-c", f"safe.directory={ROOT}", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.stdout.split("\0"):
        if name and (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    for command in ("init -q", "add -A", "-c user.name=test -c user.email=test@lab.test commit -qm clone"):
        run("git", *command.split(), cwd=folder)
    return folder


def start(folder, log, *arguments):
    with log.open("w") as out:
        command = [folder / "scripts/rackwright", "lab", *arguments]
        options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out, "start_new_session": True}
        return subprocess.Popen(command, cwd=folder, env=PLAIN, **options)


def test_runs_killed_half_way_are_finished_from_another_clone(tmp_path):
    lab("up", "--until=boot", "--site", home.SMALL)
    made, first, log = secrets(), clone(tmp_path / "first"), tmp_path / "log"
    for task in ("Install packages and hold", "Reach the node", "Configure the server"):
        with start(
            first, log, "exec", "--", "ansible-playbook", "-i", "inventory/lab-small", "site.yml", "-vvv", "--diff"
        ) as killed:
            until(lambda task=task: f" : {task}" in log.read_text(), 600)
            assert killed.poll() is None
            cgroups.destroy("controller")  # Ansible, its workers, its connections and the lease's renewer, all at once.
        assert leaked(log.read_text()) == []
    shutil.rmtree(first)
    run(clone(tmp_path / "second") / "scripts/rackwright", "lab", "up", cwd=tmp_path, env=PLAIN)
    assert secrets() == made
    assert converge(site=ROOT / "inventory/lab-small").changed == {}


def test_a_lab_of_the_last_release_converges_with_all_that_users_stored(tmp_path):
    old, script = tmp_path / "released", ROOT / "tests/lifecycle/stored_work.py"
    run("git", "-c", f"safe.directory={ROOT}/.git", "clone", "--quiet", "--no-checkout", ROOT, old)
    run("git", "checkout", "--quiet", RELEASED, cwd=old)
    for checkout, step in ((old, "make"), (ROOT, "check")):
        run("scripts/rwmeta", "--help", cwd=checkout, env=PLAIN)  # The lab has no way out for its install.
        said = run("scripts/rackwright", "lab", "up", cwd=checkout, env=PLAIN, check=False).stdout
        assert "==> Validation" in said, said[-6000:]  # Its verdict is not this test's, and depends on speed.
        run("scripts/rackwright", "lab", "exec", "--", "python", script, step, tmp_path, cwd=checkout, env=PLAIN)


def test_down_clears_a_lab_whose_boot_was_killed(tmp_path):
    with start(ROOT, tmp_path / "log", "up") as booting:
        until(lambda: len(list(home.HOME.glob("nodes/*/*.drive"))) > 1, 600)
        os.killpg(booting.pid, signal.SIGKILL)
    assert cgroups.members()


def test_virtual_machines_with_debian_12_go_from_an_empty_disk_to_an_accepted_report(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site["versions"].update(os="debian-12"), home.MACHINES)
    assert "lab-machines is accepted" in lab("up", "--site", site).stdout
    assert lab("ssh", "compute02", "cat /etc/debian_version").stdout.startswith("12.")
    assert converge(site=site).changed == {}
    assert "run `rackwright lab down` first" in lab("up", "--site=lab", check=False).stdout


def test_the_lab_boots_under_cgroup_v2():
    """In a mount namespace of its own, the machine's unified hierarchy is made to look like the only one."""
    script = """
        test -e /sys/fs/cgroup/cgroup.controllers || mount -t cgroup2 none /sys/fs/cgroup
        trap 'rackwright lab down' EXIT
        rackwright lab up --until=boot
        rackwright lab ssh gpu01 stat -fc %T /sys/fs/cgroup"""
    assert "cgroup2fs" in run("unshare", "--mount", "sh", "-ec", script).stdout


def test_with_empty_caches_and_no_route_out_a_bundle_builds_the_lab(tmp_path):
    # /tmp may be in memory, and this takes 10 GB.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        bundle = Path(scratch, "bundle")
        run("rackwright", "bundle", "inventory/lab-small", bundle)
        env = {
            "PATH": PLAIN["PATH"],
            "HOME": scratch,
            "XDG_CACHE_HOME": f"{scratch}/cache",
            "RACKWRIGHT_BUNDLE": bundle,
        }
        script = """
            ip link set lo up
            scripts/rackwright bundle inventory/lab-small --verify
            scripts/rwmeta --help
            scripts/rackwright lab up --site lab-small --json >up.json"""
        try:
            run("unshare", "--net", "sh", "-ec", script, cwd=clone(tmp_path), env=env)
            assert home.IMAGE.resolve().is_relative_to(scratch)
        finally:
            lab("down")  # Its nodes run from that cache.
    outcome = json.loads((tmp_path / "up.json").read_text())
    assert outcome["ok"]
    assert Path(outcome["report"]).exists()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, source):
    checkout = clone(tmp_path / "checkout")
    requirement = f"git+file://{checkout}"
    if source == "wheel":
        run("uv", "build", "--system-certs", "--out-dir", tmp_path, cwd=checkout)
        (requirement,) = tmp_path.glob("*.whl")
    run("uv", "venv", "--python=/usr/bin/python3", tmp_path / "venv", cwd=tmp_path)
    run("uv", "pip", "install", "--system-certs", "--python", tmp_path / "venv", requirement, cwd=tmp_path)
    shutil.rmtree(checkout)

    def rackwright(*arguments):
        done = subprocess.run(
            [tmp_path / "venv/bin/rackwright", *arguments, "--json"], cwd=tmp_path, env=PLAIN, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    rackwright("init", "site", "--nodes=64")
    assert rackwright("check", "site")["nodes"] == len(rackwright("plan", "site")["hosts"]) == 67
    assert Path(rackwright("lab", "up", "--site", home.SMALL)["report"]).exists()
