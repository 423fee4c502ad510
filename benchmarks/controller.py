"""The controller's CPU time for a converge of GPU nodes that changes nothing.

    scripts/rackwright exec -- python benchmarks/controller.py

The real site.yml runs on a site with a full sheet. A stand-in answers for SSH and the nodes, so the figures
leave out the CPU time of ssh. The last line converges a few nodes of a large site, to show what the site's size costs.
"""

import hashlib
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from support import large_site

from rackwright.base.paths import content_root
from rackwright.plan import make_plan
from rackwright.site import load_site
from rackwright.state import pki
from rackwright.state.vault import Vault
from rackwright.toolchain import downloads

FEW, MANY, LARGE, SAMPLE = 4, 40, 1024, 12


def _write_answers(site: Path, folder: Path, vault: Vault) -> None:
    loaded = load_site(site)
    ca, key = vault.read(loaded.secrets_path)["kubernetes_ca"], pki.public_key(pki.new_key())
    version = loaded.cluster.versions.kubernetes
    shared = [("config", "", {"needs_confirm": False}), ("hcas", "", {"interface": "ib0"})]
    shared += [("rdma_names", "", {"settings": {}}), ("kubeadm", "", {"member": True, "node": {}})]
    for name in ("kubelet", "kubeadm"):
        digest = hashlib.sha1(downloads.program(f"kubernetes-node-{version}/{name}").read_bytes()).hexdigest()
        shared.append(("stat", f"/{name}-", {"stat": {"exists": True, "isdir": False, "checksum": digest}}))
    for host in make_plan(loaded).in_service():
        address = str(host.addresses["management"])
        certificate = pki.issue(pki.certificate_of(ca), ca, key, [host.name, address])
        own = ("server_key", "", {"public_key": key, "certificate": certificate})
        (folder / f"{address}.json").write_text(json.dumps([*shared, own]))


def make_site(folder: Path, nodes: int) -> Path:
    folder.mkdir()
    site = large_site.make_site(folder / "site", nodes)
    text = re.sub(r"state_url: .*", f"state_url: {folder}/state", (site / "cluster.yml").read_text())
    (site / "cluster.yml").write_text(text.replace("layers: {", "layers: {subnet_manager: external, "))
    (folder / "password").write_text("benchmark")
    password = f"--vault-password-file={folder}/password"
    subprocess.run(["rackwright", "secrets", "init", site, password], check=True, stdout=subprocess.DEVNULL)
    _write_answers(site, folder, Vault(f"{folder}/password"))
    return site


def cpu_seconds(site: Path, nodes: int) -> float:
    """Converge the site's first GPU nodes, and return the CPU time of Ansible and its workers."""
    env = {
        **os.environ,
        "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("support") / "connection_plugins"),
        "ANSIBLE_VAULT_PASSWORD_FILE": f"{site.parent}/password",
        "NODE_ANSWERS": str(site.parent),
    }
    command = ["ansible-playbook", "-i", str(site), "site.yml", f"--limit=role_gpu[0:{nodes - 1}]"]
    command += ["-eansible_connection=converged_node", '-e{"ansible_become": false}']
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        command, cwd=content_root(), env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or len(re.findall(r" changed=0 +unreachable=0 +failed=0", done.stdout)) != nodes:
        sys.exit(f"that was no converge of {nodes} nodes without a change:\n{done.stdout[-3000:]}{done.stderr[-1500:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        sites = {nodes: make_site(Path(scratch, str(nodes)), nodes) for nodes in (FEW, MANY, LARGE)}
        each = {}
        for nodes in (FEW, MANY):
            each[nodes] = cpu_seconds(sites[nodes], nodes) / nodes
            print(f"{nodes} nodes: {each[nodes] * nodes:.0f} s, {each[nodes]:.1f} s for each", flush=True)
        further = (cpu_seconds(sites[LARGE], SAMPLE) - cpu_seconds(sites[LARGE], FEW)) / (SAMPLE - FEW)
    print(f"each further node in a site of {LARGE}: {further:.1f} s")
    return 0 if each[MANY] <= each[FEW] else 1


if __name__ == "__main__":
    sys.exit(main())
