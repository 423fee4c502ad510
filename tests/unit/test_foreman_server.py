"""The parts of the foreman_server role that need no server. Molecule runs the rest."""

import json
import os
import subprocess

import pytest
import yaml
from ansible_collections.rackwright.cluster.plugins.module_utils.node import run
from sites import ROOT

from rackwright.lab.stand_ins.foreman.package import INSTALLER

ROLE = ROOT / "roles/foreman_server"


def test_the_installer_runs_in_a_locale_that_it_accepts(tmp_path):
    (program,) = INSTALLER.files.values()
    lines = program.splitlines(keepends=True)
    (tmp_path / "foreman-installer").write_text("#!/usr/bin/env python\n" + "".join(lines[1:3]))  # Its first check.
    (tmp_path / "foreman-installer").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    tasks = yaml.safe_load((ROLE / "tasks/main.yml").read_text())
    (command,) = (task["rackwright.cluster.config"]["command"] for task in tasks if "rackwright.cluster.config" in task)
    assert "not set to UTF-8" in run(["foreman-installer"], env=env, check=False).stderr
    assert run(command, env=env).returncode == 0


@pytest.mark.full
def test_the_signed_loaders_go_where_the_proxy_looks_for_them(tmp_path):
    for name in ("shim.latest", "grub"):
        (tmp_path / name).write_text(name)
    (tmp_path / "shim").symlink_to("shim.latest")
    variables = {f"foreman_server_{name}": str(tmp_path / name) for name in ("shim", "grub", "tftp_root")}
    variables["foreman_server_systems"] = ["Ubuntu-small"]

    def changes(*options):
        task = ("-m", "include_role", "-a", "name=foreman_server tasks_from=loaders", "-e", json.dumps(variables))
        command = ["ansible", "localhost", "-i", "localhost,", "-c", "local", *task, *options]
        return "CHANGED" in subprocess.check_output(command, cwd=ROOT, stdin=subprocess.DEVNULL, text=True)

    assert (changes("--check"), (tmp_path / "tftp_root").exists()) == (True, False)
    assert [changes(), changes()] == [True, False]
    folder = tmp_path / "tftp_root/bootloader-universe/pxegrub2/ubuntu-small/default/x86_64"
    copies = {file.name: file.read_text() for file in folder.iterdir() if not file.is_symlink()}
    assert copies == {"boot-sb.efi": "shim.latest", "boot.efi": "grub", "grubx64.efi": "grub"}
    assert "configfile /grub2/grub.cfg-$net_default_mac" in (tmp_path / "tftp_root/grub/grub.cfg").read_text()
