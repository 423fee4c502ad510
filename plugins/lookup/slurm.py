"""What the role slurm needs of its site, and which grows with it."""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.plan import make_plan, slurm
from rackwright.site import load_site
from rackwright.state.users import everyone

DOCUMENTATION = """
name: slurm
short_description: Slurm's nodes, partitions, topology and accounts
description:
  - Reads the site in the folder that the variable C(rackwright_site) names.
options:
  _terms:
    description: C(members), C(layout) or C(teams).
    required: true
  kept:
    description: Nodes that the layout must have though they have left Slurm.
    type: list
    elements: str
"""
EXAMPLES = """
- name: Show the nodes that run Slurm's jobs
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.slurm', 'members') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], kept: list[str] | None = None) -> list[Any]:
        plan = make_plan(load_site(self._templar.template(variables["rackwright_site"])))
        values: dict[str, Callable[[], Any]] = {
            "members": lambda: [host.name for host in slurm.members(plan)],
            "layout": lambda: slurm.layout(plan, kept or ()),
            "teams": lambda: slurm.accounts(plan, everyone(plan)),
        }
        try:
            return [values[term]() for term in terms]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None
