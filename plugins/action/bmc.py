"""Replaces a BMC's delivered password, or sets its server's boot device and power."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.adapters.bmc.access import Access
from rackwright.adapters.bmc.base import BOOT_DEVICES, POWER_STATES, Bmc, Login, switch_power
from rackwright.base.errors import RackwrightError
from rackwright.state.store import open_store

ARGUMENTS = {
    **{key: {"type": "str", "required": True} for key in ("name", "address", "user", "state_url")},
    "protocol": {"type": "str", "choices": ["redfish", "ipmi"], "required": True},
    "password": {"type": "str", "required": True, "no_log": True},
    "delivered_password": {"type": "str", "no_log": True},
    "accept_certificate": {"type": "list", "elements": "str", "default": []},
    "wait_s": {"type": "int", "default": 0},
    "power": {"type": "str", "choices": list(POWER_STATES)},
    "boot": {"type": "str", "choices": list(BOOT_DEVICES)},
}
Change = tuple[str, str]


def _switch(bmc: Bmc, given: dict[str, Any], check_mode: bool) -> list[Change]:
    changes, power = [], given["power"]
    if given["boot"]:
        changes.append(("next boot: as usual", f"next boot: {given['boot']}"))
        if not check_mode:
            bmc.set_next_boot(given["boot"])
    is_on, wanted = bmc.is_on(), power in ("on", "cycle")
    if power and (is_on != wanted or power == "cycle"):
        changes.append((f"power: {'on' if is_on else 'off'}", f"power: {power}"))
        if not check_mode:
            switch_power(bmc, power if is_on else "on", given["wait_s"])
    return changes


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        name, check_mode = given["name"], self._task.check_mode
        login = Login(*(given[key] for key in ("address", "protocol", "user", "password")))
        accepted = name in map(str.strip, given["accept_certificate"])
        try:
            access = Access(name, login, open_store(given["state_url"]), check_mode, accepted)
            if given["power"] or given["boot"]:
                changes = _switch(access.connect(), given, check_mode)
            elif access.secure(given["delivered_password"], 0 if check_mode else given["wait_s"]):
                changes = [("password: as delivered", "password: the site's")]
            else:
                changes = []
        except RackwrightError as error:
            raise AnsibleActionFail(f"{name} stopped at the step bmc: {error}") from None
        diff = [{"before": f"{before}\n", "after": f"{after}\n"} for before, after in changes]
        return {"changed": bool(changes), "diff": diff}
