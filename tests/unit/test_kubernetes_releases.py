"""A release of Kubernetes that the site pins itself, from a server on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from evidence import SITE
from sites import ROOT, edited, plan_of

from rackwright.base import offline_bundle
from rackwright.base.errors import RackwrightError
from rackwright.operations.bundle import contents, gather
from rackwright.plan.inventory import make_inventory
from rackwright.toolchain import kubernetes

VERSION = "1.36.4"
SUMS = {name: hashlib.sha256(name.encode()).hexdigest() for name in ("kubeadm", "kubelet", "kubectl")}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := tmp_path / f"served/release/v{VERSION}/bin/linux/amd64").mkdir(parents=True)
    for name in SUMS:
        (folder / name).write_text(name)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def plan(tmp_path, mirror):
    pins = f"address: 10.0.0.9, checksums: {json.dumps({VERSION: SUMS | {'kubectl': SUMS['kubectl'].upper()}})}"
    text = edited("kubernetes: 1.34.3", f"kubernetes: {VERSION}", "address: 10.0.0.9", pins, text=SITE)
    return plan_of(tmp_path / "site", f"{text}mirror: {{kubernetes: '{mirror}'}}\n")


def test_the_role_installs_the_programs_of_the_sites_release(plan, tmp_path):
    role = ROOT / "roles/kubernetes"
    (task,) = (task for task in yaml.safe_load((role / "tasks/node.yml").read_text()) if "loop" in task)
    (target := tmp_path / "bin").mkdir()
    copy = task["ansible.builtin.copy"]
    task["ansible.builtin.copy"] = {"src": copy["src"], "dest": copy["dest"].replace("/usr/local/bin", str(target))}
    variables = make_inventory(plan).group_variables["layer_kubernetes"]
    variables["kubernetes_control_planes"] = {"localhost": "127.0.0.1"}
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": [task]}
    (tmp_path / "play.yml").write_text(json.dumps([play | {"vars_files": [str(role / "vars/main.yml")]}]))
    command = ["ansible-playbook", "--inventory=localhost,", "--connection=local", tmp_path / "play.yml"]
    env = {**os.environ, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "ANSIBLE_INVENTORY_ENABLED": "host_list"}
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stdout + done.stderr
    installed = {file.name: file.read_text() for file in target.iterdir()}
    assert installed == {f"kubeadm-{VERSION}": "kubeadm", f"kubelet-{VERSION}": "kubelet", "kubectl": "kubectl"}


def test_a_wrong_or_missing_program_is_refused(mirror):
    kubernetes.fetch(VERSION, "kubeadm", SUMS["kubeadm"], mirror)
    with pytest.raises(RackwrightError, match=f"kubelet from .* has SHA-256 {SUMS['kubelet']}"):
        kubernetes.fetch(VERSION, "kubelet", SUMS["kubeadm"], mirror)
    with pytest.raises(RackwrightError, match=r"cannot download release/v1\.36\.5/.*404"):
        kubernetes.fetch("1.36.5", "kubeadm", SUMS["kubeadm"], mirror)


def test_a_bundle_carries_the_release(plan, mirror, tmp_path, monkeypatch):
    (part,) = (part for part in contents.parts(plan) if part.name == "kubernetes")
    gather.gather(tmp_path / "bundle", "site", [part], {})
    for folder in ("cache", "served"):
        shutil.rmtree(tmp_path / folder)
    monkeypatch.setenv(offline_bundle.VARIABLE, str(tmp_path / "bundle"))
    assert kubernetes.fetch(VERSION, "kubelet", SUMS["kubelet"], mirror).read_text() == "kubelet"
