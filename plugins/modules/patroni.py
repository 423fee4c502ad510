#!/usr/bin/python
"""Waits for Patroni's election or for a standby, and keeps Patroni's settings for the whole cluster."""

import json
from typing import Any

from ..module_utils import database
from ..module_utils.node import RefusalError, Work, main, retry

DOCUMENTATION = """
module: patroni
short_description: Wait for PostgreSQL's primary or for a standby, or set how the cluster fails over
description:
  - It runs on the node, as root.
options:
  step:
    description: >-
      C(primary) waits until the cluster has one, and returns C(is_primary).
      C(settings) sets how the cluster fails over. C(standby) waits until this server streams from the primary.
    type: str
    required: true
    choices: [primary, settings, standby]
  url: {description: The URL of this server's Patroni., type: str}
  name: {description: This server's name in Patroni., type: str}
  members: {description: How many servers the cluster has., type: int}
"""
EXAMPLES = """
- name: Wait until this standby streams from the primary
  rackwright.cluster.patroni:
    step: standby
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["primary", "settings", "standby"]},
    "url": {"type": "str"},
    "name": {"type": "str"},
    "members": {"type": "int"},
}
_SEE = "See `journalctl -u patroni` and `patronictl -c /etc/patroni/config.yml list`"


def failover_settings(members: int) -> dict[str, Any]:
    """Return Patroni's settings. Where there are standbys, no write is acknowledged before one has it."""
    timing = {"ttl": 25, "loop_wait": 3, "retry_timeout": 10, "failsafe_mode": True}
    return timing | {"synchronous_mode": members > 1, "synchronous_mode_strict": members > 1}


def _leads(params: dict[str, Any]) -> bool:
    members = database.MEMBER.call(f"{params['url']}/cluster", timeout=10)["members"]
    leader = next((m["name"] for m in members if (m["role"], m.get("state")) == ("leader", "running")), None)
    if not leader or (leader == params["name"] and not database.is_primary()):
        raise RefusalError("no server has been elected")
    return bool(leader == params["name"])


def settings(params: dict[str, Any], work: Work) -> None:
    url, wanted = f"{params['url']}/config", failover_settings(params["members"])
    stored = retry(lambda: database.MEMBER.call(url), 30, "Patroni has stored no settings")
    found = {key: stored.get(key) for key in wanted}
    if found != wanted and work.change("Patroni's settings", json.dumps(found), json.dumps(wanted)):
        # Patroni writes only if the settings are still those that it last saw in etcd, and else answers 409.
        retry(lambda: database.MEMBER.call(url, wanted, "PATCH"), 30, f"Patroni takes no settings. {_SEE}")


def primary(params: dict[str, Any], work: Work) -> None:
    try:
        leads = retry(lambda: _leads(params), 0 if work.check_mode else 180, f"PostgreSQL has no primary. {_SEE}")
    except RefusalError:
        if not work.check_mode:
            raise
        leads = False
        work.change("the databases", "not served", "served")
    work.results["is_primary"] = leads


def standby(params: dict[str, Any], work: Work) -> None:
    """Wait until this server streams from the primary. The first copy of its data can take long."""
    retry(database.require_replicated, 1800, f"This server has no copy of the databases. {_SEE}")


def converge(params: dict[str, Any], work: Work) -> None:
    {"primary": primary, "settings": settings, "standby": standby}[params["step"]](params, work)


if __name__ == "__main__":
    NEEDS = [("step", "primary", ["url", "name"]), ("step", "settings", ["url", "members"])]
    main(ARGUMENTS, converge, required_if=NEEDS)
