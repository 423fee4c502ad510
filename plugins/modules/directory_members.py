#!/usr/bin/python
"""The members of the teams' groups, as SSSD finds them in the directory now."""

from pathlib import Path
from typing import Any

from ..module_utils.node import RefusalError, Work, main, run
from ..module_utils.waiting import polls

DOCUMENTATION = """
module: directory_members
short_description: List the members of groups in the directory
description:
  - It fails while the directory is out of reach, since the cache would keep users who have left.
  - In check mode, C(members) is null on a node that has no SSSD yet.
options:
  teams: {description: Each group with the gid that it must have., type: dict, required: true}
"""
EXAMPLES = """
- name: List a team's members
  rackwright.cluster.directory_members:
    teams: {vision: 3001}
  register: found
"""

ARGUMENTS = {"teams": {"type": "dict", "required": True}}
DOMAIN = "rackwright"
_TIMEOUT_S = 30


def _entries(database: str, names: list[str]) -> dict[str, list[str]]:
    found = run(["getent", "--service=sss", database, "--", *names], check=False).stdout if names else ""
    return {fields[0]: fields for fields in (line.split(":") for line in found.splitlines())}


def _is_ours() -> bool:
    settings = Path("/etc/sssd/sssd.conf")
    return settings.exists() and f"[domain/{DOMAIN}]" in settings.read_text()


def _is_online() -> bool:
    return "Online status: Online" in run(["sssctl", "domain-status", DOMAIN, "--online"], check=False).stdout


def members(teams: dict[str, int]) -> list[dict[str, Any]] | None:
    """None if the directory did not answer."""
    run(["sss_cache", "--everything"])
    groups = _entries("group", list(teams))
    listed = {team: set(filter(None, fields[3].split(","))) for team, fields in groups.items()}
    accounts = _entries("passwd", sorted(set().union(*listed.values())))
    if not _is_online():
        return None
    for team, gid in teams.items():
        if team not in groups:
            raise RefusalError(f"the directory has no POSIX group {team}. Add it, or check base_dn and bind_dn.")
        if int(groups[team][2]) != gid:
            raise RefusalError(f"the group {team} has the gid {groups[team][2]} in the directory, and not {gid}")
    return [
        {"name": name, "uid": int(fields[2]), "gid": int(fields[3]), "teams": [t for t in teams if name in listed[t]]}
        for name, fields in accounts.items()
    ]


def converge(params: dict[str, Any], work: Work) -> None:
    if work.check_mode and not _is_ours():
        work.results["members"] = None
        return
    for _ in polls(_TIMEOUT_S, 2):
        if (found := members(params["teams"])) is not None:
            work.results["members"] = found
            return
        run(["systemctl", "kill", "--kill-who=main", "--signal=USR2", "sssd"], check=False)  # It tries again at once.
    raise RefusalError("SSSD does not reach the directory, or cannot log in to it. See /var/log/sssd.")


if __name__ == "__main__":
    main(ARGUMENTS, converge)
