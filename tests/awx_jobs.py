"""Runs the inventory's sync and jobs through ansible-runner, with the arguments and variables of AWX 24.6.1."""

import json
import os
import subprocess
import sys

from sites import ROOT

from rackwright.operations.automation.templates import SYNC_VARIABLES

# Its own process, since a job must not inherit what a shell of the toolchain or the lab sets.
RUN = "import ansible_runner, json, sys; sys.exit(ansible_runner.run(**json.load(sys.stdin)).rc)"


class Jobs:
    def __init__(self, folder, site, vault_password):
        self.folder, self.password = folder, vault_password
        (folder / "inventory").mkdir(parents=True)
        (folder / "project").symlink_to(ROOT)
        output = folder / "output.json"
        arguments = f"ansible-inventory --list --export -i {site}/cluster.yml --output {output} --playbook-dir {site}"
        (folder / "args").write_text(arguments)
        variables = {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "True", "ANSIBLE_INVENTORY_EXPORT": "True"}
        status, said = self._run(envvars=SYNC_VARIABLES | variables)
        assert not status, said
        (folder / "args").unlink()
        self.stored = self._as_stored(json.loads(output.read_text()))
        (script := folder / "inventory/hosts").write_text(f"#!/usr/bin/env python3\nprint({json.dumps(self.stored)!r})")
        script.chmod(0o700)

    @staticmethod
    def _as_stored(exported):
        """AWX's database keeps no order. Its script lists empty groups only as children."""
        variables = exported.pop("_meta")["hostvars"]
        groups = sorted(set(exported["all"]["children"]) - {"ungrouped"})
        stored = {name: exported[name] for name in groups if name in exported}
        for group in stored.values():
            group["hosts"] = sorted(group.get("hosts", ()), reverse=True)
        return stored | {"all": {"vars": exported["all"]["vars"], "children": groups}, "_meta": {"hostvars": variables}}

    def _run(self, **options):
        env = {key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "KUBE", "PULUMI"))}
        given = json.dumps({"private_data_dir": str(self.folder), "suppress_env_files": True, **options})
        done = subprocess.run([sys.executable, "-c", RUN], input=given, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def run(self, playbook, options="", **answers):
        (self.folder / "cp").mkdir(exist_ok=True)
        return self._run(
            playbook=str(playbook),
            inventory=str(self.folder / "inventory/hosts"),
            cmdline=f"-u root --diff --ask-vault-pass {options}",
            passwords={r"Vault password:\s*?$": self.password},
            extravars=answers,
            envvars={
                "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self.folder / "cp"),
                "ANSIBLE_ROLES_PATH": f"{self.folder}/requirements_roles:roles",
                "ANSIBLE_NOCOLOR": "1",
                "ANSIBLE_HOST_KEY_CHECKING": "False",
            },
        )
