"""What the controller does before a run touches a host: check the secrets, take the lock, fetch the host keys."""

import multiprocessing
import os
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from rackwright.adapters import repair
from rackwright.adapters.foreman.objects import site_objects
from rackwright.base.errors import RackwrightError
from rackwright.base.processes import Process
from rackwright.plan import Plan, make_plan, misspellings
from rackwright.site import InvalidSiteError, load_site, overrides
from rackwright.site.problems import suggest
from rackwright.state import hostkeys, lock, secrets, vault
from rackwright.state.store import open_store

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    # For a run that works on BMCs or Foreman: the section of cluster.yml that it needs.
    "section": {"type": "str", "choices": ["bmc", "foreman"]},
    "nodes": {"type": "list", "elements": "str", "default": []},
    # A run that changes no setting needs neither the lock nor the secrets.
    "lock": {"type": "bool", "default": True},
}


def _refuse_mistakes(plan: Plan, section: str | None, nodes: list[str]) -> None:
    if section == "foreman" and not plan.cluster.foreman:
        raise AnsibleActionFail("cluster.yml has no foreman section")
    if section == "bmc" and plan.mode("bmc") == "off":
        raise AnsibleActionFail("layers.bmc is off in cluster.yml")
    for name in (name for name in map(str.strip, nodes) if name and name not in plan.hosts):
        raise AnsibleActionFail(
            f"the site has no node {name!r}. {suggest(name, plan.hosts, 'Name each node in full.')}"
        )


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(ARGUMENTS)
        site = load_site(arguments["site"])
        plan = make_plan(site)
        _refuse_mistakes(plan, arguments["section"], arguments["nodes"])
        for warning in (*overrides.unused(site.folder), *misspellings.unread(site, plan)):
            Display().warning(warning)
        state_url, needed, supplied = site.cluster.state_url, secrets.needed_to_converge(plan), secrets.supplied(plan)
        if arguments["section"]:
            needed, supplied = secrets.made_for_provisioning(plan), []
        if arguments["section"] == "foreman":
            needed += secrets.made_for_installing(plan)
        try:
            hostkeys.refresh(state_url)
            if not arguments["lock"]:
                return {"changed": False}
            store = open_store(state_url)
            found = secrets.find(needed + supplied, site.secrets_path, vault.reader(self._loader))
            if arguments["section"]:  # The task that hands these to the roles hides its errors with its output.
                secrets.for_provisioning(plan, site.secrets_path, vault.reader(self._loader))
            if arguments["section"] == "foreman":
                site_objects(site, found[secrets.CONSOLE])
            if not self._task.check_mode:
                # This code runs in a worker that ends with the task. The run is its parent.
                playbook = multiprocessing.parent_process()
                lock.hold(state_url, run := Process.of(playbook.pid if playbook and playbook.pid else os.getpid()))
                for warning in repair.hold(plan, "a playbook", run):
                    Display().warning(warning)
                secrets.mark_in_use(store, needed)
            elif lease := lock.holder(store):
                Display().warning(f"The site is being changed by {lease}, so this check may show passing differences.")
        except (RackwrightError, InvalidSiteError) as error:
            raise AnsibleActionFail(str(error)) from None
        return {"changed": False}
