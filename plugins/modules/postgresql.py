#!/usr/bin/python
"""PostgreSQL's databases and owners, and Patroni's settings for the whole cluster."""

import base64
import hashlib
import hmac
import json
import re
from typing import Any

from ..module_utils import database
from ..module_utils.node import RefusalError, Work, main, patiently

DOCUMENTATION = """
module: postgresql
short_description: Make the databases on the primary, with one owner for each, or wait for a standby
description:
  - No password is sent to the server, only its verifier.
options:
  step:
    description: C(primary) waits until the cluster has one, and changes nothing on another server.
    type: str
    required: true
    choices: [primary, standby]
  patroni: {description: The URL of this server's Patroni., type: str}
  name: {description: This server's name in Patroni., type: str}
  members: {description: How many servers the cluster has., type: int}
  passwords: {description: Each database with its owner's password., type: dict}
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["primary", "standby"]},
    "patroni": {"type": "str"},
    "name": {"type": "str"},
    "members": {"type": "int"},
    "passwords": {"type": "dict", "no_log": True},
}
_ROUNDS = 4096
_STATE = """
SELECT json_build_object(
  'owners', (SELECT json_object_agg(rolname, rolpassword) FROM pg_authid),
  'databases', (SELECT json_agg(datname) FROM pg_database))
"""
_SEE = "See `journalctl -u patroni` and `patronictl -c /etc/patroni/config.yml list`"


def verifier(name: str, password: str) -> str:
    """SCRAM-SHA-256 as PostgreSQL stores it. The salt follows from the password, so that it can be compared."""
    salt = hmac.digest(password.encode(), name.encode(), "sha256")[:16]
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _ROUNDS)
    stored = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    parts = [base64.b64encode(part).decode() for part in (salt, stored, hmac.digest(salted, b"Server Key", "sha256"))]
    return f"SCRAM-SHA-256${_ROUNDS}:{parts[0]}${parts[1]}:{parts[2]}"


def failover_settings(members: int) -> dict[str, Any]:
    """Return Patroni's settings. Where there are standbys, no write is acknowledged before one has it."""
    timing = {"ttl": 25, "loop_wait": 3, "retry_timeout": 10, "failsafe_mode": True}
    return timing | {"synchronous_mode": members > 1, "synchronous_mode_strict": members > 1}


def _leads(params: dict[str, Any]) -> bool:
    members = database.MEMBER.call(f"{params['patroni']}/cluster", timeout=10)["members"]
    leader = next((m["name"] for m in members if (m["role"], m.get("state")) == ("leader", "running")), None)
    if not leader or (leader == params["name"] and not database.is_primary()):
        raise RefusalError("no server has been elected")
    return bool(leader == params["name"])


def _make_databases(passwords: dict[str, str], work: Work) -> None:
    state = json.loads(database.sql(_STATE))
    if "replicator" not in state["owners"] and work.change("roles", "", "replicator"):
        database.sql("CREATE ROLE replicator LOGIN REPLICATION")
    for name, password in passwords.items():
        wanted, found = verifier(name, password), state["owners"].get(name)
        if wanted != found and work.change(f"password of {name}", "(another)" if found else "", "(the site's secret)"):
            verb = "ALTER" if name in state["owners"] else "CREATE"
            database.sql(f"""{verb} ROLE "{name}" LOGIN PASSWORD '{wanted}'""")
        if name not in state["databases"] and work.change("databases", "", name):
            database.sql(database.creation(name, name))


def primary(params: dict[str, Any], work: Work) -> None:
    if odd := [name for name in params["passwords"] if not re.fullmatch(r"[a-z][a-z0-9_]*", name)]:
        raise RefusalError(f"{odd[0]!r} is no name for a database: use lower-case letters, digits and underscores")
    try:
        leads = patiently(lambda: _leads(params), 0 if work.check_mode else 180, f"PostgreSQL has no primary. {_SEE}")
    except RefusalError:
        if not work.check_mode:
            raise
        work.change("databases", "not served", "\n".join(params["passwords"]))
        return
    if not leads:
        return
    _make_databases(params["passwords"], work)
    url, wanted = f"{params['patroni']}/config", failover_settings(params["members"])
    stored = patiently(lambda: database.MEMBER.call(url), 30, "Patroni has stored no settings")
    found = {key: stored.get(key) for key in wanted}
    if found != wanted and work.change("Patroni's settings", json.dumps(found), json.dumps(wanted)):
        # Patroni writes only if the settings are still those that it last saw in etcd, and else answers 409.
        patiently(lambda: database.MEMBER.call(url, wanted, "PATCH"), 30, f"Patroni takes no settings. {_SEE}")


def standby(params: dict[str, Any], work: Work) -> None:
    """The first copy of the primary's data can take long."""
    patiently(database.require_replicated, 1800, f"This server has no copy of the databases. {_SEE}")


def converge(params: dict[str, Any], work: Work) -> None:
    (primary if params["step"] == "primary" else standby)(params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge, required_if=[("step", "primary", ["patroni", "name", "members", "passwords"])])
