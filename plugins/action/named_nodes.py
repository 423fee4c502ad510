"""Checks the nodes that are named to be added, replaced, moved, retired or drained, and readies the site's state."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from rackwright.acceptance.collect.scope import parse_names, parse_nodes
from rackwright.acceptance.levels import LEVELS
from rackwright.adapters import repair
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.operations import enrol
from rackwright.plan import Plan, make_plan
from rackwright.site import load_site

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    "step": {"type": "str", "required": True, "choices": ["add", "replace", "move", "retire", "drain", "resume"]},
    "nodes": {"type": "str", "required": True},
    "in_run": {"type": "list", "elements": "str", "default": []},
    "level": {"type": "str", "choices": LEVELS},  # Only checked, so that a mistake shows before an installation.
}


def _enrol(plan: Plan, given: dict[str, Any], apply: bool) -> dict[str, Any]:
    names, replaces = parse_nodes(plan, given["nodes"], f"{given['step']}_nodes"), given["step"] == "replace"
    if left_out := [name for name in names if name not in given["in_run"]]:
        raise UsageError(f"--limit leaves out {', '.join(left_out)}")
    if given["step"] == "move":
        return {"changed": False, "names": list(names), "leaving": enrol.moving_nodes(plan, names)}
    changes = {name: enrol.prepare_node(plan, plan.hosts[name], replaces, apply=False) for name in names}
    for name in (name for name in names if changes[name] and apply):
        enrol.prepare_node(plan, plan.hosts[name], replaces, apply=True)
    if replaces and plan.database_nodes and all(changes.get(host.name) for host in plan.database_nodes):
        Display().warning(
            "No other node has a copy of the databases. Afterwards, run playbooks/restore.yml with "
            "-e restore_parts=mlflow,metadata"
        )
    diff = [{"before": "", "after": f"{name}: {change}\n"} for name, change in changes.items() if change]
    return {"changed": bool(diff), "diff": diff, "names": list(names)}


def _leave(plan: Plan, given: dict[str, Any]) -> dict[str, Any]:
    nodes = enrol.retiring_nodes(plan, parse_names(given["nodes"], "retire_nodes"))
    addresses = {node.name: str(node.addresses["management"]) for node in nodes}
    return {"changed": False, "names": list(addresses), "addresses": addresses}


def _scheduled(plan: Plan, given: dict[str, Any]) -> dict[str, Any]:
    names = parse_nodes(plan, given["nodes"], f"{given['step']}_nodes")
    for host in (plan.hosts[name] for name in names):
        has_scheduler = plan.deploys if host.is_in_kubernetes else host.scheduler == "slurm" and plan.slurm_controllers
        if not has_scheduler:
            raise UsageError(f"{host.name} is under no scheduler that Rackwright drains")
    return {"changed": False, "names": list(names), "operator": repair.operator()}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        if not given["nodes"].strip(" ,;"):
            raise AnsibleActionFail(f"Name the nodes: -e {given['step']}_nodes=gpu03,gpu[10-12]")
        plan = make_plan(load_site(given["site"]))
        try:
            if given["step"] in ("drain", "resume"):
                return _scheduled(plan, given)
            return _leave(plan, given) if given["step"] == "retire" else _enrol(plan, given, not self._task.check_mode)
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
