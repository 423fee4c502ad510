"""Has Foreman install a host that is new, or that is named for it, and records its SSH host key."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from rackwright.adapters.bmc.access import Access
from rackwright.adapters.bmc.base import Login
from rackwright.adapters.foreman.api import LOGIN, Foreman
from rackwright.adapters.foreman.install import Installation
from rackwright.base.errors import RackwrightError
from rackwright.state.store import open_store

_HOST = ("name", "fqdn", "address", "state_url")
ARGUMENTS = {
    **LOGIN,
    **{key: {"type": "str", "required": True} for key in _HOST},
    **{key: {"type": "str", "required": True} for key in ("bmc_address", "bmc_user")},
    "bmc_protocol": {"type": "str", "choices": ["redfish", "ipmi"], "required": True},
    "bmc_accept_certificate": {"type": "list", "elements": "str", "default": []},
    "bmc_password": {"type": "str", "required": True, "no_log": True},
    "timeout_s": {"type": "int", "required": True},
    "reinstall": {"type": "list", "elements": "str", "default": []},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        foreman, name = Foreman(*(given[key] for key in LOGIN)), given["name"]
        login = Login(*(given[f"bmc_{key}"] for key in ("address", "protocol", "user", "password")))
        accepted = name in map(str.strip, given["bmc_accept_certificate"])
        try:
            bmc = Access(name, login, open_store(given["state_url"]), accept_certificate=accepted)
            host = {key: given[key] for key in _HOST}
            installation = Installation(foreman, **host, connect_bmc=bmc.connect, timeout_s=given["timeout_s"])
            changed, reason = installation.run(name in map(str.strip, given["reinstall"]), self._task.check_mode)
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        if reason and not changed:
            Display().warning(f"{name} {reason}")
        diff = {"before": "", "after": f"{name} is erased and installed: {reason}\n"}
        return {"changed": changed, "diff": [diff] if changed else []}
