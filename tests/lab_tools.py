"""Drives the running lab through its public commands."""

import base64
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass

import pytest
from sites import ROOT

from rackwright.lab import access, cgroups, home
from rackwright.lab.stand_ins.foreman import records
from rackwright.state.vault import Vault

LAB = home.site().folder
# The tests that are not marked `full` also run on lab-small, which has only mgmt01, gpu01 and gpu02.
MANAGEMENT, WORKERS = ([h.name for h in home.plan().in_service() if h.role == role] for role in ("management", "gpu"))


def require_lab(site):
    """Outside the lab, its addresses may be somebody else's."""
    if os.geteuid() or os.getpid() not in cgroups.members("controller") or home.site().cluster.name != site:
        pytest.fail(f"run `rackwright lab up --site {site}`, and then these tests under `lab exec`", pytrace=False)


def run(*command, cwd=ROOT, check=True, **options):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert not (check and done.returncode), done.stdout[-6000:]
    return done


def lab(*arguments, **options):
    return run("rackwright", "lab", *arguments, **options)


def kubectl(*arguments, **options):
    return run("kubectl", *arguments, **options)


def on(node, script, check=True):
    """Run a script as root on a node, and return its output."""
    done = access.on_node(home.host(node), f"exec 2>&1; {script}")
    assert not (check and done.returncode), done.stdout[-6000:] + done.stderr
    return done.stdout.strip()


@dataclass
class Converge:
    status: int
    output: str

    @property
    def changed(self):
        """The hosts that changed, with the number of tasks that did."""
        recap = re.findall(r"^(\S+) +: ok=\d+ +changed=(\d+)", self.output, re.MULTILINE)
        assert recap, self.output
        return {host: int(count) for host, count in recap if count != "0"}

    @property
    def diff(self):
        return re.findall(r"^(?:--- before: .*|[-+](?![-+]{2} ).*)$", self.output, re.MULTILINE)

    def says(self, words):
        return words in " ".join(self.output.split())


def converge(*options, site=LAB, check=True, playbook="site.yml"):
    done = lab("exec", "--", "ansible-playbook", "-i", site, playbook, *options, check=check)
    return Converge(done.returncode, done.stdout)


def validate(folder, *options, site=LAB):
    """The exit status, the report, and its findings as (part, code)."""
    done = lab(
        "exec", "--", "pytest", "validation/", "-q", "--site", site, "--report-dir", folder, *options, check=False
    )
    assert (folder / "report.json").exists(), done.stdout
    report = json.loads((folder / "report.json").read_text())
    return done.returncode, report, {(finding["part"], finding["code"]) for finding in report["findings"]}


def primary(node="mgmt02"):
    """The node of PostgreSQL's primary, as this one's Patroni knows it."""
    members = json.loads(on(node, "patronictl --config-file=/etc/patroni/config.yml list --format=json"))
    return next((member["Member"] for member in members if member["Role"] == "Leader"), None)


def delete_in_foreman(names):
    with records.opened(home.FOREMAN) as stored:
        for name in names:
            stored.remove_host(name)


def secrets():
    return Vault(str(home.VAULT_PASSWORD)).read(home.site().secrets_path)


def leaked(text, encoded=False):
    """The names of the lab's secrets that stand in a text, also as Kubernetes encodes them."""
    values = {**secrets(), "vault": home.VAULT_PASSWORD.read_text()}
    del values["ca_certificate"]
    for name, value in values.items():
        if key := value.partition("PRIVATE KEY-----")[2]:
            values[name] = key.splitlines()[4 if name in ("scale_ssh_key", "backup_key") else 2][:30]
    return [
        name
        for name, value in values.items()
        if value in text or (encoded and base64.b64encode(value.encode()).decode() in text)
    ]


def until(condition, seconds=90, every=0.5):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(every)
