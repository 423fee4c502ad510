"""Chooses the server whose data a new PostgreSQL cluster starts from."""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError


def first_primary(found: dict[str, dict[str, Any]], members: list[str], first: str) -> str:
    """Return that server, or nothing if a cluster may exist. ``found`` has the status of each server in reach."""
    versions = {name: status["version"] for name, status in found.items() if status["installed"]}
    if len(set(versions.values())) > 1:
        listed = ", ".join(f"{name} has {version}" for name, version in versions.items())
        raise AnsibleFilterError(f"A standby needs the primary's major version of PostgreSQL, and {listed}.")
    if set(members) - found.keys() or any(status["in_etcd"] for status in found.values()):
        return ""
    holders = [name for name, status in found.items() if status["has_databases"]]
    candidates = [name for name in holders if not found[name]["standby"]] or holders or [first]
    if len(candidates) == 1:
        return candidates[0]
    if first in candidates and not any(found[name]["adopted"] for name in candidates if name != first):
        return first
    raise AnsibleFilterError(
        f"The databases are on {' and '.join(candidates)}, and it is not known which is newest. "
        "Keep one. On the others, stop Patroni and move /var/lib/postgresql/VERSION/main away."
    )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"postgresql_first_primary": first_primary}
