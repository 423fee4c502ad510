"""Before a restore changes anything: choose the parts, fetch them, and hold them to their checksums."""

import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.plan import kubernetes, make_plan
from rackwright.plan.core import DATABASES
from rackwright.plan.users import tenants
from rackwright.site import load_site
from rackwright.state import backups, users
from rackwright.state.store import open_store

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    "name": {"type": "str", "required": True},
    "parts": {"type": "list", "elements": "str", "default": []},
    "statuses": {"type": "dict", "required": True},
    "folder": {"type": "str", "required": True},
}


def _host(part: backups.Part, holders: list[str], statuses: dict[str, Any]) -> str:
    """Return the host that loads the part."""
    missing = ", ".join(host for host in holders if host not in statuses)
    if part.name not in DATABASES:
        if missing:
            raise UsageError(f"a restore of {part.name} needs {missing}, which this run leaves out")
        able = holders
    elif not (able := [host for host, status in statuses.items() if status["primary"]]):
        needs = f"a restore of {part.name} needs PostgreSQL's primary"
        if missing:
            raise UsageError(f"{needs}, which may be among those that this run leaves out: {missing}")
        raise UsageError(f"{needs}, and there is none. Run site.yml --limit role_management first.")
    for host in able:
        if not part.path or part.path in (entry["path"] for entry in statuses[host]["daily"]):
            return host
    raise UsageError(f"{able[0]} does not see {part.path}. Mount the shared file system there.")


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        plan = make_plan(load_site(given["site"]))
        store, holders = open_store(plan.cluster.state_url), backups.holders(plan)
        folder = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))  # Ansible removes it when the run ends.
        parts = []
        try:
            daily = {
                e["path"]: backups.Part(**e, encrypted=True) for s in given["statuses"].values() for e in s["daily"]
            }
            for part in backups.choose(store, plan, given["name"], given["parts"], list(daily.values())):
                clear = f"{given['folder']}/{part.name}"
                chosen = {"name": part.name, "host": _host(part, holders[part.name], given["statuses"]), "plain": clear}
                chosen |= {"encrypted": part.path or (f"{clear}.age" if part.encrypted else "")}
                chosen |= {"sha256": part.sha256} if part.path else {"fetched": str(folder / part.name)}
                if not part.path:
                    backups.fetch(store, part, folder / part.name)
                parts.append(chosen)
            everyone = users.everyone(plan)
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        planes = kubernetes.control_planes(plan)
        return {
            "changed": False,
            "parts": parts,
            "absent": [str(host.addresses["management"]) for host in planes if host.state != "active"],
            "namespaces": [tenant.namespace for tenant in tenants(plan, everyone)],
            "accounts": [person.account for person in everyone],
        }
