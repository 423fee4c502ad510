"""The inventory as AWX stores it, and the definition of its image. tests/lab/test_awx.py runs site.yml that way."""

import subprocess

import pytest
from awx_jobs import Jobs
from sites import ROOT, edited, write_site

from rackwright.state.vault import Vault

KEY = "ssh-ed25519 " + "A" * 68 + " {{ 6 * 7 }}"
SHOW = """
- hosts: all
  gather_facts: false
  tasks:
    - debug:
        msg: >-
          <{{ inventory_hostname }} {{ scratch_disks }} {{ token }} {{ base_users[0].ssh_keys[0][81:] }}
          {{ lookup('rackwright.cluster.site', 'minio_root') }} {{ groups.layer_switches }}>
"""


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awx")
    site = write_site(folder / "site", edited("teams: red}", f"ssh_keys: '{KEY}'}}"))
    (folder / "password").write_text("open sesame")
    vault = Vault(str(folder / "password"))
    vault.write(site / "secrets.yml", {"minio_root": "a-secret"})
    vault.write(site / "group_vars/gpu/vault.yml", {"token": "vaulted-{{ 1 + 1 }}"})
    (site / "group_vars/all.yml").write_text("scratch_disks: of-all")  # The description sets it on the group.
    (site / "host_vars").mkdir()
    (site / "host_vars/gpu02.yml").write_text("scratch_disks: own")
    return Jobs(folder / "runner", site, "open sesame")


def test_variables_rank_and_open_as_with_the_sites_folder_and_text_stays_text(jobs):
    (jobs.folder / "show.yml").write_text(SHOW)
    status, said = jobs.run(jobs.folder / "show.yml", "-l gpu01,gpu02")
    assert status == 0, said
    assert "<gpu01 of-all vaulted-2 {{ 6 * 7 }} a-secret []>" in said
    assert "<gpu02 own vaulted-2 {{ 6 * 7 }} a-secret []>" in said
    assert not any(word in str(jobs.stored) for word in ("vaulted", "a-secret", "ANSIBLE_VAULT"))


def test_host_keys_are_enforced_though_awx_turns_the_check_off(jobs):
    """Of two values for one option, ssh takes the first. A script in its place records them, and connects nowhere."""
    (ssh := jobs.folder / "ssh").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >>"$0.arguments"\n')
    ssh.chmod(0o700)
    (jobs.folder / "raw.yml").write_text("[{hosts: gpu01, gather_facts: false, tasks: [{raw: hostname}]}]")
    jobs.run(jobs.folder / "raw.yml", ansible_ssh_executable=str(ssh))
    arguments = ssh.with_suffix(".arguments").read_text().splitlines()
    assert {word for word in arguments if "StrictHostKey" in word} == {"StrictHostKeyChecking=yes"}


def test_the_drift_run_never_converges(jobs):
    status, said = jobs.run("playbooks/drift.yml")
    assert (status, "Run this playbook with --check" in said, "Preflight" in said) == (2, True, False)


def test_ansible_builder_takes_the_definition(tmp_path):
    subprocess.run(
        ["ansible-builder", "create", "--context", tmp_path, "--output-filename=Containerfile"], cwd=ROOT, check=True
    )
    assert (tmp_path / "_build/rackwright/src/rackwright/toolchain/requirements.txt").exists()
    assert "PYTHONPATH=/runner/project/src" in (tmp_path / "Containerfile").read_text()
