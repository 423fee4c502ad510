"""Validation connects as Ansible would. ssh is a script that notes its arguments."""

import os

from sites import ROOT, edited, write_site

from rackwright.adapters.remote import Remote
from rackwright.site import load_site

FILES = {
    "group_vars/all.yml": 'ansible_ssh_common_args: "-o ProxyJump={{ bastion }}"\nansible_port: "{{ 2200 + 2 }}"',
    "host_vars/gpu01.yml": 'bastion: "jump-{{ inventory_hostname }}.invalid"',
    "bin/ssh": '#!/bin/sh\necho "$@" >"$0.log"\necho "{}"',
}


def test_templates_are_filled_in_for_each_host_and_an_undefined_one_is_named(tmp_path, monkeypatch):
    folder = write_site(tmp_path / "site", edited("/nonexistent", str(tmp_path)))
    for name, text in FILES.items():
        file = (tmp_path if name == "bin/ssh" else folder) / name
        file.parent.mkdir()
        file.write_text(text)
    (tmp_path / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("ANSIBLE_CONFIG", str(ROOT / "ansible.cfg"))
    remote = Remote(load_site(folder))
    assert remote.probe("gpu01", "monitoring", 5) == {}
    given = (tmp_path / "bin/ssh.log").read_text()
    assert ("ProxyJump=jump-gpu01.invalid" in given, "Port=2202" in given) == (True, True), given[:400]
    assert "'bastion' is undefined" in remote.probe("gpu02", "monitoring", 5)["error"]
