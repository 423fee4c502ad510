"""Reads a site once for a whole playbook run.

Ansible forks a worker for each task and host. A worker inherits what the main process has read before the fork, so the
inventory and vars plugins fill this cache there. Else each lookup of each host would read the whole site again.
"""

from functools import cache

from rackwright.plan import Plan, make_plan
from rackwright.site import load_site


@cache
def plan_of(folder: str) -> Plan:
    return make_plan(load_site(folder))
