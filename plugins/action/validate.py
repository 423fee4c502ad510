"""Runs the validation suite on the controller, with the Vault password that the playbook was given."""

import os
import subprocess
import sys
import tempfile
from typing import Any

from ansible.parsing.vault import VaultSecretsContext
from ansible.plugins.action import ActionBase

from rackwright.acceptance.levels import LEVELS
from rackwright.base.paths import content_root
from rackwright.operations.automation.templates import SCOPES

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    "level": {"type": "str", "choices": LEVELS, "default": "quick"},
    "scope": {"type": "str", "choices": SCOPES, "default": "all"},
    "nodes": {"type": "str"},
    "report_dir": {"type": "str"},
}
_IN_KUBERNETES = ("test_kubernetes.py", "test_jobs.py")


class ActionModule(ActionBase):
    _requires_connection = False
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        suite = content_root() / "validation"
        options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value and name != "scope"]
        options += [f"--ignore={suite / name}" for name in _IN_KUBERNETES if given["scope"] == "hosts"]
        # AWX's callback must not record the suite's own calls of Ansible as this job's events.
        env = {key: value for key, value in os.environ.items() if "_CALLBACK" not in key}
        with tempfile.NamedTemporaryFile() as password:  # AWX types it at a prompt, which the suite does not have.
            for _, secret in VaultSecretsContext.current().secrets[:1]:
                password.write(secret.bytes)
                password.flush()
                env["ANSIBLE_VAULT_PASSWORD_FILE"] = password.name
            done = subprocess.run(
                [sys.executable, "-m", "pytest", suite, "-q", "-rN", "--color=no", *options],
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        summary = (done.stdout + done.stderr).rpartition("= Rackwright =")[2].strip("=\n")
        return {"changed": False, "failed": done.returncode != 0, "msg": summary}
