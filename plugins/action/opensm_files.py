"""Sweeps a node's fabrics, refuses a foreign or unfit subnet manager, and returns what OpenSM's files list."""

import json
import re
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.fabric import opensm
from rackwright.node.readers.ibnetdiscover import parse
from rackwright.plan import make_plan
from rackwright.site import load_site

ARGUMENTS = {
    "fabrics": {"type": "list", "elements": "dict", "required": True},
    "site": {"type": "str", "default": ""},
    "peers": {"type": "list", "elements": "str", "default": []},
    "takeover": {"type": "bool", "default": False},
    "partitions": {"type": "list", "elements": "dict", "default": []},
    "ipoib_mtu": {"type": "int", "default": 1500},
    "refuse_only": {"type": "bool", "default": False},
}


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        sweep: dict[str, Any] = self._execute_module(
            "rackwright.cluster.fabric_sweep", {"fabrics": given["fabrics"]}, task_vars=task_vars
        )
        if sweep.get("failed"):
            return sweep
        wiring = make_plan(load_site(given["site"])).wiring if given["site"] else None
        foreign = [f"OpenSM runs on this node under {unit}" for unit in sweep["other_managers"]]
        fabrics, served, unfit = [], [], []
        for fabric in given["fabrics"]:
            name, seen = fabric["name"], sweep["fabrics"][fabric["name"]]
            found = parse(seen["dump"])
            others = opensm.foreign_managers(found, wiring, seen["managers"], given["peers"])
            foreign += others
            if len(seen["managers"]) > len(others) or not given["refuse_only"]:
                served.append(name)
            guids = seen["guids"] if found.flaw else opensm.discover(found, wiring, name, seen["guids"])
            # Before the tools and drivers are there, a check has no GUIDs to show.
            if (found.flaw or not guids) and not (given["refuse_only"] or self._task.check_mode):
                why = seen.get("error") or found.flaw or "no device on it is as planned"
                raise AnsibleActionFail(f"This node cannot see the {name} fabric: {why}.")
            if why := opensm.unfit_release(sweep["version"], found, fabric["routing_engine"]):
                unfit.append(
                    f"{why}, so the {name} fabric needs NVIDIA's build. Set infiniband.driver to doca-ofed, "
                    "or layers.subnet_manager to external."
                )
            fabrics.append(
                fabric
                | {"guid": (seen["port"] or {}).get("port_guid", "0"), "guids_json": json.dumps(guids, indent=1) + "\n"}
                | opensm.lists(guids, given["partitions"], given["ipoib_mtu"])
            )
        if foreign and not given["takeover"]:
            raise AnsibleActionFail(
                f"Rackwright did not start this subnet manager: {'; '.join(foreign)}. Stop it, add 'subnet_manager' "
                "to the site's takeover, or set layers.subnet_manager to external."
            )
        # Preflight and a check come before the infiniband layer has installed NVIDIA's build.
        if unfit and not (given["refuse_only"] or self._task.check_mode):
            raise AnsibleActionFail(unfit[0])
        units = [unit for unit in sweep["other_managers"] if re.fullmatch(r"opensmd?(@.*)?\.service", unit)]
        facts = {"rackwright_served_fabrics": served}
        return {"changed": False, "fabrics": fabrics, "other_units": units, "ansible_facts": facts, "warnings": unfit}
